"""What a cluster's stars are: their age, masses and binaries, and whether that mass binds them."""
