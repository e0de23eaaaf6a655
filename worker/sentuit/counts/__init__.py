"""Counts in Redis: how they are keyed, added to and read."""
