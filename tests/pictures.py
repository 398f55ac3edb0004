"""Make every picture of the manual and the README, from simulated stars: python -m tests.pictures [NAME ...]"""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, Rectangle
from PIL import Image
from scipy.cluster.hierarchy import fcluster

from mlmoc_core import (
    Pipeline,
    Settings,
    SimulatedCluster,
    Tier,
    find_clusters,
    find_members,
    simulate_field,
    simulate_survey,
)
from mlmoc_core.export.figures import figure_files
from mlmoc_core.methods.hdbscan import Hdbscan
from mlmoc_core.methods.hdbscan.tree import build_tree
from mlmoc_core.models.simulate import TRUTH_COLUMN
from tests.browser.driver import MLMOC, Dashboard, chromium, served

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "pictures"
SCREENSHOT = ROOT / "assets" / "screenshots" / "dashboard.png"

GREY, BLUE, ORANGE = "#b4b9c2", "#2a5caa", "#d9660b"
PMRA, PMDEC = "pmra (mas/yr)", "pmdec (mas/yr)"
STYLE = {
    "font.size": 11,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.fontsize": 9.5,
    "legend.framealpha": 0.95,
    "scatter.edgecolors": "none",
    "image.cmap": "viridis_r",
}
# Distant, and moving much as the field does, so that many of its stars are in doubt.
HARD_CLUSTER = SimulatedCluster(
    500, -2.6, -3.4, 0.55, radial_velocity_km_s=10, core_radius_arcmin=4, tidal_radius_arcmin=30
)


def save(data, path, width_px=None):
    """With 256 colours, which makes the file a third of the size."""
    image = Image.open(io.BytesIO(data)).convert("RGB")
    if width_px:
        image = image.resize((width_px, round(image.height * width_px / image.width)), Image.Resampling.LANCZOS)
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)


def three_panels(*titles):
    figure = Figure((11, 3.9), layout="constrained")
    panels = figure.subplots(1, 3)
    for letter, panel, title in zip("abc", panels, titles, strict=True):
        panel.set_title(f"({letter}) {title}")
    figure.supxlabel("Simulated stars", x=0.995, ha="right", size=9, color="grey")
    return figure, panels


def save_figure(figure, name):
    figure.savefig(file := io.BytesIO(), format="png", dpi=120)
    save(file.getvalue(), FOLDER / f"{name}.png")


def hard_field(seed=0):
    return simulate_field([HARD_CLUSTER], n_field_stars=20_000, radius_deg=0.6, field_distance_pc=2500, seed=seed)


def motions(stars, rows):
    return stars["pmra"][rows], stars["pmdec"][rows]


def frame_motions(panel, pmra, pmdec, reach):
    limits = {"xlim": (pmra - reach, pmra + reach), "ylim": (pmdec - reach, pmdec + reach)}
    panel.set(xlabel=PMRA, ylabel=PMDEC, aspect="equal", **limits)


def verdict():
    """Two balls, of which only the poorer gathers on the sky."""
    poor = SimulatedCluster(110, -4.2, -4.6, 0.6, core_radius_arcmin=3, tidal_radius_arcmin=25)
    stars = simulate_field([poor], n_field_stars=40_000, radius_deg=0.6, field_distance_pc=2500, seed=1)
    (clump,) = find_clusters(stars)
    rows = np.flatnonzero((stars["phot_g_mean_mag"] < 18) & (np.abs(stars["parallax"] - clump.mean[2]) < 0.15))
    figure, (motion, *skies) = three_panels(
        "Bright stars of like parallax", "Ball A gathers: a cluster", "Ball B does not: the field"
    )
    motion.scatter(*motions(stars, rows), 4, GREY)
    middle = np.median(motions(stars, rows), axis=1)
    frame_motions(motion, *(middle + clump.mean[:2]) / 2, 4.5)
    balls = {"A": (clump.mean[:2], 0.35, BLUE), "B": (middle, 0.7, ORANGE)}
    for sky, (name, (centre, radius, colour)) in zip(skies, balls.items(), strict=True):
        held = rows[np.linalg.norm(np.column_stack(motions(stars, rows)) - centre, axis=1) < radius]
        motion.scatter(*motions(stars, held), 5, colour)
        motion.add_patch(Circle(centre, radius, fill=False, color=colour))
        motion.annotate(name, centre + radius, color=colour, weight="bold", size=14)
        offsets, own = (60 * clump.centre.offsets_deg(*stars.positions_deg(each)) for each in (rows, held))
        sky.scatter(*offsets.T, 2, GREY)
        inside = (np.hypot(*own.T) < 60 * clump.radius_deg).sum()
        sky.scatter(*own.T, 14, colour, label=f"{inside} of its {len(held)} stars are in the circle")
        sky.add_patch(Circle((0, 0), 60 * clump.radius_deg, fill=False, color="black", linestyle="--"))
        sky.set(xlabel="East (arcmin)", ylabel="North (arcmin)", aspect="equal", xlim=(42, -42), ylim=(-38, 46))
        sky.legend(loc="upper center", handletextpad=0)
    save_figure(figure, "verdict")


