"""mlmoc's own version."""

from importlib.metadata import version

VERSION = __version__ = version("mlmoc")
