"""Physical and survey constants."""

from importlib.metadata import version

VERSION = version("mlmoc")

# Speed across the sky of a star with proper motion 1 mas/yr and parallax 1 mas.
KM_S_PER_AU_YR = 4.74047

# 2.5 / ln 10: the magnitude error of a flux with signal-to-noise 1.
MAG_PER_RELATIVE_FLUX = 1.0857

# VizieR's e_Gmag adds this zero-point error in quadrature, from EDR3 on.
VIZIER_G_ERROR_FLOOR_MAG = 0.0027553

# Standard deviation of a normal distribution over its median absolute deviation.
SIGMA_PER_MAD = 1.4826

# Extinction in G, BP and RP over that in V (Wang & Chen 2019).
EXTINCTION_PER_AV = (0.789, 1.002, 0.589)

# Above this RUWE, a single star is a poor fit to the astrometry.
HIGH_RUWE = 1.4
