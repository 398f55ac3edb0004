"""Messages between the page's own HTML and the server."""

from panel.custom import JSComponent
from panel.models.esm import ESMEvent

from mlmoc_assets import callback


class Bridge(JSComponent):
    _esm = callback("bridge")

    def tell(self, message: dict[str, object]) -> None:
        """Through Bokeh's own queue, so that it stays in order with the changes to the plots."""
        # A template lists the one model under two roots.
        (model,) = {model for model, _ in self._models.values()}
        model.document.callbacks.send_event(ESMEvent(model=model, data=message))
