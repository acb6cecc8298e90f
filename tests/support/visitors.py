"""This module calls the site as a browser with no scripts would: it keeps cookies, and says its origin."""

import asyncio
import html
import http.client
import json
import re
from http.cookies import SimpleCookie
from urllib.parse import urlencode, urlsplit

from hearts_arena.records import record_from_json
from tests.support.waiting import eventually


def words_of(response):
    """This function returns what a page's main part says, with no markup."""
    main = response.body.decode().partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]+>", "", main)).split())


def links_of(response):
    return [html.unescape(link) for link in re.findall(r'(?:href|action)="([^"]*)"', response.body.decode())]


def commands_of(response):
    return [html.unescape(each) for each in re.findall(r'class="command"><code>([^<]*)', response.body.decode())]


class Visitor:
    """A header that is given as None is left out. Names of headers have _ for -."""

    def __init__(self, site, **headers):
        self.site, self.cookies, self._headers = site, {}, headers

    @classmethod
    async def signed_in(cls, site, invite):
        visitor = cls(site)
        response = await visitor.post("/login", invite=invite)
        assert response.status == 200, response.body
        return visitor

    async def get(self, path, **headers):
        return await self.send("GET", path, None, **headers)

    async def words(self, path):
        return words_of(await self.get(path))

    async def post(self, path, headers=(), **fields):
        headers = {"Origin": self.site, "Content_Type": "application/x-www-form-urlencoded", **dict(headers)}
        return await self.send("POST", path, urlencode(fields), **headers)

    async def send(self, method, path, body, **headers):
        """This method returns a response with its `body` read, and parsed as `json` if it is that."""
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        headers = {"Cookie": cookies or None, **self._headers, **headers}

        def ask():
            connection = http.client.HTTPConnection(urlsplit(self.site).netloc, timeout=120)
            try:
                sent = {name.replace("_", "-"): text for name, text in headers.items() if text is not None}
                connection.request(method, path, body, sent)
                response = connection.getresponse()
                response.body = response.read()
                return response
            finally:
                connection.close()

        response = await asyncio.to_thread(ask)
        response.json = json.loads(response.body) if response.headers["Content-Type"] == "application/json" else None
        for header in response.headers.get_all("Set-Cookie") or ():
            self.cookies |= {name: morsel.value for name, morsel in SimpleCookie(header).items()}
        self.cookies = {name: value for name, value in self.cookies.items() if value}
        return response


class Game:
    """A game is one that a visitor plays at the site's card table."""

    def __init__(self, visitor, path):
        self.visitor, self.path = visitor, path

    @classmethod
    async def start(cls, visitor, opponent="house:steady", length="short"):
        started = await visitor.post("/play", opponent=opponent, length=length)
        assert started.status == 303, words_of(started)
        return cls(visitor, started.headers["Location"])

    async def state(self):
        """This method waits for the person's turn, or for the end."""

        async def ready():
            state = (await self.visitor.get(f"{self.path}/state", Accept="application/json")).json["game"]
            return state and (state["question"] or state["places"]) and state

        return await eventually(ready)

    async def post(self, action, state, cards=()):
        fields = {"question": state["question"]["id"], "cards": " ".join(cards)}
        return await self.visitor.post(f"{self.path}/{action}", {"Accept": "application/json"}, **fields)

    async def finish(self):
        """This method returns the record, and each state that the person was sent."""
        states = [await self.state()]
        while question := states[-1]["question"]:
            moved = await self.post("move", states[-1], legal_in(states[-1])[: question["cards"]])
            state = moved.json["game"]
            states.append(state if state["question"] or state["places"] else await self.state())
        return record_from_json((await self.visitor.get(f"{self.path}/record")).body), states


def legal_in(state):
    now, seat = state["rounds"][-1], state["seat"]
    passes = {card for cards in now["passed"] for card in cards}
    gone = {card for trick in now["tricks"] for card in trick["cards"]}
    return sorted((set(now["dealt"][seat]) ^ passes) - gone - state["question"]["forbidden"].keys())
