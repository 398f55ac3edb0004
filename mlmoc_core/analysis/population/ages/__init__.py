"""Age, dust, metallicity and distance, from isochrones fitted to the members' colour-magnitude diagram."""
