"""A batch, whose tasks are the targets that a user has listed."""
