"""Read and write tables. Only `archive` uses the network."""
