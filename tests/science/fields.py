"""Seeded fields for statistical tests and benchmarks."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from mlmoc_core import SimulatedCluster, find_members, simulate_field, stars_from_table
from mlmoc_core.gaia.stars import KINEMATICS
from mlmoc_core.gaia.typical_errors import stated_or_typical_errors
from mlmoc_core.sky.geometry import east_north, footprint_centre, ra_dec_deg, unit_vectors
from mlmoc_core.sky.space_motion import KM_S_PER_AU_YR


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


def wide_field(seed, radius_deg):
    """An empty cone so wide that the field's motion drifts across it, as it does with the Galaxy's rotation."""
    stars = simulate_field([], n_field_stars=30_000, radius_deg=radius_deg, faint_limit_mag=18, seed=seed)
    east_deg, north_deg = stars.centre.offsets_deg(stars["ra"], stars["dec"]).T
    drift = 5 * np.sin(np.radians(2 * east_deg)), 3 * np.sin(np.radians(2 * north_deg))
    return plain(stars, pmra=stars["pmra"] + drift[0], pmdec=stars["pmdec"] + drift[1])


def joined(*fields):
    """Several fields in one table."""
    return stars_from_table(pd.concat([pd.DataFrame(stars.values) for stars in fields]))


def crowded_globular(seed):
    """A distant, rich cluster whose central stars have far worse astrometry than their errors say."""
    rng = np.random.default_rng(seed)
    cluster = SimulatedCluster(int(rng.uniform(1500, 8000)), -4, 2, 0.12, 0, 5, 0.8, 15)
    stars = simulate_field([cluster], n_field_stars=500, radius_deg=0.3, faint_limit_mag=20, seed=seed)
    apart_arcmin = 60 * stars.centre.separation_deg(stars["ra"], stars["dec"])
    spoilt = rng.random(len(stars)) < 0.7 / (1 + (apart_arcmin / 1.2) ** 2)
    noise = spoilt * rng.lognormal(-0.5, 0.8, len(stars)) * rng.normal(size=(3, len(stars)))
    return plain(stars, **{name: stars[name] + each for name, each in zip(KINEMATICS, noise, strict=True)})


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


def close_pair(seed):
    """Two clusters at one distance, 4 to 9 core radii and up to 3 km/s apart."""
    rng = np.random.default_rng(seed)
    parallax_mas = 10 ** rng.uniform(-0.5, 0.3)
    core_arcmin = 3.44 * rng.uniform(1, 2) * parallax_mas
    count, motion = int(10 ** rng.uniform(2, 2.8)), rng.normal([-2, -3], 2)
    first = SimulatedCluster(count, *motion, parallax_mas, 0, 0.6, core_arcmin, 7 * core_arcmin)
    apart_deg, angle = rng.uniform(4, 9) * core_arcmin / 60, rng.uniform(0, 2 * np.pi)
    motion += rng.uniform(0, 3) * parallax_mas / KM_S_PER_AU_YR * np.array([np.cos(3 * angle), np.sin(3 * angle)])
    shape = core_arcmin, 7 * core_arcmin, apart_deg * np.cos(angle), apart_deg * np.sin(angle)
    second = SimulatedCluster(int(10 ** rng.uniform(1.7, 2.5)), *motion, parallax_mas, 0, 0.6, *shape)
    field = {"n_field_stars": 8000, "field_distance_pc": 2000, "faint_limit_mag": 19}
    return simulate_field([first, second], **field, radius_deg=max(0.6, 2 * apart_deg), seed=seed)


def turned(table, ra_deg, dec_deg):
    """A table turned on the sphere to another centre, with its proper motions carried along."""
    ra, dec, pmra, pmdec = table[["ra", "dec", "pmra", "pmdec"]].to_numpy(float).T
    centre = footprint_centre(ra, dec)
    turn, _ = Rotation.align_vectors(unit_vectors(ra_deg, dec_deg), unit_vectors(centre.ra_deg, centre.dec_deg))
    east, north = east_north(ra, dec)
    motion = turn.apply(pmra[:, None] * east + pmdec[:, None] * north)
    ra, dec = ra_dec_deg(turn.apply(unit_vectors(ra, dec)))
    pmra, pmdec = ((motion * axis).sum(axis=1) for axis in east_north(ra, dec))
    return table.assign(ra=ra, dec=dec, pmra=pmra, pmdec=pmdec)


def moved(stars, ra_deg, dec_deg):
    """A field, `turned`."""
    return stars_from_table(turned(pd.DataFrame(stars.values), ra_deg, dec_deg))


def f1_score(chosen, truth):
    return 2 * (chosen & truth).sum() / max(chosen.sum() + truth.sum(), 1)


def calibration(probability, member):
    """The summed gap between expected and true members in five bands, per star with P of at least 0.1."""
    likely = probability >= 0.1
    bands = np.minimum(5 * probability[likely], 4).astype(int)
    return np.abs(np.bincount(bands, (probability - member)[likely])).sum() / likely.sum()


def listed_in(stars, others):
    """Which of the stars are at the position of a row of this table."""
    tree = KDTree(unit_vectors(others["ra"], others["dec"]))
    return tree.query(np.nan_to_num(unit_vectors(stars["ra"], stars["dec"])))[0] < np.radians(0.05 / 3600)


def background(stars):
    """A real field's stars, less any that might belong to a cluster in it."""
    rows = stars.usable_rows
    while (result := find_members(field := plain(stars, rows))).detected:
        rows = rows[~(result.probability_no_position + result.probability > 0.02)]
    return field


