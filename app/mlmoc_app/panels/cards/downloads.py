"""The cards of the page of exports."""

import datetime
import io
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from mlmoc_app.panels.cards.card import Card
from mlmoc_app.state.state import State
from mlmoc_app.widgets.markup import hint, tag
from mlmoc_app.widgets.stock import Text, row, show, widget
from mlmoc_core import Study, send_members
from mlmoc_core.export.members import members_export
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.observing import NEIGHBOUR_ARCSEC, NEIGHBOUR_MAG, target_list
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.report import report_bytes
from mlmoc_core.export.saving import analysis_bytes, stored_export
from mlmoc_core.export.summary import summary_bytes
from mlmoc_core.io.formats.names import FORMATS


def download_table(state: State, all_stars: bool = False) -> None:
    file_format = state.table_format
    name = f"{'all' if all_stars else 'members'}.{file_format}"
    state.make_download(name, lambda study: members_export(study, all_stars).to_bytes(file_format))


class ExportCard(Card):
    def download(self, label: str, name: str, suffix: str, make: Callable[[Study], bytes]) -> Any:
        """A button for one file."""
        return self.button(label, name, partial(self.state.make_download, suffix, make))


class Tables(ExportCard):
    key, title = "tables", "Tables"

    def parts(self) -> list[Any]:
        formats = {label: name for name, label in FORMATS.items()}
        choice = widget(pn.widgets.Select, "format", "unlabelled", label="Format", options=formats, width=100)
        self.on_input(choice, partial(setattr, self.state, "table_format"))
        self._sent = Text()
        about = "Every input column, with probability, member and tier. All but CSV carry units, settings and version."
        # SAMP reaches only the server's own desktop.
        samp = [] if self.state.site.shared else [self.button("Send to TOPCAT or Aladin", "samp", self._send)]
        return [
            row(
                choice,
                self.button("Members", "members", partial(download_table, self.state)),
                self.button("All stars", "all-stars", partial(download_table, self.state, all_stars=True)),
            ),
            Text(hint(about)),
            row(self.download("Summary (JSON)", "summary", "summary.json", summary_bytes), *samp),
            self._sent,
        ]

    def _send(self) -> None:
        study_to_come = self.state.study_to_come()
        self._sent.write("")
        self.state.submit(
            "samp",
            lambda: ", ".join(send_members(study_to_come())),
            lambda programs: self._sent.write(hint(f"Sent to {programs}.")),
            "Sending",
        )


class PaperDownloads(ExportCard):
    key, title = "paper", "For a paper"

    def parts(self) -> list[Any]:
        figures = [
            self.download(
                f"Figures ({kind.upper()})", f"figures-{kind}", f"figures_{kind}.zip", partial(_figures, kind)
            )
            for kind in ("pdf", "png")
        ]
        buttons = row(
            self.button("Report (HTML)", "report", self._report),
            *figures,
            self.download("Parameters (LaTeX)", "latex", "parameters.tex", lambda study: latex_table(study).encode()),
            self.download("Members for CDS", "mrt", "members_mrt.txt", mrt_bytes),
        )
        return [
            buttons,
            Text(hint("The report has the figures, the parameters, a methods paragraph and what to cite.")),
        ]

    def _report(self) -> None:
        self.state.make_download("report.html", partial(report_bytes, comparison=self.state.comparison))


class Keep(ExportCard):
    key, title = "keep", "Keep your work"

    def parts(self) -> list[Any]:
        self._stored = Text()
        self._of_stored = row(
            self.download("The stored list (CSV)", "stored", "stored_members.csv", _stored_members),
            self.button("Show the difference", "compare-stored", self.tools.references.compare_with_stored),
        )
        about = hint(
            "An analysis holds the stars, settings, hand edits and member list, with the isochrones, catalogue and"
            " comparison in use. Drop either file here, or give it to",
            tag("code", "mlmoc run") + ".",
            "This page's address also reproduces the view.",
        )
        buttons = row(
            self.button("Save the analysis", "analysis", self._analysis),
            self.download(
                "Settings (TOML)", "settings", "settings.toml", lambda s: s.result.settings.to_toml().encode()
            ),
        )
        return [buttons, Text(about), self._stored, self._of_stored]

    def refresh(self, study: Study) -> None:
        saved = study.result.stars.saved
        self._stored.write(tag("p", saved.describe(study.result.member_rows), id="stored") if saved else "")
        show(self._of_stored, visible=bool(saved and saved.member_rows is not None))

    def _analysis(self) -> None:
        self.state.make_download("analysis.mlmoc", partial(analysis_bytes, comparison=self.state.comparison))


class Targets(ExportCard):
    key, title = "targets", "To observe"

    def parts(self) -> list[Any]:
        today = datetime.date.today().isoformat()
        self.date = widget(pn.widgets.TextInput, "targets-date", "inline", label="Positions on", value=today, width=230)
        about = (
            f"The selected stars, or else the members. A star is flagged if another within {NEIGHBOUR_ARCSEC:g}″ is"
            f" less than {NEIGHBOUR_MAG:g} mag fainter. The format is that of the tables."
        )
        return [row(self.date, self.button("List of targets", "targets", self._targets)), Text(hint(about))]

    def _targets(self) -> None:
        state, date, file_format = self.state, self.date.value, self.state.table_format
        rows = state.selected if len(state.selected) else None
        state.make_download(f"targets.{file_format}", lambda s: target_list(s, rows, date).to_bytes(file_format))


def _stored_members(study: Study) -> bytes:
    return stored_export(study.result.stars).to_bytes("csv")


def _figures(file_format: str, study: Study) -> bytes:
    from mlmoc_core.export.figures import figure_files  # Matplotlib is slow to load

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in figure_files(study, file_format).items():
            archive.writestr(f"{study.file_stem}_{name}.{file_format}", data)
    return file.getvalue()
