"""Turn a name or coordinates into a place on the sky, with a radius and cuts that suit it."""

import re
from dataclasses import dataclass, replace

from astropy import units as u

from mlmoc_core.io.archive.cache import cached
from mlmoc_core.io.archive.catalogues import hunt_reffert
from mlmoc_core.io.archive.cds import simbad_object
from mlmoc_core.io.catalogues.catalogue import Published, plain_name
from mlmoc_core.io.request import QueryCuts
from mlmoc_core.sky.geometry import SkyPoint
from mlmoc_core.support.errors import MlmocError
from mlmoc_core.support.watch import Stopped, Watch

DEFAULT_RADIUS_DEG = 0.5
_TIDAL_RADII = 1.5
_RADIUS_RANGE_DEG = (0.2, 15.0)
_NEAR_PARALLAX_MAS = 2.0
_LONGEST_NAME = 100


@dataclass(frozen=True)
class ResolvedTarget:
    """A field to fetch. ``expected`` is its cluster's published pmra and pmdec in mas/yr and parallax in mas."""

    name: str
    centre: SkyPoint
    radius_deg: float = DEFAULT_RADIUS_DEG
    expected: tuple[float, float, float] | None = None
    cuts: QueryCuts = QueryCuts()  # noqa: RUF009
    aliases: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def _built_in(
    names: str, ra: float, dec: float, radius_arcmin: float, *expected: float, **cuts: float
) -> ResolvedTarget:
    name, *aliases = names.split(", ")
    pmra, pmdec, parallax = expected
    radius_deg = round(radius_arcmin / 60, 3)
    return ResolvedTarget(
        name, SkyPoint(ra, dec), radius_deg, (pmra, pmdec, parallax), QueryCuts(**cuts), tuple(aliases)
    )


# Centres, means and cuts are from Agarwal et al. (2021), and for NGC 2516 from the HDBSCAN report. Radii are the
# papers' own cones, or 1.5 tidal radii from their table 2 or, where it has none, from Hunt & Reffert (2024).
BUILT_IN = (
    _built_in("M67, NGC 2682", 132.852, 11.836, 150, -10.98, -2.95, 1.135),
    _built_in("Hyades, Melotte 25", 66.824, 16.267, 600, 107.08, -25.08, 21.273, min_parallax_mas=10),
    _built_in("Blanco 1", 1.030, -29.926, 1.5 * 110.5, 18.72, 2.64, 4.207),
    _built_in("Berkeley 18", 80.472, 45.396, 22, 0.84, -0.08, 0.139, max_g_mag=18.75),
    _built_in("IC 4651", 261.230, -49.873, 1.5 * 38.6, -2.42, -5.04, 1.055, max_g_mag=19),
    _built_in("NGC 752", 29.156, 37.809, 1.5 * 97.2, 9.83, -11.72, 2.229),
    _built_in("NGC 2099, M37", 88.064, 32.547, 1.5 * 57.5, 1.93, -5.64, 0.663),
    _built_in("NGC 2141", 90.742, 10.455, 1.5 * 16.9, -0.03, -0.75, 0.197, max_g_mag=19),
    _built_in("NGC 2243", 97.390, -31.283, 1.5 * 32.9, -1.29, 5.49, 0.213),
    _built_in(
        "NGC 2516", 119.517, -60.753, 120, -4.65, 11.21, 2.429,
        max_g_mag=18, min_parallax_mas=1, max_parallax_mas=4, min_parallax_over_error=5, max_ruwe=1.4,
    ),
    _built_in("NGC 2539", 122.670, -12.845, 1.5 * 39.5, -2.34, -0.58, 0.757, max_g_mag=18),
    _built_in("NGC 6253", 254.769, -52.713, 1.5 * 23.7, -4.52, -5.29, 0.567),
    _built_in("NGC 6405, M6", 265.088, -32.285, 1.5 * 58.9, -1.36, -5.82, 2.157),
    _built_in("NGC 6791", 290.226, 37.776, 1.5 * 20.5, -0.42, -2.27, 0.186),
    _built_in("NGC 7044", 318.287, 42.494, 1.5 * 17.0, -4.98, -5.52, 0.273),
    _built_in("NGC 7142", 326.287, 65.753, 1.5 * 22.7, -2.74, -1.28, 0.392),
)  # fmt: skip
_BY_NAME = {plain_name(name): place for place in BUILT_IN for name in (place.name, *place.aliases)}


