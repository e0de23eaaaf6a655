"""Users' files in, messages out."""