def planted(field, seed, poor=False):
    """A simulated cluster among these stars, which are scattered afresh on the sky; and which rows are its members.

    It is made unlike the error-aware model: a Plummer sphere with no depth, a share of outliers for tails, and in one
    case of three a flattened shape or bright members nearer the centre. Members take the errors of field stars.
    A ``poor`` one is small, far, and close to the peak of the field's motions.
    """
    rng = np.random.default_rng(seed)
    radius_deg, g_mag = min(field.radius_deg, 0.8), field["phot_g_mean_mag"]
    rows = rng.permutation(np.flatnonzero(np.isfinite(g_mag)))[: rng.integers(3000, 9000)]
    count = int(10 ** rng.uniform(*((1.3, 2.0) if poor else (1.8, 2.7))))
    parallax_mas = 10 ** rng.uniform(-0.6, -0.1 if poor else 0.25)
    weights = 10 ** (-rng.uniform(0.1, 0.25) * np.maximum(g_mag[rows], 12))
    donors = rng.choice(rows, count, p=weights / weights.sum())

    motions = field.kinematics(rows)[:, :2]
    low, middle, high = np.quantile(motions, [0.25, 0.5, 0.75], axis=0)
    mean = np.r_[middle + (high - low) * rng.normal(0, 0.2 if poor else 0.6, 2), parallax_mas]
    noise = rng.normal(0, 1.1, (count, 3)) * np.where(rng.random((count, 1)) < rng.uniform(0.03, 0.12), 3, 1)
    values = mean + stated_or_typical_errors(field, donors) * noise
    values[:, :2] += rng.normal(0, rng.uniform(0.3, 0.8) * parallax_mas / KM_S_PER_AU_YR, (count, 2))

    enclosed = rng.uniform(0, 0.96, count)
    radii_deg = rng.uniform(0.07, 0.22) * radius_deg * np.sqrt(enclosed / (1 - enclosed))
    shape = rng.integers(6)
    radii_deg *= 10 ** (0.04 * (g_mag[donors] - np.median(g_mag[donors])) * (shape == 0))
    radii_deg = np.r_[radius_deg * np.sqrt(rng.random(len(rows))), radii_deg]
    angles = rng.uniform(0, 2 * np.pi, len(radii_deg))
    offsets_deg = radii_deg[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    member = np.arange(len(radii_deg)) >= len(rows)
    offsets_deg[member] = offsets_deg[member] * [1, 0.6 if shape == 1 else 1] + rng.normal(0, 0.08 * radius_deg, 2)

    columns = {name: field[name][np.r_[rows, donors]] for name in field.values if name.endswith(("_error", "_mag"))}
    columns |= zip(KINEMATICS, np.vstack([field.kinematics(rows), values]).T, strict=True)
    columns["ra"], columns["dec"] = field.centre.positions_deg(offsets_deg)
    inside = np.hypot(*offsets_deg.T) <= radius_deg
    return stars_from_table(pd.DataFrame(columns)[inside]), member[inside]
