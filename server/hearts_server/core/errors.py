"""This module defines the reasons for which a service says no.

`rpc/` and `web/` give each one its status code. A plain `UserError` means a bad argument.
"""

from hearts_arena.errors import UserError

LADDER_DELETED = "the organiser has deleted this ladder"


class Unauthenticated(UserError):
    """The token is missing or unknown."""


class Forbidden(UserError):
    """The caller is known, and may not do this."""


class NotFound(UserError):
    """There is no such ladder, bot or game."""


class GameVoid(NotFound):
    """The game was begun, and has no result."""


class Conflict(UserError):
    """The name is taken."""


class OverLimit(UserError):
    """A stated limit has been reached."""


class TooLarge(OverLimit):
    """What was sent is larger than a stated limit."""


class Replaced(UserError):
    """The same instance has opened a newer stream."""


class Unavailable(UserError):
    """The platform cannot do this now, and trying again may work."""


class NotPossible(UserError):
    """The request is sound, and things would have to change before it could be met."""


class StoreUnavailable(Unavailable):
    """Redis is away or full. The message names it, and so is for the organiser alone. Others are told `in_public`."""

    in_public = "the server cannot reach its data just now"


class DiskFull(StoreUnavailable):
    """Redis has no room on its disk."""

    in_public = "the server's disk is full, so it can store nothing just now"


class UpgradeNeeded(NotPossible, Unavailable):
    """A node is too old for the data. A person is told so, and background work tries again until it is upgraded."""
