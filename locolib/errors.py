"""The one exception that blames the input and not the program."""


class InputError(ValueError):
    """A file, name or number that locolib cannot use. The message is one sentence for the user."""
