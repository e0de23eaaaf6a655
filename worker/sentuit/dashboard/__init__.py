"""The live page. Needs the `dashboard` extra."""
