"""From settings to a result: the stages, thresholds, hand edits and mean values."""
