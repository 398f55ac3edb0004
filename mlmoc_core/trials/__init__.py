"""Work that runs a method many times, or takes long, and so is done on request."""