def error_aware():
    """The two halves of the odds, and whether the probabilities come true."""
    results = [find_members(hard_field(seed)) for seed in range(6)]
    result, stars = results[0], results[0].stars
    figure, (errors, prior, calibration) = three_panels(
        "Faint members may stray farther", "The prior falls outward", "The probabilities come true"
    )
    rows = np.flatnonzero(np.abs(stars["pmdec"] - result.means.mean[1]) < 1)
    errors.scatter(stars["phot_g_mean_mag"][rows], stars["pmra"][rows] - result.means.mean[0], 2, GREY)
    rows = np.flatnonzero(result.probability > 0.1)
    rows = rows[np.argsort(result.probability[rows])]
    offsets = stars["pmra"][rows] - result.means.mean[0]
    dots = errors.scatter(stars["phot_g_mean_mag"][rows], offsets, 9, result.probability[rows], vmin=0, vmax=1)
    errors.set(xlabel="G (mag)", ylabel="pmra less the cluster's (mas/yr)", xlim=(12, 20.6), ylim=(-1.6, 1.6))
    figure.colorbar(dots, label="Probability")

    fit = result.fit
    radii = 60 * result.centre.separation_deg(*stars.positions_deg(fit.rows))
    for (bright, faint), colour in (((14, 16), BLUE), ((19, 21), ORANGE)):
        g_mag = stars["phot_g_mean_mag"][fit.rows]
        shown = (g_mag > bright) & (g_mag < faint) & (fit.reasons.prior > 0)
        prior.scatter(radii[shown], fit.reasons.prior[shown], 7, colour, label=f"G from {bright} to {faint}")
    prior.set(xlabel="From the centre (arcmin)", ylabel="Chance from place and G alone", yscale="log")
    prior.legend(markerscale=2)

    probability = np.concatenate([each.probability for each in results])
    is_member = np.concatenate([each.stars.table[TRUTH_COLUMN] > 0 for each in results])
    bands = [np.digitize(probability, [0.05, 0.2, 0.4, 0.6, 0.8, 0.95]) == band for band in range(1, 7)]
    share, count = np.array([(is_member[band].mean(), band.sum()) for band in bands]).T
    calibration.plot([0, 1], [0, 1], "--", color="grey", label="Perfect")
    means = [probability[band].mean() for band in bands]
    calibration.errorbar(means, share, np.sqrt(share * (1 - share) / count), fmt="o", color=BLUE, label="Six fields")
    calibration.set(xlabel="Probability", ylabel="Share that are true members")
    calibration.legend()
    save_figure(figure, "error-aware")


def ml_moc():
    """The paper's three stages."""
    result = find_members(hard_field(), Settings(method="mlmoc"))
    stars, fit, box = result.stars, result.fit, result.fit.box
    figure, (windows, mixture, tiers) = three_panels(
        "Windows trim the field", "Two Gaussians share the rest", "Thresholds make the list"
    )
    windows.scatter(stars["pmra"], stars["pmdec"], 1, GREY)
    windows.scatter(*motions(stars, fit.rows), 2, BLUE, label="Pass the cuts and windows")
    windows.add_patch(Rectangle(box.low[:2], *box.widths[:2], fill=False, color="black", linestyle="--"))
    frame_motions(windows, *result.means.mean[:2], 7)
    windows.legend(loc="lower center", markerscale=4, handletextpad=0)

    points = np.array(motions(stars, fit.rows))
    mixture.scatter(*points, 3, GREY)
    for label, weights, colour in (("Cluster", fit.probability, BLUE), ("Field", 1 - fit.probability, ORANGE)):
        variances, directions = np.linalg.eigh(np.cov(points, aweights=weights))
        angle_deg = np.degrees(np.arctan2(*directions[::-1, 0]))
        centre, style = np.average(points, axis=1, weights=weights), {"fill": False, "color": colour, "linewidth": 2}
        mixture.add_patch(Ellipse(centre, *4 * np.sqrt(variances), angle=angle_deg, label=f"{label}, 2σ", **style))
    frame_motions(mixture, *(box.low + box.high)[:2] / 2, 0.7 * box.widths[0])
    mixture.legend(loc="lower center", ncols=2)

    kinds = {Tier.FIELD: ("Field", GREY), Tier.MODERATE: ("Moderate", ORANGE), Tier.HIGH: ("Member", BLUE)}
    for tier, (label, colour) in kinds.items():
        rows = np.flatnonzero(result.tier == tier)
        tiers.scatter(stars["parallax"][rows], result.probability[rows], 8, colour, label=label)
    secure = stars["parallax"][result.probability >= result.levels.secure]
    tiers.axvspan(secure.min(), secure.max(), color=BLUE, alpha=0.08, zorder=0)
    for level in (result.levels.member, result.levels.moderate):
        tiers.axhline(level, color="black", linestyle="--", linewidth=0.8)
    tiers.set(xlabel="Parallax (mas)", ylabel="Probability", xlim=(box.low[2], box.high[2]), ylim=(-0.03, 1.16))
    tiers.legend(loc="upper center", ncols=3, markerscale=2, handletextpad=0, columnspacing=0.6, borderaxespad=0)
    save_figure(figure, "ml-moc")


