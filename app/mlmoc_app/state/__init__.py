"""One tab's state, and what changes it."""
