"""This module gives every page of a node what it needs around its content: links and commands for its own ladder."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from urllib.parse import urlencode

from starlette.requests import Request

from hearts_arena.errors import UserError
from hearts_arena.rating.fit import ANCHOR_ELO
from hearts_server.core.entrants import TRICKLE_SECONDS
from hearts_server.core.errors import Forbidden, Unauthenticated, Unavailable
from hearts_server.core.model import ANCHOR, DEFAULT_LADDER, HOUSE_OWNER, Ladder
from hearts_server.rating.standings import PROVISIONAL_GAMES
from hearts_server.services.watching import WatchedLadder, Watching
from hearts_server.web.address import SiteAddress
from hearts_server.web.requests import caller_of, ladder_name
from hearts_server.web.responses import Body, page

_FACTS = {
    "provisional_games": PROVISIONAL_GAMES,
    "trickle_minutes": round(TRICKLE_SECONDS / 60),
    "anchor": ANCHOR,
    "house_owner": HOUSE_OWNER,
    "anchor_elo": ANCHOR_ELO,
}


@dataclass(frozen=True)
class Links:
    """This class makes links and commands that keep to one ladder. It has a `key` only if that opens the ladder."""

    ladder: str = DEFAULT_LADDER
    key: str = ""
    server: str = ""

    @property
    def server_flag(self) -> str:
        return f"--server {shlex.quote(self.server)}"

    @property
    def flags(self) -> str:
        """A command always names its ladder, since a saved login may be for another."""
        return f"{self.server_flag} --ladder {shlex.quote(self.ladder)}"

    def related(self, ladder: str) -> "Links":
        """This method is for a ladder and its finals, which share their key."""
        return replace(self, ladder=ladder)

    def link(self, path: str, **query: object) -> str:
        """This method leaves out the parts of the query that are empty or 0."""
        given = {"ladder": self.ladder != DEFAULT_LADDER and self.ladder, "key": self.key, **query}
        return f"{path}?{urlencode({name: value for name, value in given.items() if value})}".removesuffix("?")

    def own(self, path: str = "/me", **query: object) -> str:
        """This method always names the ladder, since an owner's pages otherwise show that of their invite."""
        return self.link(path, ladder=self.ladder, **query)


class Frame:
    def __init__(self, watching: Watching, address: SiteAddress) -> None:
        self.address = address
        self._watching = watching

    async def ladder(self, request: Request) -> WatchedLadder:
        return await self._watching.ladder(caller_of(request), ladder_name(request))

    async def ladder_to_enter(self, request: Request) -> WatchedLadder:
        """This method returns the ladder that was asked for or, if that holds finals, the one that they are of."""
        asked = await self.ladder(request)
        return await self._watching.ladder(caller_of(request), asked.settings.parent_name)

    def links(self, request: Request, ladder: WatchedLadder) -> Links:
        key = caller_of(request).link_key
        return Links(ladder.settings.name, key if key == ladder.link_key else "", self.address.grpc_for(request))

    async def tabs(self, request: Request, ladder: WatchedLadder) -> Sequence[tuple[Ladder, Links]]:
        """This method lists the ladders that the visitor may see from this one, each with its own links."""
        links, parent = self.links(request, ladder), ladder.settings.parent_name
        visible = await self._watching.ladders(replace(caller_of(request), link_key=links.key))
        return [
            (each, links.related(each.name) if each.parent_name == parent else Links(each.name)) for each in visible
        ]

    def page(self, template: str, request: Request, ladder: WatchedLadder, **values: object) -> Body:
        inherited = {name: getattr(ladder.parent_settings, name) for name in ("members_only", "description", "contact")}
        settings = asdict(ladder.settings) | inherited
        return page(template, site=self.links(request, ladder), ladder=settings, **_FACTS, **values)

    async def without_ladder(self, request: Request) -> dict[str, Links]:
        """This method is for a page that shows nothing of a ladder. Its links still keep to the one asked for."""
        with suppress(UserError):
            try:
                return {"site": self.links(request, await self.ladder(request))}
            except (Unauthenticated, Forbidden):
                return {"site": Links(ladder_name(request)[:256] or DEFAULT_LADDER)}
            except Unavailable:
                if ladder_name(request):
                    return {"site": Links(ladder_name(request)[:256], caller_of(request).link_key)}
        return {"site": Links()}
