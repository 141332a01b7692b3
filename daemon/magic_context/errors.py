class UserError(Exception):
    """A failure that the caller can act on. Its message names the cause and the remedy, and is shown as it is."""
