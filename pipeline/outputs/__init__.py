"""Files that a run or a replay writes."""
