"""Work on many clusters: one task loop, one folder of results, and one catalogue with marks."""
