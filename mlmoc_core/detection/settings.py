"""The parameters of the detector, and the settings that say which cluster is wanted."""

from dataclasses import dataclass

from mlmoc_core.support.declarations import SettingGroup, setting

# Brighter than this, Gaia's errors are smaller than the gap between a cluster and its field.
DEFAULT_SEARCH_G_MAG = 18.0
# About one empty field in 740 reaches this significance.
DEFAULT_SIGNIFICANCE_SIGMA = 3.0


@dataclass(frozen=True)
class Detector(SettingGroup):
    """All that can be tuned in the search for clusters. Each is also a setting of the same name.

    The significance was calibrated with the defaults. A field that is allowed less gives more false clusters.

    Parameters
    ----------
    search_g_mag : float
        Clusters are looked for among the stars brighter than this G, and then among those up to 2.5 mag fainter.
    neighbourhood_pc : float
        A clump is compared with the stars within this radius. Its own circle is at most a third as wide.
    field_contrast : float
        How many times commoner one motion may be in one patch of sky than around it, with no cluster there.
    moving_group_stars_per_pc3 : float
        How densely field stars may share a motion and a distance, with no cluster there. The default is about the
        density of all the stars around the Sun.
    valley_depth : float
        How many times denser a cluster must be than some place on the way to a stronger neighbour.
    """

    search_g_mag: float = setting(
        DEFAULT_SEARCH_G_MAG,
        "Search limit",
        "Clusters are looked for among stars brighter than this G, and then 2.5 mag deeper.",
        "mag",
        (8, 22),
        0.25,
    )
    neighbourhood_pc: float = setting(
        30.0, "Neighbourhood", "A clump is compared with the stars within this radius.", "pc", (10, 120), 1
    )
    field_contrast: float = setting(
        1.5, "Field's contrast", "The field itself may gather on the sky by this factor.", "", (1, 10), 0.1
    )
    moving_group_stars_per_pc3: float = setting(
        0.1, "Densest moving group", "This many field stars to a cubic parsec may move together.", "", (0, 2), 0.01
    )
    valley_depth: float = setting(
        1.2, "Valley's depth", "The density must dip by this factor between two clusters.", "", (1, 10), 0.1
    )


@dataclass(frozen=True)
class Search(Detector):
    """The parameters of the detector, where to look for the cluster, and how much evidence to ask for."""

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
    min_significance_sigma: float = setting(
        DEFAULT_SIGNIFICANCE_SIGMA,
        "Least significance",
        "With weaker evidence than this, there is no cluster.",
        "σ",
        (1, 20),
        0.25,
    )

    @property
    def detector(self) -> Detector:
        """The parameters on which the clumps depend."""
        return Detector(**{name: getattr(self, name) for name in Detector.declarations()})

    @property
    def pointed(self) -> bool:
        """Whether the user has said where to look."""
        return any(getattr(self, name) is not None for name in PRIORS)


PRIORS = ("prior_pmra_mas_yr", "prior_pmdec_mas_yr", "prior_parallax_mas", "prior_ra_deg", "prior_dec_deg")
