"""Clusters that differ as much as can be, for the tests of figures and of the LaTeX tables."""

from functools import cache

import numpy as np

from mlmoc_core import (
    Settings,
    SimulatedCluster,
    Study,
    find_members,
    hunt_reffert,
    read_stars,
    simulate_field,
    stars_from_table,
)
from mlmoc_core.io.catalogues.catalogue import Catalogue
from mlmoc_core.models.synthetic import SimulatedPopulation
from tests.simulated import catalogue

LONG_NAME = "Collinder_1234_and_its_neighbour_in_the_Perseus_arm_" + 60 * "W"
_ASTROMETRY = ["ra", "dec", "pmra", "pmdec", "parallax"]
REAL = {
    "near": "praesepe.csv",
    "far": "tombaugh2.dat",
    "young": "ngc3293.csv",
    "old": "m67.csv",
    "colourless": "ngc2243.csv",
}


@cache
def real_study(data, kind):
    stars = read_stars(data / "fields" / REAL[kind])
    if kind == "colourless":
        stars = stars_from_table(stars.table[_ASTROMETRY])
    return Study(find_members(stars), catalogue=hunt_reffert(data / "reference" / "hunt2024_clusters.csv"))


def _field(cluster, radius_deg=1.0):
    return simulate_field([cluster], n_field_stars=1500, radius_deg=radius_deg, seed=1)


def _old():
    return _field(SimulatedCluster(900))


def _study(stars, **settings):
    return Study(find_members(stars, Settings().updated(settings)))


def _shuffled_colours():
    table = _old().table
    return stars_from_table(table.assign(bp_rp=np.random.default_rng(0).permutation(table["bp_rp"])))


_NEAR = SimulatedCluster(500, 104.3, -45.5, 12.0, 6.0, 0.4, 60, 400, population=SimulatedPopulation(8.8))
_FAR = SimulatedCluster(400, -0.5, 1.2, 0.12, 60.0, 0.6, 1.0, 6.0, population=SimulatedPopulation(9.3))
_YOUNG = SimulatedCluster(400, -3.0, -2.0, 1.5, 5.0, population=SimulatedPopulation(7.5))
SIMULATED = {
    "near": lambda: _study(_field(_NEAR, radius_deg=7.0)),
    "far": lambda: _study(_field(_FAR, radius_deg=0.15), method="mlmoc"),
    "young": lambda: _study(_field(_YOUNG), absolute_magnitude=True),
    "old, with a long name": lambda: Study(
        find_members(_old()), catalogue=Catalogue(catalogue(_old()).assign(Name=LONG_NAME))
    ),
    "colourless": lambda: _study(stars_from_table(_old().table[_ASTROMETRY]), method="hdbscan"),
    "empty": lambda: _study(simulate_field([], n_field_stars=1500)),
    "tiny list": lambda: _study(stars_from_table(_old().table.query("simulated_cluster == 1")[:12]), method="listed"),
    "poor fit": lambda: _study(_shuffled_colours()),
    "wrong age": lambda: _study(_old(), log_age=8.0),
    "fixed values": lambda: _study(
        _old(), log_age=9.6, metallicity=0.0, isochrone_distance_pc=870, binary_fraction=0.2
    ),
}


@cache
def simulated_study(kind):
    return SIMULATED[kind]()
