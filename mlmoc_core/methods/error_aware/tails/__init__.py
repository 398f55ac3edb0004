"""The members beyond a cluster's own radius, judged in space. docs/tails.md has the equations."""
