"""Which catalogued clusters a region's stars could have held, judged from the stars around each one's place.

An input may be a few small cones, a slice in parallax, a box in proper motion, or only the bright stars. It does not
say so, and its cuts may differ from place to place.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from mlmoc_core.gaia.stars import KINEMATICS, Stars
from mlmoc_core.io.catalogues.catalogue import TIDAL_PER_HALF_RADIUS, Catalogue
from mlmoc_core.models.extinction import dimmed
from mlmoc_core.models.isochrones import built_in_isochrones
from mlmoc_core.models.population import stars_at_points
from mlmoc_core.runs.store.stars import BIN_LEVEL, Patch, StarStore
from mlmoc_core.sky.geometry import SkyPoint, ra_dec_deg, unit_vectors
from mlmoc_core.sky.healpix import pixels_at

_COLUMNS = ("source_id", "ra", "dec", *KINEMATICS, "phot_g_mean_mag")
# Clusters share a read of the stars by HEALPix pixel, from this level on and with this margin around them. Where that
# would be too many stars, they go by the pixels of the next level, with half the margin.
_FIRST_LEVEL, _FIRST_MARGIN_DEG, _MOST_STARS_READ = 1, 8.0, 300_000
# This many nearest stars tell whether a place is covered. It lies in a gap if the first is at least this share of the
# last one's distance away, which happens to one place in a million among evenly spread stars.
_SKY_NEIGHBOURS, _GAP_SHARE = 50, 0.5
# About this many nearest stars give the input's range of parallax and proper motion, and its magnitude limit.
_RANGE_NEIGHBOURS = 2000
# A point is inside a cloud of others if some lie beyond it on both sides along each of these axes.
_AXES = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 8])
# A cluster needs ten members to be listed. Published masses are uncertain by a factor of about 3.
_FEWEST_BRIGHT_MEMBERS = 3
# Whatever its published mass, a catalogued cluster has at least this many members down to this G.
_FEWEST_IN_GAIA, _GAIA_LIMIT_MAG = 10, 20.0
# Gaia's parallaxes are too small by up to about this much, and the extinction law holds up to about this A(V).
_ZERO_POINT_MAS, _MOST_AV_MAG = 0.05, 10.0


def could_hold(store: StarStore, catalogue: Catalogue, rows: np.ndarray) -> np.ndarray:
    """Say for each of these entries whether the region covers its place, its parallax, its motion and its stars' G."""
    is_held = np.zeros(len(catalogue.values), bool)
    for own, patch, margin_deg in _patches(store, catalogue, rows, _FIRST_LEVEL, _FIRST_MARGIN_DEG):
        if len(stars := patch.read(columns=_COLUMNS)):
            limits_mag = _limits_mag(store, stars, catalogue.values[own], margin_deg)
            inside = ~np.isnan(limits_mag)
            is_held[own[inside]] = ~_is_too_faint(catalogue, own[inside], limits_mag[inside])
    return is_held[rows]


def _patches(
    store: StarStore, catalogue: Catalogue, rows: np.ndarray, level: int, margin_deg: float
) -> Iterator[tuple[np.ndarray, Patch, float]]:
    """Group entries that lie close together, and give each group with the stars around it and their margin."""
    pixels = pixels_at(catalogue.values[rows, 0], catalogue.values[rows, 1], level)
    for pixel in np.unique(pixels):
        own = rows[pixels == pixel]
        positions_deg = catalogue.values[own, :2].T
        centre = SkyPoint(*map(float, ra_dec_deg(unit_vectors(*positions_deg).mean(axis=0))))
        patch = store.patch(centre, centre.separation_deg(*positions_deg).max() + margin_deg, -np.inf, with_faint=True)
        if patch.n_rows > _MOST_STARS_READ and level < BIN_LEVEL:
            yield from _patches(store, catalogue, own, level + 1, margin_deg / 2)
        elif patch.n_rows:
            yield own, patch, margin_deg


