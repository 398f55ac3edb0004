"""Cards about the cluster: notes, parameters, what else is in the field, and the isochrone."""

from typing import Any

from mlmoc_app.panels.card import Card, MeasuredCard
from mlmoc_app.panels.controls import SettingsPart, controls
from mlmoc_app.state.opener import Upload
from mlmoc_app.views.theme import group_colour
from mlmoc_core import Result, Study, found_in, hunt_reffert
from mlmoc_core.analysis.groups import noise_share
from mlmoc_core.export.extras import all_clusters_export
from mlmoc_core.export.parameters import parameter_rows
from mlmoc_core.io.catalogue import Catalogue, catalogue_from_bytes
from mlmoc_core.models.isochrones import Isochrones, isochrones_from_bytes, remember_isochrones

_MOST_LISTED = 40


class Notes(Card):
    name, tab, title, starts_open = "notes", "cluster", "Notes", True

    def on_use_lookalikes(self) -> None:
        self.session.use_lookalikes()


class Parameters(MeasuredCard, SettingsPart):
    name, tab, title, starts_open = "parameters", "cluster", "Parameters", True

    def measure(self, study: Study) -> object:
        return parameter_rows(study)

    def values(self, result: Result) -> dict[str, Any]:
        release = controls(self.session, ["gaia_release"], {"gaia_release": result.release_name}, {})
        return {"found": self.found, "controls": [] if result.stars.simulated else release}


class Found(MeasuredCard):
    name, tab, title = "found", "cluster", "Clusters and groups in this field"

    def measure(self, study: Study) -> object:
        return found_in(study.result, study.catalogue)

    def values(self, result: Result) -> dict[str, Any]:
        colours = [group_colour(rank, self.session.dark) for rank in range(_MOST_LISTED)]
        listed = list(zip(self.found, colours, strict=False))
        return {"listed": listed, "n_more": len(self.found) - len(listed), "noise": noise_share(result)}

    def on_choose(self, name: str) -> None:
        chosen = next(found for found in self.found if found.label == int(name))
        self.session.use(chosen.choose(self.session.settings))

    def on_fetch(self) -> None:
        self.session.start(
            "catalogue", "Asking VizieR", lambda watch: hunt_reffert(watch=watch), self._use, may_download=True
        )

    def received(self, upload: Upload) -> None:
        self.session.start("catalogue", "Reading", lambda _: catalogue_from_bytes(upload.data, upload.name), self._use)

    def _use(self, catalogue: Catalogue) -> None:
        self.session.set_references(self.session.isochrones, catalogue)

    def on_export(self) -> None:
        pipeline = self.session.field.pipeline
        self.session.download(
            "clusters.csv", lambda study: all_clusters_export(pipeline, study.result, study.catalogue).to_bytes("csv")
        )


class Isochrone(Card, SettingsPart):
    name, tab, title = "isochrone", "cluster", "Colour–magnitude and isochrone"

    def values(self, result: Result) -> dict[str, Any]:
        session, names = self.session, ["colour", "absolute_magnitude"]
        overlay, grid, used, sliders = session.overlay, session.isochrones, {}, {}
        if overlay and grid and (target := result.location.target):
            distance_pc = 1000 / max(target.mean[2], 0.05)
            used = {
                "log_age": overlay.track.log_age,
                "metallicity": overlay.track.metallicity,
                "extinction_av_mag": overlay.extinction_av_mag,
                "isochrone_distance_pc": round(overlay.distance_pc),
            }
            ranges: list[Any] = [
                grid.log_ages[[0, -1]],
                grid.metallicities[[0, -1]],
                (0, 5),
                (round(distance_pc / 2), round(1.5 * distance_pc)),
            ]
            sliders = {name: (low, high) for name, (low, high) in zip(used, ranges, strict=True)}
        return {"controls": controls(session, names, {}, {}), "sliders": controls(session, list(used), used, sliders)}

    def received(self, upload: Upload) -> None:
        shared = self.session.site.shared

        def read(_: object) -> Isochrones:
            isochrones = isochrones_from_bytes(upload.data, upload.name)
            if not shared:
                remember_isochrones(upload.data, upload.name)
            return isochrones

        self.session.start(self.name, f"Reading {upload.name}", read, self._use)

    def on_forget(self) -> None:
        if not self.session.site.shared:
            remember_isochrones(None)
        self._use(None)

    def _use(self, isochrones: Isochrones | None) -> None:
        if not self.session.site.shared:
            self.session.site.isochrones = isochrones
        self.session.set_references(isochrones, self.session.catalogue)
