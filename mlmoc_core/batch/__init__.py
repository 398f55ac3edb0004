"""Many targets at once: what to do, the folder that it goes to, and running it on Dask."""
