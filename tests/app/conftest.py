import pytest

from mlmoc_core import SimulatedCluster, simulate_field
from tests.app.rig import Rig, csv_bytes


@pytest.fixture
def rig(small):
    rig = Rig(small)
    yield rig
    rig.tab.close()


@pytest.fixture(scope="session")
def other_file():
    """A nearer and poorer cluster than that of `small`, as CSV."""
    return csv_bytes(simulate_field([SimulatedCluster(90, 5, -8, 2.5)], n_field_stars=1200, seed=3).table)
