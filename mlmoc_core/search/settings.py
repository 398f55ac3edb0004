"""The settings of the search."""

from dataclasses import dataclass

from mlmoc_core.support.declarations import SettingGroup, setting

# Brighter than this, Gaia's errors are smaller than the gap between a cluster and its field.
DEFAULT_SEARCH_G_MAG = 18.0
# About one empty field in 740 reaches this significance.
DEFAULT_SIGNIFICANCE_SIGMA = 3.0


@dataclass(frozen=True)
class Search(SettingGroup):
    """Where to look for the cluster, and how much evidence to ask for."""

    prior_pmra_mas_yr: float | None = setting(
        None, "Look near pmra", "Take the cluster near this proper motion in RA.", "mas/yr", (-2000, 2000)
    )
    prior_pmdec_mas_yr: float | None = setting(
        None, "Look near pmdec", "Take the cluster near this proper motion in Dec.", "mas/yr", (-2000, 2000)
    )
    prior_parallax_mas: float | None = setting(
        None, "Look near parallax", "Take the cluster near this parallax.", "mas", (-1, 200)
    )
    prior_ra_deg: float | None = setting(None, "Look near RA", "Take the cluster at this RA.", "deg", (0, 360))
    prior_dec_deg: float | None = setting(None, "Look near Dec", "Take the cluster at this Dec.", "deg", (-90, 90))
    search_g_mag: float = setting(
        DEFAULT_SEARCH_G_MAG,
        "Search limit",
        "The cluster is looked for among stars brighter than this G.",
        "mag",
        (8, 22),
        0.25,
    )
    min_significance_sigma: float = setting(
        DEFAULT_SIGNIFICANCE_SIGMA,
        "Least significance",
        "With weaker evidence than this, there is no cluster.",
        "σ",
        (1, 20),
        0.25,
    )

    @property
    def pointed(self) -> bool:
        """Whether the user has said where to look."""
        return any(getattr(self, name) is not None for name in PRIORS)


PRIORS = ("prior_pmra_mas_yr", "prior_pmdec_mas_yr", "prior_parallax_mas", "prior_ra_deg", "prior_dec_deg")
