"""Questions about the counts, and their answers."""
