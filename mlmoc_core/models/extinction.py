"""How dust dims Gaia's bands. They are so wide that a red star is dimmed less than a blue one."""

import numpy as np
from numpy.typing import ArrayLike

from mlmoc_core.support.citations import Citation

EXTINCTION_LAW = Citation("Danielski et al. 2018", "A&A, 614, A19 (extinction law; ESA's coefficients for EDR3)")

# A band's extinction over A0 is a polynomial in the star's own colour X and in A0, the extinction at 550 nm, which
# mlmoc calls A(V). These are ESA's terms for G, BP and RP, in 1, X, X², X³, A0, A0², A0³, X A0, X² A0 and X A0².
_TERMS = np.array([
    [0.995970, -0.159726, 0.0122381, 9.07266e-4, -0.0377160,
     1.51347e-3, -2.52365e-5, 0.0114523, -9.36915e-4, -2.60297e-4],
    [1.153632, -0.0814013, -0.0360130, 0.0192144, -0.0223975,
     8.40563e-4, -1.31018e-5, 6.60124e-3, -8.82248e-4, -1.11216e-4],
    [0.663208, -0.0179847, 4.93769e-4, -2.67994e-3, -6.51422e-3,
     3.30180e-5, 1.57894e-6, -7.98009e-5, 2.55680e-4, 1.10477e-5],
])  # fmt: skip
# The terms were fitted for colours from -0.06 to 2.5. They run on smoothly to the hottest stars, but not to cooler
# ones, which are dimmed as one at the end is.
_COLOUR_RANGE_MAG = (-0.5, 2.5)
# Clouds give a few stars far more dust than the rest, so A(V) is log-normal, with this scatter of its logarithm.
# A cluster's A(V) is the commonest, which puts the isochrone on the ridge of its sequence.
_DUST_SKEW = 0.35
_MODE = np.exp(-(_DUST_SKEW**2))
# Colours from the hottest star to the coolest, on which reddening is undone.
_COLOURS_MAG = np.linspace(-3, 8, 221)


def extinction_mag(colour: ArrayLike, av_mag: ArrayLike) -> np.ndarray:
    """Give rows of the extinction in G, BP and RP, for stars whose BP - RP without dust is ``colour``."""
    x, a = np.broadcast_arrays(np.clip(colour, *_COLOUR_RANGE_MAG), np.asarray(av_mag, float))
    powers = np.array([np.ones_like(x), x, x * x, x * x * x, a, a * a, a * a * a, x * a, x * x * a, x * a * a])
    return a * np.tensordot(_TERMS, powers, 1)


def dimmed(magnitudes: np.ndarray, av_mag: ArrayLike) -> np.ndarray:
    """Give these rows of G, BP and RP as they are seen through this much dust."""
    return magnitudes + extinction_mag(magnitudes[1] - magnitudes[2], av_mag)


def dereddened(colour: np.ndarray, g_mag: np.ndarray, av_mag: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give BP - RP and G without this much dust, and how much that stretches a range of colour, to scale a density."""
    in_g, in_bp, in_rp = extinction_mag(_COLOURS_MAG, av_mag)
    seen = _COLOURS_MAG + in_bp - in_rp
    stretch = np.gradient(_COLOURS_MAG) / np.gradient(seen)
    own_colour, dimming_mag, stretch = (np.interp(colour, seen, each) for each in (_COLOURS_MAG, in_g, stretch))
    return own_colour, g_mag - dimming_mag, stretch


def dust_offsets(normals: np.ndarray) -> np.ndarray:
    """Turn standard normal draws into how many spreads each star's A(V) lies from the commonest."""
    return (np.exp(_DUST_SKEW * normals) - _MODE) / _DUST_SKEW


def dust_density(offsets: np.ndarray) -> np.ndarray:
    """Give how frequent each of the `dust_offsets` is, relative to the others. The far tails are cut off."""
    growth = np.maximum(_MODE + _DUST_SKEW * offsets, 1e-3)
    normals = np.log(growth) / _DUST_SKEW
    return np.where(np.abs(normals) < 5, np.exp(-0.5 * normals**2) / growth, 0)
