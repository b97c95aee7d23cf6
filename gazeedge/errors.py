"""The error that commands print as a plain message."""


class UserError(Exception):
    """Something the user can mend. The message names the file or setting, the cause and, if known, the remedy."""
