"""The command line and the dashboard. `explore` shows its views in a notebook."""

import lazy_loader

# The command line must not wait for Panel to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
