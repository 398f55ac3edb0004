"""Isochrones know their passbands and their papers, and a result says both."""

from dataclasses import replace

import numpy as np
import pytest

from mlmoc_core import (
    MlmocError,
    Study,
    built_in_isochrones,
    find_members,
    read_isochrones,
    read_stars,
    save_analysis,
    stored_in,
)
from mlmoc_core.analysis.population.ages.notes import notes_on_fit
from mlmoc_core.export.prose import citations, methods_paragraph
from mlmoc_core.models.isochrone_files import isochrones_from_bytes
from mlmoc_core.models.isochrones import Isochrones
from tests.simulated import parsec_text

TEXT = parsec_text([8.0, 9.0])
IN_DR2 = "# Photometric system: Gaia's DR2 G, G_BP and G_RP (Vegamags, Gaia passbands from Evans et al. 2018)\n" + TEXT
IN_EDR3 = "# Photometric system: Gaia EDR3 (all Vegamags, Gaia passbands from ESA/Gaia website)\n" + TEXT


def read(text):
    return isochrones_from_bytes(text.encode(), "grid.dat")


@pytest.mark.parametrize(
    ("text", "passbands"),
    [(TEXT, None), (IN_DR2, "DR2"), (IN_EDR3, "EDR3"), (TEXT.replace("G_BPmag", "G_BPbrmag"), "DR2")],
    ids=["unsaid", "DR2", "EDR3", "two blue bands"],
)
def test_the_passbands_are_read_and_kept_in_a_table(text, passbands):
    grid = read(text)
    assert grid.passbands == Isochrones.from_table(grid.name, grid.as_table()).passbands == passbands


def test_the_bands_of_two_releases_are_not_one_grid():
    with pytest.raises(MlmocError, match="mixes the bands of DR2 and EDR3"):
        read(IN_DR2 + IN_EDR3)


@pytest.mark.parametrize(
    ("name", "change", "passbands"),
    [
        ("parsec_cmd37.dat", ("", ""), "EDR3"),
        ("parsec_commas.csv", ("", ""), None),
        ("mist_1gyr.iso.cmd", ("", ""), "EDR3"),
        ("mist_1gyr.iso.cmd", ("_EDR3", "_other"), "DR2"),
        ("basti_3gyr.isc_gaia-dr3-new", ("", ""), "EDR3"),
        ("basti_3gyr.isc_gaia-dr3-new", ("GAIA-DR3-NEW", "GAIA-DR2"), "DR2"),
    ],
)
def test_real_files_tell_their_passbands(data, name, change, passbands):
    assert read((data / "reference" / name).read_text().replace(*change)).passbands == passbands


def test_mist_with_linear_ages_is_the_same_grid(data):
    path = data / "reference" / "mist_1gyr.iso.cmd"
    lines = []
    for line in path.read_text().replace("log10_isochrone_age_yr", "isochrone_age_yr").splitlines():
        if line.strip() and not line.startswith("#"):
            point, log_age, *rest = line.split()
            line = " ".join([point, f"{10 ** float(log_age):.16E}", *rest])
        lines.append(line)
    linear = read("\n".join(lines))
    assert linear.log_ages.tolist() == [9.0]
    np.testing.assert_array_equal(linear.points, read_isochrones(path).points)


def test_a_table_that_was_saved_without_passbands_opens():
    table = read(IN_DR2).as_table().drop(columns="passbands")
    assert Isochrones.from_table("grid.dat", table).passbands is None
    assert Isochrones.from_table(built_in_isochrones().name, table).passbands == "EDR3"


@pytest.fixture(scope="module")
def study(small):
    return Study(find_members(replace(small, simulated=False)))


def test_a_saved_analysis_keeps_the_passbands(study, tmp_path):
    save_analysis(Study(study.result, isochrones=read(IN_DR2)), tmp_path / "saved.mlmoc")
    assert stored_in(read_stars(tmp_path / "saved.mlmoc")).isochrones.passbands == "DR2"


def with_grid(fit, **changes):
    return replace(fit, priors=replace(fit.priors, isochrones=replace(fit.priors.isochrones, **changes)))


@pytest.mark.parametrize(
    ("passbands", "release", "note"),
    [
        ("EDR3", "DR3", ""),
        ("EDR3", "EDR3", ""),
        ("DR2", "DR2", ""),
        ("EDR3", "DR2", "in EDR3's bands and the stars in DR2's, which can shift A(V) by some 0.05 mag"),
        ("DR2", "DR3", "in DR2's bands and the stars in DR3's"),
        ("EDR3", "DR4", "in EDR3's bands and the stars in DR4's, which can shift A(V) and the age"),
        (None, "DR3", "do not say which release's bands"),
    ],
)
def test_a_note_says_when_the_bands_are_not_those_of_the_stars(study, passbands, release, note):
    result = find_members(replace(study.result.stars, release=release))
    notes = [
        each for each in notes_on_fit(with_grid(study.isochrone_fit, passbands=passbands), result) if "bands" in each
    ]
    assert [note in each for each in notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("family", "cited", "not_cited"),
    [
        ("PARSEC", {"Bressan et al. 2012", "Chen et al. 2015", "Tang et al. 2014", "Marigo et al. 2017"}, "Dotter"),
        ("MIST", {"Dotter 2016", "Choi et al. 2016", "Paxton et al. 2011", "Paxton et al. 2015"}, "Bressan"),
    ],
)
def test_every_paper_of_the_models_in_use_is_cited(study, family, cited, not_cited):
    study = Study(study.result, isochrones=replace(built_in_isochrones(), family=family))
    paragraph = methods_paragraph(study)
    assert all(name in paragraph for name in cited)
    assert not_cited not in paragraph
    assert cited <= {each.name for each in citations(study)}
