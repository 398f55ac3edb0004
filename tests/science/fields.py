"""Seeded fields for statistical tests and benchmarks."""

import numpy as np
from scipy.spatial.transform import Rotation

from mlmoc_core import SimulatedCluster, simulate_field, stars_from_table
from mlmoc_core.sky import east_north, ra_dec_deg, unit_vectors
from mlmoc_core.stars import KINEMATICS


def plain(stars, rows=slice(None), **changes):
    """These rows with Gaia's column names, and no trace of where they came from."""
    columns = {**stars.values, **changes}
    return stars_from_table(stars.table[[]].assign(**columns).iloc[rows])


def empty_field(seed):
    """From thin and near to crowded and distant."""
    rng = np.random.default_rng(seed)
    return simulate_field(
        [],
        n_field_stars=int(10 ** rng.uniform(2.7, 4.4)),
        radius_deg=rng.uniform(0.15, 1.5),
        field_distance_pc=rng.uniform(900, 4000),
        dec_deg=rng.uniform(-80, 80),
        faint_limit_mag=rng.choice([18, 19, 20.5]),
        seed=seed,
    )


def scrambled(stars, seed):
    """A real field whose stars have swapped places, so that nothing gathers on the sky."""
    rows = np.random.default_rng(seed).permutation(len(stars))
    return plain(stars, ra=stars["ra"][rows], dec=stars["dec"][rows])


def random_cluster(seed):
    """A cluster of 0.5 to 2 kpc in its field, with the truth."""
    rng = np.random.default_rng(seed)
    core_arcmin = rng.uniform(2, 6)
    cluster = SimulatedCluster(
        int(rng.uniform(200, 700)),
        *rng.normal([-2, -3], 3),
        parallax_mas=rng.uniform(0.5, 2),
        core_radius_arcmin=core_arcmin,
        tidal_radius_arcmin=core_arcmin * rng.uniform(5, 10),
    )
    field = {"n_field_stars": 6000, "radius_deg": 0.8, "field_distance_pc": rng.uniform(1200, 3000)}
    return cluster, simulate_field([cluster], **field, faint_limit_mag=19.5, seed=seed)


def moved(stars, ra_deg, dec_deg):
    """The field turned on the sphere to another centre, with its proper motions carried along."""
    here = unit_vectors(stars.centre.ra_deg, stars.centre.dec_deg)
    turn, _ = Rotation.align_vectors(unit_vectors(ra_deg, dec_deg), here)
    east, north = east_north(stars["ra"], stars["dec"])
    motion = turn.apply(stars["pmra"][:, None] * east + stars["pmdec"][:, None] * north)
    ra, dec = ra_dec_deg(turn.apply(unit_vectors(stars["ra"], stars["dec"])))
    motions = ((motion * axis).sum(axis=1) for axis in east_north(ra, dec))
    return plain(stars, ra=ra, dec=dec, **dict(zip(KINEMATICS, motions, strict=False)))
