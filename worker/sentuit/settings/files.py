"""How files are read."""

from sentuit.settings.base import Environment


class FileSettings(Environment):
    pass
