"""Find the clusters among some stars, weigh the evidence for each, and choose one. docs/verdict.md has the method."""
