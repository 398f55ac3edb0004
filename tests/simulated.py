"""A simulated field, and the published data that a user would hold it against."""

from itertools import product

import numpy as np
import pandas as pd

from mlmoc_core import SimulatedCluster, built_in_isochrones, simulate_field
from mlmoc_core.models.stages import STAGE_OF_POINT

CLUSTER = SimulatedCluster()
CLUSTER_NAME = "Mock 1"


def cluster_table():
    """A cluster like M67 in its field. Three members become white dwarfs, of which the simulation makes none."""
    table = simulate_field([CLUSTER], n_field_stars=12_000, seed=5).table.copy()
    faint = table.query("simulated_cluster == 1 and 19.5 < phot_g_mean_mag < 20 and ruwe < 1.1").index[:3]
    table.loc[faint, "bp_rp"] = 0.0
    return table


def catalogue(stars):
    """The cluster and a distant one, in the columns of Hunt & Reffert's table."""
    motion = CLUSTER.pmra_mas_yr, CLUSTER.pmdec_mas_yr, CLUSTER.parallax_mas
    rows = [
        (CLUSTER_NAME.replace(" ", "_"), stars.centre.ra_deg, stars.centre.dec_deg, 1.0, *motion),
        ("Mock_2", 10.0, 60.0, 0.2, 1.0, -1.0, 0.4),
    ]
    return pd.DataFrame(rows, columns=["Name", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"])


def as_unified(table):
    """A table in Hunt & Reffert's columns, in those of the Unified Cluster Catalogue."""
    values = {"Age_[Myr]": 2000.0, "Av_[mag]": 0.25, "Mass_[Msun]": 900.0, "P_dup": 0.0, "bad_oc": "n"}
    return table.rename(columns={"Name": "Name(s)"}).assign(r_50=table["rt"] * 60 / 3.5, **values).drop(columns="rt")


def as_globulars(table):
    """A table in Hunt & Reffert's columns, in those of Vasiliev & Baumgardt's."""
    renamed = table.rename(columns={"RA_ICRS": "RAJ2000", "DE_ICRS": "DEJ2000"})
    return renamed.assign(Rscale=table["rt"] * 60 / 3.5).drop(columns="rt")


def parsec_text(log_ages, metallicities=(0.0,)):
    """Some of the built-in isochrones, in PARSEC's columns."""
    lines, labels = ["# Zini MH logAge Mini label Gmag G_BPmag G_RPmag"], np.array([1, 2, 3, 4, 7])[STAGE_OF_POINT]
    for metallicity, log_age in product(metallicities, log_ages):
        isochrone = built_in_isochrones().at(log_age, metallicity)
        for mass, label, (g, bp, rp) in zip(10**isochrone.log_mass, labels, isochrone.magnitudes.T, strict=True):
            lines.append(f"0.0152 {metallicity} {log_age} {mass:.9f} {label} {g:.3f} {bp:.3f} {rp:.3f}")
    return "\n".join(lines) + "\n"


def young_isochrones():
    """Even the oldest is a little too young for the cluster."""
    return parsec_text([9.2, 9.3, 9.4, 9.5])


def region_catalogue(stars):
    """The first four clusters of a simulated region, and one that is not there, in Hunt & Reffert's columns."""
    members = stars.table.query("1 <= simulated_cluster <= 4").groupby("simulated_cluster")
    rows = [
        (
            f"Mock_{number}",
            *own[["ra", "dec"]].median(),
            6 * own["dec"].std(),
            *own[["pmra", "pmdec", "parallax"]].median(),
        )
        for number, own in members
    ]
    rows += [
        ("Absent", stars.centre.ra_deg, stars.centre.dec_deg, 0.2, 2, 2, 0.5),
        ("Elsewhere", 200, -30, 0.2, 1, 1, 1),
    ]
    return pd.DataFrame(rows, columns=["Name", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"])


def small_region(seed=0):
    """Three clusters in a cone of 0.7°, which is quick to search."""
    clusters = [
        SimulatedCluster(n_stars, *mean, 0, 0.5, 1.5, 10, *offset_deg)
        for n_stars, mean, offset_deg in (
            (200, (-3, -2, 0.6), (0.3, 0.1)),
            (120, (2, -5, 0.9), (-0.3, -0.2)),
            (60, (-1, -1, 0.4), (-0.1, 0.4)),
        )
    ]
    return simulate_field(clusters, n_field_stars=8000, radius_deg=0.7, faint_limit_mag=18, seed=seed)
