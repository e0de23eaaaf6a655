"""Where the fields of a message are, and which of them a result keeps."""

from sentuit.settings.base import Environment


class ReadingSettings(Environment):
    pass
