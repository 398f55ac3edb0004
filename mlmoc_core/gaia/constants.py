"""Constants of Gaia's catalogue."""

# 2.5 / ln 10: the magnitude error of a flux with signal-to-noise 1.
MAG_PER_RELATIVE_FLUX = 1.0857

# VizieR's e_Gmag adds this zero-point error in quadrature, from EDR3 on.
VIZIER_G_ERROR_FLOOR_MAG = 0.0027553

# Above this RUWE, a single star is a poor fit to the astrometry.
HIGH_RUWE = 1.4
