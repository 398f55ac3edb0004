"""Find the rows of another table among a field's stars, and give the stars its columns. Start at `joining.py`."""
