"""What the columns that mlmoc adds to a table mean."""

from mlmoc_core.gaia.constants import HIGH_RUWE
from mlmoc_core.io.meanings import Meaning
from mlmoc_core.methods.method import Method
from mlmoc_core.methods.registry import METHODS

_OFFSET_COLUMNS = {f"offset_{axis.lower()}_pc": axis for axis in "XYZ"}
_MOTION_COLUMNS = {f"motion_{axis.lower()}_km_s": axis for axis in "XYZ"}
STATE_COLUMNS = (*_OFFSET_COLUMNS, *_MOTION_COLUMNS)

_OF_EVERY_METHOD = {
    "member": Meaning("meta.code.member", "True for a member"),
    "tier": Meaning(
        "meta.code.class",
        "high or moderate for a member, field for a non-member, excluded if not judged; added or removed by hand",
    ),
    "high_ruwe": Meaning("meta.code.qual", f"True if RUWE is above {HIGH_RUWE:g}"),
    "rv_outlier": Meaning("meta.code", "True for a member whose radial velocity is unlike the cluster's"),
    "off_sequence": Meaning("meta.code", "True for a member far from the main sequence"),
    "unreliable_colour": Meaning("meta.code.qual", "True for a member whose BP or RP is unreliable"),
    "white_dwarf_candidate": Meaning("meta.code.class", "True for a member that looks like a white dwarf"),
    "blue_straggler_candidate": Meaning(
        "meta.code.class", "True for a member that looks like a blue straggler; empty if not assessed"
    ),
    "binary_candidate": Meaning(
        "meta.code.multip", "True for a member that looks like a photometric binary; empty if not assessed"
    ),
    "binary_probability": Meaning("stat.probability", "That a member is a pair with a mass ratio above 0.6"),
    "mass_msun": Meaning("phys.mass", "A member's initial mass; that of the primary, for a binary candidate"),
    "mass_error_msun": Meaning("stat.error;phys.mass", "One standard deviation of a member's initial mass"),
    "mass_ratio": Meaning("phys.mass;arith.ratio", "The companion's mass over the primary's, for a binary candidate"),
    "inside_jacobi_radius": Meaning("meta.code", "True for a member that lies inside the Jacobi radius on the sky"),
    "offset_east_pc": Meaning("pos;arith.diff", "A member's offset east of the centre, at the cluster's distance"),
    "offset_north_pc": Meaning("pos;arith.diff", "A member's offset north of the centre, at the cluster's distance"),
    "along_orbit_pc": Meaning("pos;arith.diff", "A member's offset along the orbit as seen on the sky; positive ahead"),
    "across_orbit_pc": Meaning(
        "pos;arith.diff", "A member's offset across the orbit; positive at the orbit's position angle plus 90 degrees"
    ),
    "motion_east_km_s": Meaning(
        "phys.veloc.transverse", "A member's velocity to the east relative to the cluster, with perspective removed"
    ),
    "motion_north_km_s": Meaning(
        "phys.veloc.transverse", "A member's velocity to the north relative to the cluster, with perspective removed"
    ),
    "part": Meaning("meta.code.class", "Where a member is: bound, corona, leading or trailing"),
    "along_tail_pc": Meaning("pos;arith.diff", "How far a member is ahead of the cluster, around the Galaxy"),
    **{
        name: Meaning(
            f"pos.cartesian.{axis.lower()};arith.diff", f"A member's Galactocentric {axis} less the cluster's"
        )
        for name, axis in _OFFSET_COLUMNS.items()
    },
    **{
        name: Meaning("phys.veloc;arith.diff", f"A member's velocity along Galactocentric {axis} less the cluster's")
        for name, axis in _MOTION_COLUMNS.items()
    },
}
# Only the tables of a comparison, a trial or a whole field have these.
_OF_OTHER_TABLES = {
    "listed_by": Meaning("meta.code.member", "Which of the two lists has the star: both, only_ours or only_theirs"),
    "kept_share": Meaning("stat.value;arith.ratio", "Share of the runs of a scan in which the star is a member"),
    "umap_1": Meaning("stat.param", "First coordinate in a UMAP embedding"),
    "umap_2": Meaning("stat.param", "Second coordinate in a UMAP embedding"),
    "cluster": Meaning("meta.id.parent", "Number of the star's cluster in this field"),
    "cluster_name": Meaning("meta.id.parent", "Name of the star's cluster in the catalogue, where it matches an entry"),
    "cluster_type": Meaning("src.class", "What the catalogue takes that cluster to be"),
}
# The units of those of mlmoc's columns that have one.
OWN_UNITS = {
    **dict.fromkeys(("offset_east_pc", "offset_north_pc", "along_orbit_pc", "across_orbit_pc"), "pc"),
    **dict.fromkeys(("along_tail_pc", *_OFFSET_COLUMNS), "pc"),
    **dict.fromkeys(("motion_east_km_s", "motion_north_km_s", *_MOTION_COLUMNS), "km/s"),
    **dict.fromkeys(("mass_msun", "mass_error_msun"), "solMass"),
}
# A method describes its own columns. These are the UCDs of the built-in methods' ones.
_METHOD_UCDS = {"probability_no_position": "stat.probability", "group": "meta.id.parent"}


def own_meanings(method: type[Method]) -> dict[str, Meaning]:
    """Give the UCD and the description of each column that mlmoc adds with this method, by column name."""
    score = Meaning("stat.probability" if method.gives_probabilities else "stat.weight", method.score_description)
    declared = {
        column.name: Meaning(_METHOD_UCDS.get(column.name, ""), column.description) for column in method.columns
    }
    return {"probability": score, **_OF_EVERY_METHOD, **_OF_OTHER_TABLES, **declared}


def member_column_names() -> list[str]:
    """List the columns that mlmoc may add to a member table, with any method."""
    declared = (column.name for method in METHODS.values() for column in method.columns)
    return list(dict.fromkeys(["probability", *declared, *_OF_EVERY_METHOD]))
