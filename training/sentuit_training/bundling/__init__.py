"""A trained network in, a bundle with its model card out."""
