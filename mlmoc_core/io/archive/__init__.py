"""The Gaia archive, SIMBAD and VizieR, and the cache of their answers. Nothing else uses the network."""
