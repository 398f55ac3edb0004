"""The star table, and what is known of Gaia: its releases, errors and constants."""
