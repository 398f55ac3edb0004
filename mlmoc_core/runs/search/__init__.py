"""A search of a region of the sky, whose tasks are its files, its tiles and the clusters found there."""
