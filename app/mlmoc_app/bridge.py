"""Messages between the page's own HTML and the server."""

from panel.custom import JSComponent

from mlmoc_assets import callback


class Bridge(JSComponent):
    _esm = callback("bridge")

    def tell(self, message: dict[str, object]) -> None:
        self._send_msg(message)
