"""Readers and writers of tables. Only `remote` uses the network."""
