"""Panel's own widgets in the page's style, and the little that it lacks."""
