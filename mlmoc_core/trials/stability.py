"""How the count and the means move as the radius, the magnitude limit and the windows vary."""

import numpy as np
import pandas as pd

from mlmoc_core.pipeline.settings import Settings, declarations
from mlmoc_core.pipeline.stages import Pipeline
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Progress, Watch

# Each setting takes three other values, far enough apart to show a trend.
_RADIUS_SHARES = (0.35, 0.5, 0.75)
_BRIGHTER_MAG = (3, 2, 1)
_WINDOW_FACTORS = (0.5, 0.75, 1.5)


def stability(pipeline: Pipeline, settings: Settings, watch: Watch | None = None) -> pd.DataFrame:
    """Run again with other values of the radius, the magnitude limit and the windows.

    Parameters
    ----------
    pipeline : Pipeline
    settings : Settings
    watch : Watch, optional
        For progress and cancelling.

    Returns
    -------
    pandas.DataFrame
        A row for the run as it stands, and one for each change of one setting: setting, value, n_members, kept (the
        share of the present members), pmra and pmdec in mas/yr, and parallax in mas.
    """
    watch, pipeline = watch or Watch(), pipeline.branch()
    base = pipeline.run(settings)
    if not base.n_members:
        raise MlmocError("There are no members to test.")
    stars, used = base.stars, base.chosen
    radius_arcmin = float(used.get("radius_arcmin", 60 * stars.radius_deg))
    changes = [("radius_arcmin", round(share * radius_arcmin, 1)) for share in _RADIUS_SHARES]
    if stars.has("phot_g_mean_mag"):
        faintest_mag = float(used.get("max_g_mag", np.nanmax(stars["phot_g_mean_mag"])))
        changes += [("max_g_mag", round(faintest_mag - step, 1)) for step in _BRIGHTER_MAG]
    for name in ("pm_window_mas_yr", "parallax_window_mas"):
        if name in used:
            changes += [(name, round(factor * float(used[name]), 2)) for factor in _WINDOW_FACTORS]
    changes = [(name, float(np.clip(value, *declarations()[name].bounds or ()))) for name, value in changes]

    rows = []
    for number, (name, value) in enumerate([("", np.nan), *changes]):
        watch.advance(Progress(f"Run {number + 1} of {len(changes) + 1}", number / (len(changes) + 1)))
        result = pipeline.run(settings.updated({name: value})) if name else base
        means = result.means
        values = (means.pmra_mas_yr, means.pmdec_mas_yr, means.parallax_mas) if means else (np.nan,) * 3
        rows.append((name, value, result.n_members, result.member[base.member_rows].mean(), *values))
    return pd.DataFrame(rows, columns=["setting", "value", "n_members", "kept", "pmra", "pmdec", "parallax"])
