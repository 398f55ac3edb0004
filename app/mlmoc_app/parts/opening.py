"""Opening another field."""

from mlmoc_app.parts.base import Part
from mlmoc_core.stars import REQUIRED

_OFFERED = (*REQUIRED, "source_id", "phot_g_mean_mag", "bp_rp", "parallax_error", "pmra_error", "pmdec_error")


class Opening(Part):
    name = "opening"

    def html(self) -> str:
        return self.render(unmapped=self.session.unmapped, quantities=_OFFERED, required=REQUIRED)

    def received(self, name: str, data: bytes) -> None:
        self.session.upload(name, data)

    def on_map_columns(self, **columns: str) -> None:
        if upload := self.session.unmapped:
            self.session.upload(upload.name, upload.data, {name: column for name, column in columns.items() if column})

    def on_discard(self) -> None:
        self.session.unmapped, self.session.error = None, ""

    def on_refuse(self, reason: str) -> None:
        """The browser could not send a file."""
        self.session.error = str(reason)
