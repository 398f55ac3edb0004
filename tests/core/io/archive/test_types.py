"""The type of a published cluster, from VizieR and from the cache."""

import pandas as pd

from mlmoc_core.io.archive.cache import cached
from mlmoc_core.io.archive.catalogues import cached_hunt_reffert, hunt_reffert
from mlmoc_core.io.raw import RawTable
from tests.scripted import as_votable

UNTYPED = pd.DataFrame(
    [("Mock_1", "Mock_1", 10.0, 20.0, 4.0, 20.0, -45.0, 7.5)],
    columns=["Name", "AllNames", "RA_ICRS", "DE_ICRS", "rt", "pmRA", "pmDE", "Plx"],
)


def test_vizier_is_asked_for_the_type_and_the_cache_keeps_it(server, reroute):
    reroute(server.url)
    server.replies = {"viz-bin": as_votable(UNTYPED.assign(Type="m"))}
    assert hunt_reffert()[0].kind == cached_hunt_reffert()[0].kind == "moving group"
    assert "Type" in server.requests[-1][2]


def test_a_catalogue_that_was_cached_without_types_opens_with_no_request(server, reroute):
    reroute(server.url)
    cached("catalogues", "J/A+A/686/A42/clusters", lambda: RawTable(UNTYPED))
    assert hunt_reffert()[0].label_and_kind == cached_hunt_reffert()[0].label_and_kind == "Mock 1"
    assert not server.requests
