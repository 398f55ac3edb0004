"""Drawing with Matplotlib, for the figures of a paper."""
