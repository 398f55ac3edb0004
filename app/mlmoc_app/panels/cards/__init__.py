"""The cards that fill the pages beside the four views."""
