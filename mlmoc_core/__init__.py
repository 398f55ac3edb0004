"""Find the members of an open cluster in a Gaia field.

>>> result = find_members(read_stars("field.csv"))
>>> write_members(result, "members.csv")
"""

from mlmoc_core.analysis.comparison import compare
from mlmoc_core.analysis.crossmatch import published_members
from mlmoc_core.analysis.groups import found_in
from mlmoc_core.gaia.constants import VERSION as __version__
from mlmoc_core.pipeline.edits import with_edit
from mlmoc_core.support.errors import ColumnError, MlmocError
from mlmoc_core.export.field import save_analysis, write_stars
from mlmoc_core.export.members import member_table, write_members
from mlmoc_core.export.report import write_report
from mlmoc_core.export.samp import send_members
from mlmoc_core.export.summary import summarise, write_summary
from mlmoc_core.pipeline.tiers import Tier
from mlmoc_core.pipeline.stages import Pipeline, find_members
from mlmoc_core.pipeline.result import Result
from mlmoc_core.pipeline.settings import Settings
from mlmoc_core.models.simulate import SimulatedCluster, simulate_field
from mlmoc_core.io.archive import Request, fetch_stars
from mlmoc_core.io.catalogue import hunt_reffert
from mlmoc_core.io.files import read_stars
from mlmoc_core.models.isochrones import read_isochrones
from mlmoc_core.io.member_lists import read_member_list
from mlmoc_core.io.tables import stars_from_table
from mlmoc_core.gaia.stars import Stars
from mlmoc_core.analysis.study import Study
from mlmoc_core.trials.embedding import embed
from mlmoc_core.trials.planting import recovery
from mlmoc_core.trials.scan import scan
from mlmoc_core.trials.stability import stability
from mlmoc_core.support.watch import Watch

__all__ = [
    "ColumnError",
    "MlmocError",
    "Pipeline",
    "Request",
    "Result",
    "Settings",
    "SimulatedCluster",
    "Stars",
    "Study",
    "Tier",
    "Watch",
    "__version__",
    "compare",
    "embed",
    "fetch_stars",
    "find_members",
    "found_in",
    "hunt_reffert",
    "member_table",
    "published_members",
    "read_isochrones",
    "read_member_list",
    "read_stars",
    "recovery",
    "save_analysis",
    "scan",
    "send_members",
    "simulate_field",
    "stability",
    "stars_from_table",
    "summarise",
    "with_edit",
    "write_members",
    "write_report",
    "write_stars",
    "write_summary",
]
