"""Reports, marks and explanations. Pure: the counts come from a source that is passed in."""
