"""Reproduces the paper's experiments."""
