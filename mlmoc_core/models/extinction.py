"""How dust dims Gaia's bands."""

from mlmoc_core.support.citations import Citation

EXTINCTION_LAW = Citation("Wang & Chen 2019", "ApJ, 877, 116 (extinction law)")
# Extinction in G, BP and RP over that in V.
EXTINCTION_PER_AV = (0.789, 1.002, 0.589)
