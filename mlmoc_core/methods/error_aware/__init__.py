"""A mixture that knows each star's errors. docs/error-aware.md has the equations."""
