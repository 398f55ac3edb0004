"""The simulated stars that the files here were made from. They are simulated again, and not stored."""

from mlmoc_core import SimulatedCluster, simulate_field

_CLUSTERS = [
    SimulatedCluster(120, -3, -2, 0.6, 0, 0.5, 1.5, 8, 0.15, 0.05),
    SimulatedCluster(80, 2, -5, 0.9, 0, 0.5, 1.5, 8, -0.15, -0.1),
]


def region():
    return simulate_field(_CLUSTERS, n_field_stars=2000, radius_deg=0.4, faint_limit_mag=18, seed=2).table


def first_part():
    """Two thirds of the region's stars."""
    return (table := region())[table.index % 3 > 0]


def field(seed):
    return simulate_field([SimulatedCluster(60)], n_field_stars=300, seed=seed).table
