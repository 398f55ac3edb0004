"""Isochrones, extinction and simulated fields."""
