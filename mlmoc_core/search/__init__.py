"""Find the clusters in a field, weigh the evidence for each, and choose one. docs/verdict.md has the method."""
