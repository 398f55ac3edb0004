"""What else than astrometry can count towards a star's probability. Start at `interface.py`."""
