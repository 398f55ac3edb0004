"""Make a notebook's link to its browser as safe as a server's."""

import param
from panel.custom import JSComponent

from mlmoc_assets import script


class Handshake(JSComponent):
    """It shows nothing, and stops the browser from sending back what Python has just sent it.

    Such an echo looks like the user's input if it comes late. In a drag, it would put the slider back.
    """

    is_done = param.Boolean(False, doc="Set by the browser. Until then, a notebook may lose or reorder changes.")

    _esm = script("components/handshake")

    def __init__(self) -> None:
        super().__init__(margin=0, styles={"position": "absolute"})
