"""Published catalogues of clusters, and published lists of members."""
