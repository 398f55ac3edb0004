"""Plumbing that knows nothing of astronomy: errors, files, progress, processes, declarations and statistics."""
