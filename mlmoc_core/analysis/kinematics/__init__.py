"""Where a cluster is and how it moves: its distance, velocity, dispersion and orbit."""
