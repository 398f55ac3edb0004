"""Whether a cluster is bound, and whether its dispersion agrees with its mass."""

import numpy as np
import pytest

from mlmoc_core import (
    Settings,
    SimulatedCluster,
    SimulatedPopulation,
    Study,
    find_members,
    read_stars,
    simulate_field,
    summarise,
)
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.sky.galaxy import GRAVITY_PC_KM2_S2_MSUN, jacobi_radius_pc

ARCMIN_PER_PC = 60 * np.degrees(1 / 300)


def listed(n_stars, core_pc, dispersion_km_s, **settings):
    """A study of the members of a simulated cluster at 300 pc."""
    cluster = SimulatedCluster(
        n_stars,
        parallax_mas=1000 / 300,
        dispersion_km_s=dispersion_km_s,
        core_radius_arcmin=core_pc * ARCMIN_PER_PC,
        tidal_radius_arcmin=6 * core_pc * ARCMIN_PER_PC,
        population=SimulatedPopulation(8.6, 0.0, 0.1, 0.03, 0.2, 2.3),
    )
    stars = simulate_field([cluster], n_field_stars=0, radius_deg=25, seed=5)
    return Study(find_members(stars, Settings(method="listed", **settings)))


def test_a_compact_cluster_is_bound_and_its_numbers_are_those_of_the_simulation():
    study = listed(900, 1.5, 0.4)
    summary, table = summarise(study), study.result.stars.table
    true_msun = table["simulated_total_msun"].max()
    assert summary["is_bound"] is True
    assert summary["bound_mass_msun"] == pytest.approx(true_msun, rel=0.15)
    assert summary["bound_mass_msun"] <= summary["mass_msun"] * (1 + 1e-9)
    # The simulation has no mass segregation.
    assert summary["half_mass_radius_pc"] == pytest.approx(summary["half_number_radius_pc"], rel=0.12)
    true_ratio = 9.75 * 0.4**2 * summary["half_number_radius_pc"] / GRAVITY_PC_KM2_S2_MSUN / true_msun
    assert summary["virial_ratio"] == pytest.approx(true_ratio, rel=0.3)
    assert not any("dispersion" in note or "bound" in note for note in summary["notes"])
    assert r"Bound & $\mathrm{yes}$" in latex_table(study)


def test_the_bound_mass_is_that_within_its_own_jacobi_radius():
    study = listed(1200, 7, 0.4)
    bound_msun, total = study.boundness.bound_mass_msun.value, study.total_mass.mass_msun.value
    reach_pc = jacobi_radius_pc(bound_msun, study.place.radius_pc.value)
    share_inside = (np.hypot(*study.relative.offsets_pc.T) < reach_pc).mean()
    assert 0.2 < share_inside < 0.8
    assert bound_msun == pytest.approx(share_inside * total, rel=0.15)


def test_a_sparse_group_is_not_bound():
    summary = summarise(listed(150, 12, 0.4))
    assert summary["is_bound"] is False
    assert summary["mass_msun"] > 80
    assert summary["bound_mass_msun"] is summary["relaxation_time_myr"] is None
    assert summary["bound_mass_msun_high"] < 40
    assert any("not a bound cluster" in note for note in summary["notes"])


def test_a_dispersion_that_no_such_cluster_could_have_casts_doubt_on_the_list():
    summary = summarise(listed(300, 1.5, 1.7))
    assert summary["virial_ratio"] > 15
    assert summary["is_bound"] is None
    assert "too fast" in summary["reasons"]["is_bound"]
    assert any("more than a cluster of this mass and size can have" in note for note in summary["notes"])


def test_without_a_mass_there_is_no_judgement():
    summary = summarise(listed(300, 1.5, 0.4, fit_isochrone=False))
    assert summary["is_bound"] is summary["virial_ratio"] is None
    assert "no mass" in summary["reasons"]["is_bound"]


@pytest.mark.parametrize("method", ["error-aware", "listed"])
def test_group_x_is_not_bound(data, method):
    summary = summarise(find_members(read_stars(data / "hard" / "group_x.csv"), Settings(method=method)))
    assert summary["is_bound"] is False


@pytest.mark.parametrize(("name", "ratio"), [("m67.csv", 2), ("ruprecht147.csv", 8)])
def test_real_clusters_are_bound_though_binaries_raise_their_virial_ratios(field, name, ratio):
    summary = summarise(find_members(field(name)))
    assert summary["is_bound"] is True
    assert summary["virial_ratio"] == pytest.approx(ratio, rel=0.3)
    assert not any("dispersion" in note for note in summary["notes"])
