"""This module keeps the saved logins.

A token cannot be shown twice, so a new login never replaces an older one.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from hearts_arena.client.endpoint import Endpoint
from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.system.files import write_private

_FORMAT = 1
_KEYS = ("server", "owner", "token", "ladder", "ca", "role")
_ASSISTANT = "assistant"


def path() -> Path:
    from platformdirs import user_config_path

    return Path(os.environ.get("HEARTS_CONFIG") or user_config_path("hearts-arena", appauthor=False), "logins.json")


def find(server: Endpoint | None, *, of_assistant: bool = False) -> Endpoint | None:
    """This function returns the newest login, or the newest for `server`.

    A token is only ever sent to the machine that gave it.
    """
    saved = [_endpoint(each) for each in reversed(_read()) if not of_assistant or each["role"] == _ASSISTANT]
    if server is not None:
        same = [each for each in saved if each.server == server.server]
        saved = same or [each for each in saved if each.is_local and server.is_local]
    return saved[0] if saved else None


def owners() -> list[str]:
    """This function lists the owners that have a login, newest first."""
    return list(dict.fromkeys(each["owner"] for each in reversed(_read())))


def of_owner(name: str) -> list[Endpoint]:
    """This function lists one owner's logins, newest first."""
    return [_endpoint(each) for each in reversed(_read()) if folded(each["owner"]) == folded(name)]


def ladder_of(endpoint: Endpoint) -> str:
    """This function returns the ladder that came with this token's newest login, if any did."""
    with suppress(UserError):
        return next((each["ladder"] for each in reversed(_read()) if each["token"] == endpoint.token), "")
    return ""


def save(endpoint: Endpoint, owner: str, ladder: str = "", *, is_assistant: bool = False) -> Path:
    login = {"server": endpoint.server, "owner": owner, "token": endpoint.token, "ladder": ladder}
    login |= {"ca": (endpoint.ca or b"").decode(), "role": _ASSISTANT if is_assistant else ""}
    text = json.dumps({"format": _FORMAT, "logins": [*(each for each in _read() if each != login), login]}, indent=2)
    try:
        path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path(), text)
    except OSError as error:
        raise UserError(f"cannot save the login in {path()}: {error.strerror}") from None
    return path()


def _endpoint(login: dict[str, str]) -> Endpoint:
    return Endpoint(login["server"], login["token"], login["ca"].encode() or None)


def _read() -> list[dict[str, str]]:
    try:
        data = json.loads(path().read_bytes())
        if data["format"] != _FORMAT:
            raise UserError(f"the logins in {path()} were saved by a newer Hearts Arena: upgrade this one")
        return [{key: str({"ladder": "", "role": "", **each}[key]) for key in _KEYS} for each in data["logins"]]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"cannot read the saved logins in {path()} ({error}): mend or remove that file") from None
