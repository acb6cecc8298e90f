"""This module reads what a web request asks for, for the pages and the JSON routes alike."""

import asyncio
from collections.abc import AsyncIterator
from urllib.parse import parse_qsl

from starlette.requests import Request

from hearts_arena.errors import UserError
from hearts_server.core.errors import TooLarge
from hearts_server.core.wording import size_in_words
from hearts_server.services import Caller, token_in

SESSION_COOKIE = "hearts-session"
# A browser takes a cookie with this prefix only from the host itself, and not from a neighbour in its domain.
SECURE_PREFIX = "__Host-"
MAX_FORM_BYTES = 64 << 10
_FORM_SECONDS = 30.0
_MOST_DIGITS = 16  # A time in microseconds has this many.


def caller_of(request: Request) -> Caller:
    caller: Caller = request.scope.get("caller") or Caller(
        token=token_in(request.headers.get("authorization", "")),
        link_key=request.query_params.get("key", "")[:64],
        address=request.client.host if request.client else "",
        forwarded_for=",".join(request.headers.getlist("x-forwarded-for")),
        session=cookie(request, SESSION_COOKIE),
    )
    return caller


def cookie(request: Request, name: str) -> str:
    return request.cookies.get(SECURE_PREFIX + name) or request.cookies.get(name, "")


def ladder_name(request: Request) -> str:
    return request.query_params.get("ladder", "")


def whole_number(request: Request, name: str, default: int) -> int:
    return number_in(request.query_params.get(name, ""), name, default)


def number_in(text: str, name: str, default: int) -> int:
    if not text:
        return default
    if not (text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS and int(text) >= 1):
        raise UserError(f"{name} must be a whole number from 1, and {text[:20]!r} is not")
    return int(text)


def stated_size(request: Request) -> int | None:
    """This function returns the size of the body, if the request gives it. The web server has checked the header."""
    size = request.headers.get("content-length")
    return None if size is None or "transfer-encoding" in request.headers else int(size)


async def chunks_of(request: Request, silence_seconds: float) -> AsyncIterator[bytes]:
    chunks = request.stream()
    while True:
        try:
            async with asyncio.timeout(silence_seconds):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise UserError(f"no part of the request came for {silence_seconds:g} s: send it again") from None
        if chunk is None:
            return
        yield chunk


async def small_body(request: Request, most_bytes: int = MAX_FORM_BYTES) -> bytes:
    refusal, body = TooLarge(f"this request may have at most {size_in_words(most_bytes)}"), bytearray()
    if (stated_size(request) or 0) > most_bytes:
        raise refusal
    async for chunk in chunks_of(request, _FORM_SECONDS):
        body += chunk
        if len(body) > most_bytes:
            raise refusal
    return bytes(body)


class Form(dict[str, str]):
    """A form has an empty text for each field that was not sent."""

    def __missing__(self, name: str) -> str:
        return ""

    def number(self, name: str) -> int:
        return number_in(self[name], name, 0)


async def form_of(request: Request) -> Form:
    return Form(parse_qsl((await small_body(request)).decode(errors="replace")))
