"""Checks of a member list: its purity, and the published cluster that it matches."""
