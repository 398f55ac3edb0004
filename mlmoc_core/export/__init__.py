"""Tables, summaries, figures and the report."""

import lazy_loader

# These are public, and load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["extras", "figures", "mrt", "parameters"])
