"""Plots as plain data, which the dashboard and the figures for a paper both draw."""
