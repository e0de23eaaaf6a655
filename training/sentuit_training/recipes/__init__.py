"""The steps that make each kind of model."""
