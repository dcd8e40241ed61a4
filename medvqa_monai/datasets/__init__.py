"""Question-answer data sets, read as their publishers lay them out."""
