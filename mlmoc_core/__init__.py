"""Find the members of an open cluster in a Gaia field.

>>> result = find_members(read_stars("field.csv"))
>>> write_members(result, "members.csv")

The public names are listed in ``__init__.pyi``. Each loads on first use, so that the command line starts at once.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
