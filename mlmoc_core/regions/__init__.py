"""Search a region of the sky, of any size, for every cluster in it."""
