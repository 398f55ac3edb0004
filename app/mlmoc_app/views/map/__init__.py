"""The plots of the map, which show the clusters of a search or a batch."""
