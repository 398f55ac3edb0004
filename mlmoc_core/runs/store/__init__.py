"""The stars of a region on disk: how they are stored, cut into tiles, and freed of repeats."""
