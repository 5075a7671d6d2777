"""The error and the warning that users are meant to see."""


class InputError(ValueError):
    """Something given to flowsift cannot be used. The message names the place and the remedy."""


class InputWarning(UserWarning):
    """The input was used, but not all of it, or not quite as it stands. The message says how."""
