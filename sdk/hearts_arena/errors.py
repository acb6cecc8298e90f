"""The error that is the user's to mend."""


class UserError(Exception):
    """Something that a user can put right. The message says what happened and what to do, and needs no traceback."""
