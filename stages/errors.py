"""The error that users can act on."""


class InputError(ValueError):
    """Bad input or a missing resource. The message is one line: the cause, and what to do."""
