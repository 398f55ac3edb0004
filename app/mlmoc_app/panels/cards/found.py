"""The clusters, or HDBSCAN's groups, that the field holds."""

from functools import partial
from typing import Any

from markupsafe import Markup

from mlmoc_app.panels.activity import TaskBar
from mlmoc_app.panels.cards.card import MeasuredCard
from mlmoc_app.state.lanes import CATALOGUE
from mlmoc_app.views.theme import group_colour
from mlmoc_app.widgets.markup import hint, joined, sign, table, tag
from mlmoc_app.widgets.stock import Text, file_button, frame, row, show, stack
from mlmoc_core import Found, Study
from mlmoc_core.analysis.validation.groups import noise_share
from mlmoc_core.export.extras import all_clusters_export

_MOST_LISTED = 40
_QUANTITIES = ("pmra (mas/yr)", "pmdec (mas/yr)", "Parallax (mas)")
_ON_MATCHES = 'One that agrees only roughly is "near" an entry, and one with no match is a candidate.'


class FoundInField(MeasuredCard):
    key, title = "found", "Clusters and groups in this field"

    def parts(self) -> list[Any]:
        self._found: list[Found] = []
        self._entries: list[Any] = []
        self.entries, self._rest = stack(styles={"gap": "8px", "max-height": "440px", "overflow-y": "auto"}), Text()
        self.fetch = self.button("Name them from VizieR", "fetch", self.tools.references.fetch_catalogue)
        buttons = row(
            self.fetch, file_button("Catalogue file…", CATALOGUE), self.button("Members of all", "export", self._export)
        )
        return [buttons, self.entries, self._rest, TaskBar(self.state, CATALOGUE)]

    def measure(self, study: Study) -> tuple[Study, list[Found]]:
        return study, study.found

    def present(self, found: tuple[Study, list[Found]]) -> None:
        study, everything = found
        result = study.result
        self._found = everything[:_MOST_LISTED]
        if len(self._found) != len(self.entries):
            self.entries.objects = self._entries = [self._new_entry(rank) for rank in range(len(self._found))]
        for rank, each in enumerate(self._found):
            text, choose = self._entries[rank].objects
            colour = group_colour(rank, self.state.dark) if result.method_class.makes_groups else ""
            text.write(_described(each, colour))
            show(choose, disabled=each.chosen, label="Chosen" if each.chosen else "Choose")
        remarks = [] if everything else ["None was found."]
        if n_more := len(everything) - len(self._found):
            remarks.append(f"{n_more} smaller groups are in the summary.")
        if (noise := noise_share(result)) is not None:
            remarks.append(f"Noise: {noise:.0%} of the stars.")
        self._rest.write(hint(*remarks, _on_names(study)))
        show(self.fetch, disabled=self.state.catalogue is not None)

    def _new_entry(self, rank: int) -> Any:
        choose = self.button("", "choose", partial(self._choose, rank), "small")
        return frame(Text(), choose, name="entry", look="entry", sizing_mode="stretch_width")

    def _choose(self, rank: int) -> None:
        self.state.use(self._found[rank].choose(self.state.settings))

    def _export(self) -> None:
        pipeline = self.state.field.pipeline
        self.state.make_download("clusters.csv", lambda study: all_clusters_export(pipeline, study).to_bytes("csv"))


def _on_names(study: Study) -> str:
    """Say which catalogues the names come from, or which could be loaded."""
    if study.catalogue is None:
        return "To name them, load Hunt & Reffert's catalogue, the Unified Cluster Catalogue or the globular clusters."
    return f"Names and types are from {' and '.join(each.phrase for each in study.catalogue.credits)}. {_ON_MATCHES}"


def _described(found: Found, colour: str) -> Markup:
    """Describe a cluster or a group, with its entry in the catalogue. Only a group has a colour."""
    name = f"{found.label}: {found.identity}" if found.identity else str(found.label)
    facts = [f"{found.n_stars:,} stars"] if found.n_stars else []
    facts += [f"about {found.distance_pc:.0f} pc"] if found.distance_pc else []
    facts.append("not tested" if found.sigma is None else f"{found.sigma:.1f}σ")
    remarks: list[object] = [", ".join(facts) + "."]
    if colour and not found.validated:
        remarks.append(tag("span", "Diffuse, and not validated.", kind="warn"))
    columns = {"Median": [f"{x:.3f}" for x in found.median], "Spread": [f"{x:.3f}" for x in found.dispersion]}
    if match := found.match:
        remarks.append(f"The centre in {match.published.named_by.phrase} is {match.separation_deg:.3f}° away.")
        remarks.append(tag("b", f"Type: {match.published.kind or 'not given'}."))
        columns["Published"] = [f"{x:.3f}" for x in match.published.mean]
        columns["Residual"] = [f"{x:+.3f}" for x in match.residual]
    heading = tag("h3", sign("●", colour, f"Group {name}") if colour else f"Cluster {name}")
    values = table(zip(_QUANTITIES, *columns.values(), strict=True), ["", *columns])
    return tag("div", joined([heading, hint(*remarks), values]), kind="group chosen" if found.chosen else "group")
