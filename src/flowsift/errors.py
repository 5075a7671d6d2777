"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to flowsift cannot be used. The message names the place and the remedy."""
