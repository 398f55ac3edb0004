import html
import re
import threading
import tomllib
from urllib.parse import urlsplit

import numpy as np
import pytest
from astropy.table import Table
from pyvo import samp

from mlmoc_core import MlmocError, Settings, Study, find_members, send_members, stars_from_table, with_edit
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.report import report_bytes
from mlmoc_core.io.catalogues.catalogue import Catalogue
from tests.searching import SEARCHING_METHODS
from tests.simulated import catalogue

NAME = r"<script>x</script> 50% \input{y} & co_1"


@pytest.fixture(scope="module")
def study(small):
    stars = stars_from_table(small.table.assign(parallax=small.table["parallax"].astype("float32")), NAME)
    outsider = np.flatnonzero(small.table["simulated_cluster"] == 0)[:1]
    return Study(find_members(stars, with_edit(Settings(), stars, outsider, True)))


@pytest.mark.parametrize("reader", ["ascii.mrt", "ascii.cds"])
def test_the_table_for_cds_reads_back_far_within_the_errors(study, reader):
    table, result = Table.read(mrt_bytes(study).decode(), format=reader), study.result
    assert table["Source"].tolist() == result.stars.source_id[result.member].tolist()
    within = {("RAdeg", "ra"): 1e-11, ("Plx", "parallax"): 1e-4, ("RV", "radial_velocity"): 1e-3}
    for (label, column), limit in within.items():
        expected = result.stars[column][result.member]
        np.testing.assert_allclose(np.ma.filled(table[label], np.nan), expected, rtol=0, atol=limit)
    np.testing.assert_allclose(table["Prob"], result.probability[result.member], rtol=0, atol=1e-4)
    assert (table["Tier"] == "added").sum() == 1
    assert table["pmRA"].unit == "mas/yr"


def cds_decimals(study):
    columns = re.findall(r" F\d+\.(\d+) +\S+ +(\S+)", mrt_bytes(study).decode())
    return {label: int(decimals) for decimals, label in columns}


def test_the_table_for_cds_has_sensible_digits(study):
    expected = {"RAdeg": 11, "Plx": 4, "e_Plx": 4, "pmRA": 4, "Gmag": 6, "RUWE": 3, "Prob": 4, "ProbK": 4}
    assert expected.items() <= cds_decimals(study).items()


def test_its_digits_follow_small_errors_and_do_not_pad_a_rounded_input(small):
    table = small.table.assign(
        pmra_error=small.table["pmra_error"].mask(small.table.index % 10 == 0, 3.21e-5 + 1e-9 * small.table["ruwe"])
    )
    decimals = cds_decimals(Study(find_members(stars_from_table(table.round({"phot_g_mean_mag": 2})))))
    assert (decimals["pmRA"], decimals["e_pmRA"], decimals["pmDE"], decimals["Gmag"]) == (6, 6, 4, 2)


@pytest.mark.parametrize(("release", "epoch"), [("DR3", "2016.0"), ("DR2", "2015.5")])
def test_the_table_for_cds_has_the_epoch(study, release, epoch):
    result = find_members(study.result.stars, Settings().updated({"gaia_release": release}))
    table = Table.read(mrt_bytes(Study(result)).decode(), format="ascii.mrt")
    assert table["RAdeg"].description.endswith(f"Ep={epoch}")
    assert table["DEdeg"].description.endswith(f"Ep={epoch}")
    assert table["Source"].description == f"Gaia {release} source_id"


def test_the_latex_table_has_the_values_and_keeps_a_name_as_text(study):
    text = latex_table(study)
    assert rf"${study.result.means.parallax_mas:.3f} \pm" in text
    assert r"50\% {\textbackslash}input\{y\} \& co\_1" in text
    assert text.isascii()


def test_a_greek_name_is_spelt_for_latex(small):
    text = latex_table(Study(find_members(stars_from_table(small.table, "λ Ori 星"))))
    assert r"Parameters of \ensuremath{\lambda} Ori {\bfseries ?}." in text


@pytest.mark.parametrize("method", SEARCHING_METHODS)
def test_the_report_stands_alone_and_tells_the_real_settings(study, method):
    result = find_members(study.result.stars, study.result.settings.updated({"method": method, "max_g_mag": 19.25}))
    page = report_bytes(result).decode()
    assert "<script" not in page
    assert {source[:10] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image"}
    methods, settings = (html.unescape(re.search(f'id="{n}">([^<]*)', page)[1]) for n in ("methods", "settings"))
    assert "G ≤ 19.25" in methods
    assert f"{result.n_members} members" in methods
    assert "we added 1" in methods
    assert ("Campello" in page) == (method == "hdbscan")
    assert tomllib.loads(settings) == tomllib.loads(result.settings.to_toml())


def test_a_report_on_an_empty_field_says_so(small):
    page = report_bytes(find_members(stars_from_table(small.table.query("simulated_cluster == 0")))).decode()
    assert "No significant cluster" in page
    assert "Distance" not in page


def test_members_reach_a_program_on_a_real_samp_hub(study, tmp_path, monkeypatch, cache_folder):
    study = Study(study.result, catalogue=Catalogue(catalogue(study.result.stars)))
    monkeypatch.setenv("SAMP_HUB", f"std-lockurl:{(tmp_path / 'lock').as_uri()}")
    with pytest.raises(MlmocError, match="No SAMP hub"):
        send_members(study)
    with samp.conf.set_temp("use_internet", False):
        hub = samp.SAMPHubServer(addr="127.0.0.1", web_profile=False, lockfile=str(tmp_path / "lock"))
        hub.start()
        viewer, sent, arrived = samp.SAMPIntegratedClient(name="viewer", addr="127.0.0.1"), [], threading.Event()
        try:
            with pytest.raises(MlmocError, match="No program"):
                send_members(study)
            viewer.connect()
            viewer.bind_receive_notification(
                "table.load.votable",
                lambda key, sender, kind, params, extra: (sent.append(params), arrived.set()),
            )
            assert send_members(study) == ["viewer"]
            assert arrived.wait(30)
            viewer.disconnect()
        finally:
            hub.stop()
    result = study.result
    table = Table.read(urlsplit(sent[0]["url"]).path)
    assert table["source_id"].tolist() == result.stars.source_id[result.member].tolist()
    assert (sent[0]["name"], table["ra"].meta["ucd"]) == ("Mock_1_members", "pos.eq.ra;meta.main")