def _limits_mag(store: StarStore, stars: Stars, entries: np.ndarray, margin_deg: float) -> np.ndarray:
    """Find the faintest G near each row of `Catalogue.values`. It is NaN if the stars' ranges leave that entry out."""
    directions, kinematics = unit_vectors(stars["ra"], stars["dec"]), _kinematics(stars)
    g_mag = stars["phot_g_mean_mag"]
    tree, limits_mag = KDTree(directions, balanced_tree=False), np.full(len(entries), np.nan)
    places = unit_vectors(entries[:, 0], entries[:, 1])
    # Distances in the tree are chords of the unit sphere, which are nearly angles in radians.
    chords, nearest = tree.query(places, np.arange(min(_SKY_NEIGHBOURS, len(stars))) + 1)
    for number, (ra_deg, dec_deg, tidal_deg, *mean) in enumerate(entries.tolist()):
        centre, half_radius_deg = SkyPoint(ra_deg, dec_deg), tidal_deg / TIDAL_PER_HALF_RADIUS
        first_rad, last_rad = chords[number, [0, -1]]
        # Crowding can empty a cluster's core, and that is no gap in the input.
        is_in_a_gap = first_rad > max(_GAP_SHARE * last_rad, np.radians(half_radius_deg))
        if is_in_a_gap or not _surround(centre.offsets_of_vectors_deg(directions[nearest[number]])):
            continue
        reach_rad = max(last_rad * np.sqrt(_RANGE_NEIGHBOURS / _SKY_NEIGHBOURS), np.radians(half_radius_deg))
        around = np.array(tree.query_ball_point(places[number], reach_rad))
        is_in_range = _span(kinematics[around], mean)
        if not is_in_range and half_radius_deg > margin_deg:
            # A nearby cluster's stars are too sparse to be within the margin, but those as near as it are few to read.
            patch = store.patch(centre, half_radius_deg, mean[2] / 2, with_faint=True)
            is_in_range = _span(_kinematics(patch.read(columns=_COLUMNS)), mean)
        if is_in_range:
            limits_mag[number] = np.inf if np.isnan(g_mag[around]).all() else np.nanmax(g_mag[around])
    return limits_mag


def _kinematics(stars: Stars) -> np.ndarray:
    return np.column_stack([stars[name] for name in KINEMATICS])


def _surround(offsets: np.ndarray) -> bool:
    """Say whether points in a plane lie on all sides of the origin."""
    along = _AXES @ offsets.T
    return bool((along > 0).any(axis=1).all() and (along < 0).any(axis=1).all())


def _span(kinematics: np.ndarray, mean: list[float]) -> bool:
    """Say whether rows of pmra, pmdec and parallax lie on all sides of a cluster's mean values."""
    offsets = kinematics - mean
    return bool((offsets[:, 2] > 0).any() and (offsets[:, 2] < 0).any()) and _surround(offsets[:, :2])


def _is_too_faint(catalogue: Catalogue, rows: np.ndarray, limits_mag: np.ndarray) -> np.ndarray:
    """Say which entries have too few stars above their limit in G. One with no published age or mass passes."""
    published = catalogue.properties.iloc[rows]
    log_age, mass_msun = published["log_age"].to_numpy(), published["mass_msun"].to_numpy()
    av_mag = published["extinction_av_mag"].fillna(0).clip(0, _MOST_AV_MAG).to_numpy()
    points = built_in_isochrones().points_at(np.nan_to_num(log_age), np.zeros(len(rows))).swapaxes(0, 1)
    modulus_mag = 10 - 5 * np.log10(np.maximum(catalogue.values[rows, 5], 0) + _ZERO_POINT_MAS)
    g_mag, counts = dimmed(points[1:], av_mag[:, None])[0] + modulus_mag[:, None], stars_at_points(points[0])
    bright, in_gaia = ((counts * (g_mag < limit)).sum(axis=1) for limit in (limits_mag[:, None], _GAIA_LIMIT_MAG))
    by_mass = mass_msun * bright / (counts * 10 ** points[0]).sum(axis=1)
    # Some published masses are too small to give the members by which Gaia showed the cluster.
    is_few = (by_mass < _FEWEST_BRIGHT_MEMBERS) & (_FEWEST_IN_GAIA * bright < _FEWEST_BRIGHT_MEMBERS * in_gaia)
    return is_few & np.isfinite(log_age)
