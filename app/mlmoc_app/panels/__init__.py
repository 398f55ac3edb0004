"""The rest of the page, from Panel's widgets. Each panel watches the state and calls it."""
