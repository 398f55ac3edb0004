"""Geometry on the sphere, a field's footprint, and motion through space."""
