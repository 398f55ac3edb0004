"""Read settings that were stored in format version 1."""

from collections.abc import Mapping

# In version 1 each cut belonged to one method, and the others ignored it. These are that method, and the default that
# every file named.
_CUTS = {
    "require_photometry": ("mlmoc", True),
    "min_parallax_mas": ("mlmoc", 0.0),
    "max_g_error_mag": ("mlmoc", 0.005),
    "min_parallax_over_error": ("hdbscan", None),
    "max_ruwe": ("hdbscan", None),
    "parallax_from_mas": ("hdbscan", None),
    "parallax_to_mas": ("hdbscan", None),
}


def from_version_1(values: Mapping[str, object]) -> dict[str, object]:
    """Convert settings of format version 1 to today's terms, with each cut held for its own method only."""
    changes = dict(values)
    for name, (method, default) in _CUTS.items():
        if name in values:
            changes[name] = None
            changes[f"{method}.{name}"] = None if values[name] == default else values[name]
    return changes
