"""The one error that is the user's to mend. `system.failures` reports it."""


class UserError(Exception):
    """A failure whose message names the file and the cause. It is shown with no traceback."""
