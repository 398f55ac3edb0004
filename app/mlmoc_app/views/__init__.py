"""The four linked views, as Bokeh models that last as long as the page."""
