"""Failures that the user can act on, and how commands report them."""


class UserError(Exception):
    """A failure whose message names the file and the cause. It is shown with no traceback."""
