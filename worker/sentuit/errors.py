"""The errors that reach users as a line of text instead of a traceback."""


class SentuitError(Exception):
    """A fault that the user can mend. The message is one line, and says how."""


class Unavailable(SentuitError):
    """A fault that may pass by itself. The worker waits and tries again; other commands stop."""
