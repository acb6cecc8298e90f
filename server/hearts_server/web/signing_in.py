"""This module lets people join, sign in with an invite, sign out, and replace their invite."""

import json
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import Response

from hearts_arena.errors import UserError
from hearts_arena.text import folded
from hearts_server.core.errors import Unauthenticated
from hearts_server.core.invite import Invite
from hearts_server.core.model import ORGANISER
from hearts_server.services import Caller
from hearts_server.services.accounts import SESSION_SECONDS, Accounts
from hearts_server.web.frame import Frame, Links
from hearts_server.web.requests import SECURE_PREFIX, SESSION_COOKIE, Form, caller_of, cookie, form_of, small_body
from hearts_server.web.responses import Body, as_json, page, redirect
from hearts_server.web.server import explained

_LADDER_COOKIE = "hearts-ladder"


def invited_ladder(request: Request) -> str:
    """This function returns the ladder of the invite with which this browser was signed in, if there was one."""
    return unquote(cookie(request, _LADDER_COOKIE))[:256]


class SigningIn:
    """Each public method of this class is one route. A form that is refused is shown again, with the reason."""

    def __init__(self, frame: Frame, accounts: Accounts) -> None:
        self._frame = frame
        self._accounts = accounts

    async def page(self, request: Request) -> Body:
        return await self.page_saying(request, "", Form())

    async def page_of_links(self, request: Request) -> Body:
        """This method gives a browser the page under an error's status, so that its address bar never suggests it.

        A browser notes the whole link before any script can shorten it. Only browsers send this header.
        """
        return (await self.page(request)).private(403 if "upgrade-insecure-requests" in request.headers else 200)

    async def page_saying(self, request: Request, problem: str, typed: Form) -> Body:
        joining = await self._accounts.joining()
        return page(
            "login.html",
            problem=problem,
            typed=typed,
            owner=await self._accounts.signed_in(caller_of(request)),
            is_joinable=joining.is_open,
            needs_code=joining.needs_code,
            **await self._frame.without_ladder(request),
        ).private()

    async def sign_in(self, request: Request) -> Response:
        """This method answers login.js. A link must not put someone in a stranger's account without their noticing."""
        form, links = await form_of(request), (await self._frame.without_ladder(request))["site"]
        token = form["invite"].strip()
        if not (token.isascii() and token.isalnum()):
            invite = Invite.read(token)
            token, links = invite.token, links if invite.ladder == links.ladder else Links(invite.ladder)
        now, then = await self._accounts.holder(caller_of(request)), await self._accounts.holder(Caller(token))
        if now and then and (now.owner, now.assistant) != (then.owner, then.assistant) and not form["confirmed"]:
            old, new = [await self._accounts.name_of(each) or ORGANISER for each in (now, then)]
            return as_json({"signed_in_as": old, "invite_of": new}).private().response(request)
        following = "/organiser" if then and not then.owner else links.own()
        try:
            return await self._signed_in(request, as_json({"next": following}), token, links)
        except Unauthenticated:
            raise Unauthenticated(
                "this invite has been replaced or revoked, or is for another server: ask the organiser for a new one"
            ) from None

    async def sign_out(self, request: Request) -> Response:
        response = redirect((await self._frame.without_ladder(request))["site"].link("/login"))
        await self._accounts.sign_out(caller_of(request))
        self._set_cookies(request, response, {SESSION_COOKIE: "", _LADDER_COOKIE: ""})
        return response

    async def join(self, request: Request) -> Response:
        form, caller = await form_of(request), caller_of(request)
        # Reloading the page that follows sends the form again.
        if (own := await self._accounts.signed_in(caller)) and folded(own.name) == folded(form["owner"]):
            return redirect((await self._frame.without_ladder(request))["site"].own())
        try:
            owner, token = await self._accounts.join(caller, form["owner"], form["code"])
        except UserError as error:
            status, problem = explained(error)
            return (await self.page_saying(request, problem, form)).private(status).response(request)
        return await self._new_invite(request, owner.name, token, is_first=True)

    async def replace_invite(self, request: Request) -> Response:
        name, token = await self._accounts.replace_token(caller_of(request))
        return await self._new_invite(request, name, token, is_first=False)

    async def join_as_json(self, request: Request) -> Body:
        try:
            sent = json.loads(await small_body(request))
            name, code = sent["owner"], sent.get("code") or ""
        except (ValueError, LookupError, TypeError, RecursionError):
            name = code = None
        if not (isinstance(name, str) and isinstance(code, str)):
            raise UserError('send a JSON object with the text "owner", and the text "code" if this server needs one')
        owner, token = await self._accounts.join(caller_of(request), name, code.encode(errors="replace").decode())
        return as_json({"owner": owner.name, "token": token}).private()

    async def _new_invite(self, request: Request, name: str, token: str, is_first: bool) -> Response:
        links = (await self._frame.without_ladder(request))["site"]
        invite, link = self._frame.address.invite_for(request, token, links.ladder)
        shown = page("invite.html", site=links, name=name, invite=invite, link=link, is_first=is_first)
        return await self._signed_in(request, shown, token, links)

    async def _signed_in(self, request: Request, body: Body, token: str, links: Links) -> Response:
        session, response = await self._accounts.sign_in(token), body.private().response(request)
        await self._accounts.sign_out(caller_of(request))
        ladder = quote(links.ladder[:256], safe="", errors="replace")
        self._set_cookies(request, response, {SESSION_COOKIE: session, _LADDER_COOKIE: ladder})
        return response

    def _set_cookies(self, request: Request, response: Response, values: dict[str, str]) -> None:
        """This method removes a cookie whose value is empty. With Lax, a link in a mail finds its owner signed in."""
        secure = self._frame.address.is_secure(request)
        for name, value in values.items():
            seconds = SESSION_SECONDS if value else 0
            response.set_cookie(
                SECURE_PREFIX * secure + name, value, seconds, secure=secure, httponly=True, samesite="lax"
            )
