"""This script measures what people in browsers get and cost: python -m tests.benchmarks.people

It needs Linux with bubblewrap, and Chromium.
"""

import asyncio
import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import median, quantiles

from playwright.async_api import async_playwright

from tests.benchmarks.watching import processor_seconds
from tests.support.commands import EXAMPLES, Processes, descendants, hearts, hearts_json
from tests.support.visitors import Game, Visitor, legal_in

PEOPLE, SECONDS, TURNS = 200, 20, 3
THINKING_SECONDS = 5.0  # A trick takes this long at the page's usual pace.
EXPERT_SHARE = HINT_SHARE = 0.1


async def link_to_rated_game(node, admin):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for number in range(5):
            hearts("join", f"student{number}", "--server", node.grpc)
            link, page = hearts_json("admin", "token", f"student{number}", *admin)["link"], await browser.new_page()
            started = time.monotonic()
            await page.goto(link)
            await page.get_by_role("button", name="Submit").click()
            await page.get_by_role("link", name="Watch its latest game").wait_for(timeout=120_000)
            print(f"From the link to a rated game, beside {number} other new bots: {time.monotonic() - started:.1f} s")
            await page.close()
        await browser.close()


async def play(site, rng, thinking_seconds, waits):
    """This function plays until it is cancelled, and notes how long each move waits for the next turn."""
    opponent = "house:expert" if rng.random() < EXPERT_SHARE else "house:steady"
    while True:
        game = await Game.start(Visitor(site), opponent, "full")
        try:
            state = await game.state()
            while question := state["question"]:
                await asyncio.sleep(thinking_seconds * rng.uniform(0.5, 1.5))
                if rng.random() < HINT_SHARE:
                    await game.post("hint", state)
                started = time.monotonic()
                state = (await game.post("move", state, legal_in(state)[: question["cards"]])).json["game"]
                state = state if state["question"] or state["places"] else await game.state()
                waits.append(time.monotonic() - started)
        finally:
            await game.visitor.post(f"{game.path}/leave")


async def while_playing(node, people, thinking_seconds):
    """This function returns the ladder's games a second, the server's share of a core, and the people's waits."""

    async def counts():
        seconds = 0.0
        for pid in (node.pid, *descendants(node.pid)):
            with suppress(OSError):
                seconds += processor_seconds(pid)
        metrics = (await Visitor(node.web).get("/metrics")).body.decode()
        return float(metrics.partition("\nhearts_rated_games_total ")[2].split()[0]), seconds, time.monotonic()

    waits = []
    players = [asyncio.create_task(play(node.web, Random(each), thinking_seconds, waits)) for each in range(people)]
    await asyncio.sleep(SECONDS if people else 1)
    waits.clear()
    before = await counts()
    await asyncio.sleep(SECONDS)
    games, used, passed = (now - then for now, then in zip(await counts(), before, strict=True))
    for player in players:
        player.cancel()
    await asyncio.gather(*players, return_exceptions=True)
    return games / passed, used / passed, waits


async def measure(processes):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(PEOPLE + 1))
    admin = ("--data", "data")
    node = processes.serve()
    await link_to_rated_game(node, admin)
    hearts("admin", "ladder", "--takes", "remote", "--house", "house:steady", "--full-speed-games", 10**6, *admin)
    await asyncio.sleep(SECONDS)  # The uploads finish their games and stop.
    loads = {"nobody": (0, 0), f"{PEOPLE} people": (PEOPLE, THINKING_SECONDS), "8 scripts": (8, 0)}
    for name, load in loads.items():
        _, share, waits = await while_playing(node, *load)
        waited = (
            f", and a move waits {median(waits):.3f} s ({quantiles(waits, n=20)[-1]:.2f} s at 95%)" if waits else ""
        )
        print(f"With {name} and no rated games, the server uses {share:.1%} of a core{waited}")

    hearts("join", "remote", "--server", node.grpc)
    processes.start("connect", EXAMPLES / "ducker.py", "--tables", 16)
    rates = {name: [] for name in loads}
    for _ in range(TURNS):
        for name, load in loads.items():
            rates[name].append((await while_playing(node, *load))[0])
    for name, found in rates.items():
        ratio = median(each / alone for each, alone in zip(found, rates["nobody"], strict=True))
        print(f"With {name}, a ladder at full speed plays {median(found):.1f} games a second: {ratio:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="hearts-") as folder:
        os.chdir(folder)
        os.environ["HEARTS_CONFIG"] = folder
        started = Processes(Path(folder))
        try:
            asyncio.run(measure(started))
        finally:
            started.stop_all()
