"""The names of the lanes in which tasks run. An upload names its lane too, to say what the file is for."""

OPEN, COMPARE, CATALOGUE, ISOCHRONE, SEARCH = "open", "compare", "catalogue", "isochrone", "search"
# These serve any field, so opening another does not stop them.
OUTLAST_A_FIELD = frozenset({CATALOGUE, ISOCHRONE, SEARCH})
