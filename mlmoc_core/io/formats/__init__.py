"""Readers and writers of each file format. They know tables, but not what their columns mean."""
