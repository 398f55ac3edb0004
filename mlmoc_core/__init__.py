"""Find the members of an open cluster in a Gaia field.

>>> result = find_members(read_stars("field.csv"))
>>> write_members(result, "members.csv")
"""

from mlmoc_core.constants import VERSION as __version__
from mlmoc_core.errors import ColumnError, MlmocError
from mlmoc_core.export.field import write_stars
from mlmoc_core.export.members import member_table, write_members
from mlmoc_core.export.summary import summarise, write_summary
from mlmoc_core.methods.tiers import Tier
from mlmoc_core.pipeline import Pipeline, find_members
from mlmoc_core.result import Result
from mlmoc_core.settings import Settings
from mlmoc_core.simulate import SimulatedCluster, simulate_field
from mlmoc_core.sources.archive import Request, fetch_stars
from mlmoc_core.sources.files import read_stars
from mlmoc_core.sources.remote.watch import Watch
from mlmoc_core.sources.tables import stars_from_table
from mlmoc_core.stars import Stars

__all__ = [
    "ColumnError",
    "MlmocError",
    "Pipeline",
    "Request",
    "Result",
    "Settings",
    "SimulatedCluster",
    "Stars",
    "Tier",
    "Watch",
    "__version__",
    "fetch_stars",
    "find_members",
    "member_table",
    "read_stars",
    "simulate_field",
    "stars_from_table",
    "summarise",
    "write_members",
    "write_stars",
    "write_summary",
]
