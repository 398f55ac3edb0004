"""A paper on the clusters of a batch or a search, made from what its folder stores. Start at ``files.py``."""
