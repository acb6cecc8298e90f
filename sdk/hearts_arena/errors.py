"""This module defines the two ways in which the code speaks to a user: an error and a remark."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A `UserError` is something that the user can put right.

    Its message says what happened and what to do, and it is shown with no traceback.
    """


class Remark(UserWarning):
    """A remark tells the user of a guess or an oddity that stops nothing. The `hearts` command shows it as a note."""


@contextmanager
def as_value_errors() -> Iterator[None]:
    """This context manager is for public functions, whose callers cannot name `UserError`."""
    try:
        yield
    except UserError as error:
        raise ValueError(str(error)) from None


def install_command(extra: str) -> str:
    """This function returns the command that adds an extra. pip finds the project installed, and fetches the rest."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{python} -m pip install "hearts-arena[{extra}]"'
