"""How a cluster's members are spread on the sky: its profile, radii and shape."""
