"""Keyboard shortcuts, which Panel has no component for."""

import param
from panel.custom import Child, JSComponent

from mlmoc_assets import script, style


class Keys(JSComponent):
    """Takes the focus for its content, and sends the name of each of ``keys`` that is pressed as a message.

    A turn of the wheel sends "WheelUp" or "WheelDown".
    """

    content = Child()
    keys = param.List(item_type=str)
    size_px = param.List([0, 0], item_type=int, doc="Its width and height, as the browser has laid it out.")
    description = param.String(doc="For a screen reader.")

    _esm = script("components/keys")

    def __init__(self, **options: object) -> None:
        super().__init__(stylesheets=[style("keys")], margin=0, **options)
