"""The simulated region that ``mlmoc search demo`` searches."""

from dataclasses import replace

from mlmoc_core.gaia.stars import Stars
from mlmoc_core.models.simulate import SimulatedCluster, simulate_field
from mlmoc_core.models.synthetic import SimulatedPopulation

# Near and far, young and old, rich and poor; and a close pair that moves alike. For each: its stars; pmra, pmdec and
# parallax; its core radius in arcmin; its offsets east and north in degrees; and its log age and A(V).
_CLUSTERS = (
    (700, (-2.6, -6.1, 0.92), 4.0, (-0.9, 0.7), (8.9, 0.5)),
    (260, (6.5, -9.0, 2.9), 14.0, (0.7, -0.5), (7.9, 0.2)),
    (420, (-1.1, -1.2, 0.42), 1.6, (1.3, 1.1), (9.4, 0.9)),
    (180, (-3.3, -1.9, 0.55), 1.5, (-0.35, -1.45), (7.6, 1.2)),
    (130, (-3.1, -2.0, 0.56), 1.3, (-0.65, -1.3), (7.7, 1.2)),
    (90, (0.8, -3.4, 0.7), 2.5, (-1.6, -0.3), (8.4, 0.7)),
    (45, (-0.4, -0.6, 0.33), 0.9, (0.2, 1.7), (8.7, 1.4)),
)
_TIDAL_CORE_RADII = 7


def simulate_region() -> Stars:
    """Simulate seven clusters in a cone of the Galactic plane that is 2.2° in radius, down to G = 19."""
    clusters = [
        SimulatedCluster(
            n_stars,
            *mean,
            radial_velocity_km_s=-15,
            core_radius_arcmin=core_arcmin,
            tidal_radius_arcmin=_TIDAL_CORE_RADII * core_arcmin,
            offset_east_deg=east_deg,
            offset_north_deg=north_deg,
            population=SimulatedPopulation(
                log_age, extinction_av_mag=av_mag, differential_av_mag=0.08 * av_mag, slope=2
            ),
        )
        for n_stars, mean, core_arcmin, (east_deg, north_deg), (log_age, av_mag) in _CLUSTERS
    ]
    stars = simulate_field(
        clusters,
        n_field_stars=90_000,
        ra_deg=60,
        dec_deg=53,
        radius_deg=2.2,
        field_distance_pc=2200,
        faint_limit_mag=19,
    )
    return replace(stars, name="Simulated region")
