"""Detect the clusters in a region of any size, tile by tile, from a sorted copy of its stars."""
