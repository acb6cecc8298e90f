"""This module makes every response of the site: templates and their filters, JSON, and security headers."""

import gzip
import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.records import GameRecord, record_to_json
from hearts_arena.text import count, printable, sentence
from hearts_server.core.wording import capitalised, clock_in_words, moment_in, rules_in_words

_MINUS = "\N{MINUS SIGN}"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # No path or query is ever sent. With no-referrer, a form would not say its Origin either.
    "Referrer-Policy": "strict-origin",
    "Cache-Control": "private, no-cache",
    "Vary": "Accept-Encoding",
}
PRIVATE_HEADERS = HEADERS | {"Cache-Control": "no-store"}
ARCHIVE = "application/zip"
_WORTH_COMPRESSING = 1000


def number(value: float, places: int = 0) -> str:
    return f"{value:,.{places}f}".replace("-", _MINUS)


def elo(value: float) -> str:
    return f"{value:.0f}".replace("-", _MINUS)


def signed(value: float) -> str:
    return f"{value:+z.1f}".replace("-", _MINUS)


def percent(share: float) -> str:
    return f"{share:.0%}"


def ordinal(place: int) -> str:
    return f"{place}{'th' if place % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(place % 10, 'th')}"


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def moment(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def rules(chosen: Mapping[str, Any]) -> str:
    return rules_in_words(chosen).replace("-", _MINUS)


def clock(chosen: Mapping[str, float] | None) -> str:
    return clock_in_words(**chosen) if chosen else "None"


def is_past(seconds: float) -> bool:
    return seconds <= time.time()


def deadline(chosen: Mapping[str, Any]) -> str:
    return moment_in(chosen["at"], chosen["zone"]) + (", which has passed" if is_past(chosen["at"]) else "")


def prose(message: str) -> Markup:
    """This function writes one of the server's messages as a sentence, with its `commands` set as code."""
    text = sentence(printable(capitalised(message), keep="\n"))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def lines(text: str) -> str:
    return printable(text, keep="\n\t")


_FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each
    for each in (
        number,
        elo,
        signed,
        percent,
        count,
        ordinal,
        duration,
        moment,
        rules,
        clock,
        deadline,
        printable,
        prose,
        lines,
    )
}


@dataclass(frozen=True)
class Body:
    """A body is compressed and hashed once, however many it is sent to. With a `filename` it is a download.

    No browser stores one that `is_private`.
    """

    content: bytes
    media_type: str
    filename: str = ""
    status: int = 200
    is_private: bool = False

    def private(self, status: int = 200) -> "Body":
        return replace(self, status=status, is_private=True)

    @cached_property
    def _tag(self) -> str:
        return f'W/"{sha256(self.content).hexdigest()[:24]}"'

    @cached_property
    def _compressed(self) -> bytes:
        return gzip.compress(self.content, compresslevel=3)

    def response(self, request: Request) -> Response:
        headers, status = dict(PRIVATE_HEADERS) if self.is_private else {**HEADERS, "ETag": self._tag}, self.status
        if status == 200 and not self.is_private and request.headers.get("if-none-match") == self._tag:
            return Response(status_code=304, headers=headers)
        if self.filename:
            headers |= as_download(self.filename)
        if (
            len(self.content) > _WORTH_COMPRESSING
            and self.media_type != ARCHIVE
            and "gzip" in request.headers.get("accept-encoding", "")
        ):
            return Response(self._compressed, status, {**headers, "Content-Encoding": "gzip"}, self.media_type)
        return Response(self.content, status, headers, self.media_type)


def as_download(filename: str) -> dict[str, str]:
    if (quoted := quote(filename, safe="+")) == filename:
        return {"Content-Disposition": f'attachment; filename="{filename}"'}
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quoted}"}


def redirect(address: str) -> Response:
    return Response(status_code=303, headers=PRIVATE_HEADERS | {"Location": address})


def page(template: str, **values: Any) -> Body:
    return Body(_templates().get_template(template).render(values).encode(errors="replace"), "text/html")


def as_json(value: object) -> Body:
    """This function writes a dataclass, at any depth, as an object with a key for each field."""
    return Body(json.dumps(value, separators=(",", ":"), default=vars).encode(), "application/json")


def record_name(record: GameRecord) -> str:
    return f"{record.id if re.fullmatch('[0-9A-Za-z]{1,64}', record.id) else 'game'}.jsonl"


def record_file(record: GameRecord) -> Body:
    return Body(f"{record_to_json(record)}\n".encode(), "application/jsonl", record_name(record))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(_FILTERS)
    templates.tests["past"] = is_past
    return templates