def resolve(text: str, watch: Watch) -> ResolvedTarget:
    """Find a target from its coordinates or a built-in name, or else ask Hunt & Reffert's table and SIMBAD."""
    name = " ".join(text.replace("\N{MINUS SIGN}", "-").split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise MlmocError(f"Give a name or coordinates, of at most {_LONGEST_NAME} characters.")
    if centre := typed_position(name):
        return ResolvedTarget(f"{centre.ra_deg:.4f} {centre.dec_deg:+.4f}", centre)
    if plain_name(name) in _BY_NAME:
        return _BY_NAME[plain_name(name)]

    catalogue, notes = None, []
    try:
        catalogue = hunt_reffert(watch=watch)
    except Stopped:
        raise
    except MlmocError:
        notes.append("VizieR did not answer, so the cluster's radius and published motion are unknown.")
    if catalogue and (published := catalogue.named([name])):
        return _around(name, published)
    found = cached("names", name.lower(), lambda: simbad_object(name, watch)).frame
    if catalogue and (published := catalogue.named(found["id"])):
        return _around(name, published)
    notes = notes or [f"{name} is not among Hunt & Reffert's clusters, so its radius and motion are unknown."]
    return ResolvedTarget(name, SkyPoint(float(found["ra"][0]), float(found["dec"][0])), notes=tuple(notes))


def _around(name: str, published: Published) -> ResolvedTarget:
    low_deg, high_deg = _RADIUS_RANGE_DEG
    radius_deg = round(min(max(_TIDAL_RADII * published.tidal_radius_deg, low_deg), high_deg), 3)
    place = ResolvedTarget(name, published.centre, radius_deg, published.mean)
    # A near cluster covers much sky, nearly all of whose stars lie far behind it.
    if (parallax_mas := published.mean[2]) > _NEAR_PARALLAX_MAS:
        return replace(place, cuts=QueryCuts(min_parallax_mas=round(parallax_mas / 3, 1)))
    return place


def typed_position(text: str) -> SkyPoint | None:
    """Read RA and Dec, in degrees or sexagesimal. Text that does not look like a position gives None."""
    text = text.replace("\N{MINUS SIGN}", "-").strip()
    if not re.fullmatch(r"[-+]?\d[-+\d\s.,;:hmsd°'\"′″]*", text):
        return None
    from astropy.coordinates import Angle  # slow to load

    numbers = re.findall(r"[-+]?\d+\.?\d*", text)
    # Dec starts at its sign, or else halfway.
    dec_start = next((place for place, number in enumerate(numbers) if place and number[0] in "+-"), len(numbers) // 2)
    ra, dec = ":".join(numbers[:dec_start]), ":".join(numbers[dec_start:])
    try:
        # Decimal commas would pass for minutes.
        if not ra or dec.count(":") > ra.count(":") or ra.count(":") > 2 or re.search(r"\d,\d+\s.*\d,\d", text):
            raise ValueError
        in_hours = "h" in text or (":" in ra and not re.match(r"[\d.]+\s*[d°]", text))
        ra_deg, dec_deg = Angle(ra, u.hourangle if in_hours else u.deg).deg, Angle(dec, u.deg).deg
        if abs(ra_deg) > 360 or abs(dec_deg) > 90:
            raise ValueError
    except ValueError:
        raise MlmocError(
            f"{text!r} is not a position. Write RA and Dec as 132.85 11.81 or as 08:51:24 +11:48:36."
        ) from None
    return SkyPoint(float(ra_deg) % 360, float(dec_deg))
