"""Tweets in: files and envelopes become posts, or rejects with a reason."""
