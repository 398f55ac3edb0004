"""Locating a cluster, judging whether it is real, and the membership methods."""
