"""The export tab."""

import io
import zipfile
from functools import partial
from typing import Any

from mlmoc_app.panels.card import Card
from mlmoc_core import MlmocError, Result, Study, send_members, stored_in
from mlmoc_core.export.members import members_export
from mlmoc_core.export.mrt import mrt_bytes
from mlmoc_core.export.parameters import latex_table
from mlmoc_core.export.report import report_bytes
from mlmoc_core.export.saving import analysis_bytes, stored_export
from mlmoc_core.export.summary import summary_bytes
from mlmoc_core.io.format_names import FORMATS


class Tables(Card):
    name, tab, title, starts_open = "tables", "export", "Tables", True
    _format = "csv"
    _sent_to: tuple[str, ...] = ()

    def values(self, result: Result) -> dict[str, Any]:
        return {"formats": FORMATS, "chosen": self._format, "sent_to": self._sent_to}

    def on_format(self, value: str) -> None:
        self._format = value if value in FORMATS else self._format

    def on_members(self) -> None:
        file_format = self._format
        self.session.download(f"members.{file_format}", lambda study: members_export(study).to_bytes(file_format))

    def on_all_stars(self) -> None:
        file_format = self._format
        self.session.download(f"all.{file_format}", lambda study: members_export(study, True).to_bytes(file_format))

    def on_summary(self) -> None:
        self.session.download("summary.json", summary_bytes)

    def on_samp(self) -> None:
        if self.session.site.shared:
            raise MlmocError("SAMP reaches only the server's own desktop, so a shared server does not offer it.")
        if (study := self.session.study) is not None:
            self._sent_to = ()
            self.session.submit(
                "samp", lambda: tuple(send_members(study)), partial(setattr, self, "_sent_to"), "Sending"
            )


class Paper(Card):
    name, tab, title, starts_open = "paper", "export", "For a paper", True

    def on_report(self) -> None:
        comparison = self.session.comparison
        self.session.download("report.html", lambda study: report_bytes(study, comparison))

    def on_figures(self, name: str) -> None:
        file_format = "png" if name == "png" else "pdf"
        self.session.download(f"figures_{file_format}.zip", partial(_zipped_figures, file_format))

    def on_latex(self) -> None:
        self.session.download("parameters.tex", lambda study: latex_table(study).encode())

    def on_mrt(self) -> None:
        self.session.download("members_mrt.txt", mrt_bytes)


class Keep(Card):
    name, tab, title, starts_open = "keep", "export", "Keep your work", True

    def on_analysis(self) -> None:
        comparison = self.session.comparison
        self.session.download("analysis.mlmoc", lambda study: analysis_bytes(study, comparison))

    def on_stored(self) -> None:
        self.session.download("stored_members.csv", lambda study: stored_export(study.result.stars).to_bytes("csv"))

    def on_compare_stored(self) -> None:
        if stored := stored_in(self.session.field.pipeline.stars):
            self.session.field.comparison_with = stored.members

    def on_settings(self) -> None:
        self.session.download("settings.toml", lambda study: study.result.settings.to_toml().encode())


def _zipped_figures(file_format: str, study: Study) -> bytes:
    from mlmoc_core.export.figures import figure_files  # Matplotlib is slow to load

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in figure_files(study, file_format).items():
            archive.writestr(f"{study.file_stem}_{name}.{file_format}", data)
    return file.getvalue()
