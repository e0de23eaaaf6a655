"""Trains the variant detector."""
