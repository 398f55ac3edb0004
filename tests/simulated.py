"""A simulated field, and the published data that a user would hold it against."""

import numpy as np
import pandas as pd

from mlmoc_core import SimulatedCluster, simulate_field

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


def young_isochrones():
    """Three main sequences in PARSEC's columns. All turn off above the cluster's, so even the oldest is too young."""
    lines = ["# Zini MH logAge int_IMF label Gmag G_BPmag G_RPmag"]
    for log_age, turn_off_mag in {8.5: 0.0, 8.9: 1.2, 9.3: 2.4}.items():
        dwarfs_mag = np.linspace(11, turn_off_mag, 40)
        dwarfs = np.interp(dwarfs_mag, [0, 2.4, 3.6, 5.6, 8.2, 11], [-0.1, 0.36, 0.62, 0.99, 1.85, 2.7])
        g_mag = np.r_[dwarfs_mag, turn_off_mag - np.linspace(0.1, 3, 20)]
        colour = np.r_[dwarfs, np.linspace(dwarfs[-1] + 0.05, 1.5, 20)]
        for row, (g, bp_rp) in enumerate(zip(g_mag, colour, strict=True)):
            phase = 1 if row < len(dwarfs) else 3
            lines.append(f"0.0152 0 {log_age} {1 + row / 100} {phase} {g} {g + 0.4 * bp_rp} {g - 0.6 * bp_rp}")
    return "\n".join(lines) + "\n"