def hdbscan():
    """One tree cut at two distances, and the group that is kept."""
    clusters = [SimulatedCluster(450, -7, -3, 1.2), SimulatedCluster(300, 1.5, -8, 1.0, offset_east_deg=0.4)]
    pipeline, settings = Pipeline(simulate_field(clusters, n_field_stars=5000)), Settings(method="hdbscan")
    result, stars = pipeline.run(settings), pipeline.stars
    points = pipeline.method(Hdbscan).points(pipeline.task(settings))
    tree = build_tree(points.features, result.chosen["min_samples"])
    figure, panels = three_panels("Long links: one group", "Short links: two groups", "Strength in the chosen group")
    for panel in panels:
        panel.scatter(*motions(stars, points.rows), 3, GREY)
        frame_motions(panel, -3, -4.5, 8)
    for panel, distance in zip(panels, (0.4, 0.13), strict=False):
        labels = fcluster(tree, distance, "distance")
        sizes = np.bincount(labels)
        for label, colour in zip(np.argsort(-sizes)[: (sizes >= 100).sum()], (BLUE, ORANGE), strict=False):
            rows = points.rows[labels == label]
            panel.scatter(*motions(stars, rows), 4, colour, label=f"{len(rows):,} stars")
        panel.legend(loc="upper right", markerscale=3, handletextpad=0)
    rows = result.fit.target_group.rows
    rows = rows[np.argsort(result.probability[rows])]
    dots = panels[2].scatter(*motions(stars, rows), 9, result.probability[rows], vmin=0, vmax=1)
    frame_motions(panels[2], *result.means.mean[:2], 2)
    figure.colorbar(dots, label="Strength", shrink=0.8)
    save_figure(figure, "hdbscan")


def overview():
    """The figure that ``--figures`` writes for the demo."""
    save(figure_files(find_members(simulate_field()), "png")["overview"], FOLDER / "overview.png", 1000)


def dashboard():
    """The demo as it opens, with a lasso around its blue stragglers, and with its age and parameters."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MLMOC_CACHE"] = cache  # so that no cached catalogue shows
        with served() as (url, _), chromium() as browser:
            tab = Dashboard(browser, url)
            tab.page.wait_for_timeout(2000)  # for the isochrone
            tab.page.screenshot(path=SCREENSHOT)
            tab.drag("cmd", [(0.26, 9.7), (0.54, 9.7), (0.54, 12.7), (0.26, 12.7), (0.26, 9.7)])
            tab.page.mouse.move(0, 0)
            tab.page.screenshot(path=FOLDER / "lasso.png")
            tab.click(".deselect")
            tab.open_page("Age & orbit")
            tab.page.wait_for_timeout(3000)
            tab.page.screenshot(path=FOLDER / "age.png")
            tab.type("max_g_mag", 18)
            tab.open_page("Cluster")
            tab.page.wait_for_timeout(6000)
            tab.page.screenshot(path=FOLDER / "parameters.png")


def region_map():
    """The map of the simulated region, with its first cluster marked."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        subprocess.run([MLMOC, "search", "demo", "--out", folder], check=True)
        with served(folder) as (url, _):
            tab = Dashboard(browser, url)
            tab.wait_for_image("star density")
            tab.press("n", "1", "n")
            save(tab.page.screenshot(), FOLDER / "map.png")


def tails():
    """The page on the tails of their demo, with a lasso around the far part of the leading one."""
    with served("demo-tails", "--tails") as (url, _), chromium() as browser:
        tab = Dashboard(browser, url, height=960)
        tab.open_page("Tails")
        tab.page.wait_for_timeout(3000)
        tab.drag("tails_above", [(-100, 100), (100, 100), (100, 155), (-100, 155), (-100, 100)])
        tab.page.evaluate("document.activeElement.blur()")
        save(tab.page.screenshot(), FOLDER / "tails.png")


def other_data():
    """The demo with its survey joined, periods plotted, and the points coloured by radial velocity."""
    with tempfile.TemporaryDirectory() as folder:
        simulate_survey(simulate_field()).to_csv(survey := Path(folder, "survey.csv"), index=False)
        views = ("--plots", "period vs bp_rp", "--colour-by", "RV", "--table-columns", "RV; FeH; period")
        with served("demo", "--join", survey, "--use-velocities", *views) as (url, _), chromium() as browser:
            tab = Dashboard(browser, url)
            tab.page.wait_for_timeout(3000)
            save(tab.page.screenshot(), FOLDER / "other-data.png")


MAKERS = (verdict, error_aware, ml_moc, hdbscan, overview, dashboard, region_map, tails, other_data)
PICTURES = {make.__name__: make for make in MAKERS}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in sys.argv[1:] or PICTURES:
        with matplotlib.rc_context({} if name == "overview" else STYLE):
            PICTURES[name]()
