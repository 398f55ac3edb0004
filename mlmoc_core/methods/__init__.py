"""Membership methods: the interface in `method`, and a folder for each. docs/extending.md shows how to add one."""
