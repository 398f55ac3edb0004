"""What only the browser can do: its history, its store of files, and transfers over HTTP."""

import param
from panel.custom import JSComponent

from mlmoc_assets import script


class Browser(JSComponent):
    """It draws nothing. Its parameters are what the server wants, and `Tab.heard` lists its messages."""

    upload_url = param.String()
    max_upload_bytes = param.Integer()
    user = param.String(doc="Each has a store of their own.")
    dark = param.Boolean(None, allow_None=True)
    is_ready = param.Boolean(False, doc="Whether the page shows what its address names, or has given that up.")
    address = param.Dict(doc="The link and the visit, with the number of arrivals that it follows. `Tab` makes it.")
    wanted = param.Dict(doc="The key of a kept upload to send again, with the number of the arrival that needs it.")
    abandoned = param.List(doc="The tickets of uploads to break off.")
    downloads = param.List(doc="The name and the URL of the last few files. Each is fetched once.")
    work_to_save = param.List(doc="Likewise the visit and the URL of what is to be stored.")

    cards_behind = param.List(item_type=str, doc="The keys of the cards to fade, and to mark as updating.")
    is_on_map = param.Boolean(False, doc="Whether the map covers the rest of the page.")
    keys = param.List(item_type=str, doc="Those that the server is told of, unless the user is typing.")

    _esm = script("components/browser")
