"""HDBSCAN on proper motion, parallax and position. docs/hdbscan.md lists the departures from its paper."""
