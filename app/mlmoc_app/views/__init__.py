"""The plots: lasting Bokeh figures whose data are replaced."""
