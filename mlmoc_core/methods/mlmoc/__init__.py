"""ML-MOC: nearest neighbours, windows and a two-component Gaussian mixture (Agarwal et al. 2021, section 3)."""
