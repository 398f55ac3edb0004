"""Stop a notebook's browser from sending back what Python has just sent it."""

from panel.custom import JSComponent

from mlmoc_assets import script


class NoEcho(JSComponent):
    """It shows nothing, and acts on the whole document that it is in.

    An echo that comes late looks like the user's input. In a drag, it would put the slider back to an earlier value.
    """

    _esm = script("components/no_echo")

    def __init__(self) -> None:
        super().__init__(margin=0, styles={"position": "absolute"})
