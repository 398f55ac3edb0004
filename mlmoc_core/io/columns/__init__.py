"""Work out which column holds which Gaia quantity, and turn its cells into clean values."""
