"""The one error type that reaches users as a line of text instead of a traceback."""


class SentuitError(Exception):
    """A fault that the user can mend. The message is one line, and says how."""
