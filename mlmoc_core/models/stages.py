"""Give every isochrone the same points, at like stages of evolution, so that two of them can be blended.

At one mass, two ages can hold a dwarf and a giant. At one point of this scheme they hold like stars (Dotter 2016).
"""

from enum import IntEnum

import numpy as np


class Stage(IntEnum):
    """A stage of evolution, in the order of a star's life. A dwarf may still be contracting to the main sequence."""

    DWARF = 0
    SUBGIANT = 1
    RED_GIANT = 2
    HELIUM_BURNING = 3
    ASYMPTOTIC_GIANT = 4


# Each stage has so many points that neighbouring ones are closer than the models' own errors.
_POINTS_IN_STAGE = (200, 40, 50, 50, 20)
STAGE_OF_POINT = np.repeat(list(Stage), _POINTS_IN_STAGE)
N_POINTS, N_DWARF_POINTS = len(STAGE_OF_POINT), _POINTS_IN_STAGE[Stage.DWARF]
# A star leaps from the tip of the red giant branch, which is this point, to the next.
GIANT_TIP_POINT = sum(_POINTS_IN_STAGE[: Stage.HELIUM_BURNING]) - 1

# Heavier stars are too rare to matter, and their models wander.
_HEAVIEST_MSUN = 60.0
# Points are spread evenly along a path on which a magnitude of colour counts as this many of G.
_COLOUR_STRETCH = 3.0
# Among the dwarfs, this share of them goes by the time left before the turn-off instead, which keeps its hook in place.
_BY_LIFETIME_SHARE = 0.4
# It is measured as the logarithm of the gap in log mass to the last dwarf, with this added so that it ends.
_LEAST_GAP_DEX = 0.01
# Models call some supergiants dwarfs. No star that is this luminous is a dwarf, or a subgiant, beyond these colours.
_SUPERGIANT_MAG, _REDDEST_MASSIVE_DWARF_MAG, _REDDEST_MASSIVE_SUBGIANT_MAG = -5.0, -0.2, 1.3


def at_like_stages(mass_msun: np.ndarray, magnitudes: np.ndarray, stage: np.ndarray) -> np.ndarray:
    """Resample one isochrone at equivalent evolutionary points, which are the same for every isochrone.

    Parameters
    ----------
    mass_msun, magnitudes, stage
        Its initial masses in rising order; rows of absolute G, BP and RP; and each star's `Stage`.

    Returns
    -------
    4 x `N_POINTS`: log initial mass, G, BP and RP. A stage that it lacks is squeezed into the point before.
    """
    light = mass_msun <= _HEAVIEST_MSUN
    rows = np.vstack([np.log10(mass_msun), magnitudes])[:, light]
    stage = _in_order(stage[light], rows[1], rows[2] - rows[3])
    parts: list[np.ndarray] = []
    for each, count in zip(Stage, _POINTS_IN_STAGE, strict=True):
        own = rows[:, stage == each]
        if parts and (each != Stage.HELIUM_BURNING or not own.size):
            own = np.hstack([parts[-1][:, -1:], own])
        progress = _progress(own, each)
        parts.append(np.array([np.interp(np.linspace(0, 1, count), progress, row) for row in own]))
    return np.hstack(parts)


def _in_order(stage: np.ndarray, g_mag: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """Mend the stages where a model's labels go back and forth, or lag behind a supergiant."""
    stage = np.minimum.accumulate(stage[::-1])[::-1]
    if (stage == Stage.HELIUM_BURNING).any():
        return stage
    supergiant = g_mag < _SUPERGIANT_MAG
    least = np.select(
        [supergiant & (colour > _REDDEST_MASSIVE_SUBGIANT_MAG), supergiant & (colour > _REDDEST_MASSIVE_DWARF_MAG)],
        [Stage.HELIUM_BURNING, Stage.SUBGIANT],
    )
    return np.maximum.accumulate(np.maximum(stage, least))


def _progress(rows: np.ndarray, stage: Stage) -> np.ndarray:
    """Measure how far through its stage each star is, from 0 at the start to 1 at the end."""
    log_mass, g_mag, bp_mag, rp_mag = rows
    path = np.r_[0, np.cumsum(np.hypot(np.diff(g_mag), _COLOUR_STRETCH * np.diff(bp_mag - rp_mag)))]
    if path[-1] == 0:
        return path
    if stage != Stage.DWARF:
        return path / path[-1]
    gap = np.log(log_mass[-1] - log_mass + _LEAST_GAP_DEX)
    return (1 - _BY_LIFETIME_SHARE) * path / path[-1] + _BY_LIFETIME_SHARE * (gap[0] - gap) / (gap[0] - gap[-1])
