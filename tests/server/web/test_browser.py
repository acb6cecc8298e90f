"""These tests open the site in Chromium."""

import asyncio
import re
import shlex
import socket
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.async_api import expect

from hearts_arena import Rules, read_records
from hearts_arena.records import Incident, SeatRecord
from hearts_arena.table.table import ForfeitKind
from hearts_server.web.local import RecordedGames, replay_site
from hearts_server.web.responses import number
from hearts_server.web.server import web_server
from tests.support.commands import hearts_json, write_bot
from tests.support.ladders import quick_ladder
from tests.support.seeding import MARKUP, Seeder
from tests.support.tables import new_table, played_out

# Presses "step forward" until nothing changes, and notes the table after each press.
STEP_THROUGH = """() => {
  const all = (selector, read, root = document) => [...root.querySelectorAll(selector)].map(read);
  const cards = (root) => all("[data-card]", (card) => card.dataset.card, root);
  const seen = [];
  for (let at = -1; at !== scrub.valueAsNumber; document.getElementById("next").click()) {
    at = scrub.valueAsNumber;
    seen.push({
      hands: all(".hand", cards),
      trick: cards(centre),
      turn: all(".seat.turn", (seat) => Number(seat.dataset.seat)),
      points: all(".plate .points", (points) => Number(points.textContent)),
      totals: all(".plate .total", (total) => Number(total.textContent)),
      command: document.getElementById("debug").textContent,
    });
  }
  return seen;
}"""


async def check_every_position(page, record):
    """Each position at which a card is due must be what the rules engine showed that seat."""
    await page.emulate_media(reduced_motion="reduce")
    await expect(page.locator("#caption")).to_contain_text("Round 1 of")
    seen = await page.evaluate(STEP_THROUGH)
    views = [view for view, move in record.decisions() if isinstance(move, str)]
    for shown, view in zip([each for each in seen if each["turn"]], views, strict=True):
        assert (shown["turn"], set(shown["hands"][view.seat])) == ([view.seat], set(view.hand))
        assert (shown["trick"], shown["points"], shown["totals"]) == tuple(
            map(list, (view.trick, view.points, view.totals))
        )
        assert f"--round {view.round_number + 1} --trick {len(view.tricks) + 1} --seat " in shown["command"]
        assert record.faults or f"--seat {view.seat}" in shown["command"]
    assert seen[-1]["totals"] == list(record.totals)
    await expect(page.locator("#caption")).to_contain_text("The game is over")
    await expect(page.locator("#sheet tfoot td")).to_have_text([number(total) for total in record.totals])


@pytest.mark.slow
async def test_the_ladder_updates_by_itself(store, start_node, bots, page):
    await quick_ladder(store)
    async with start_node() as node:
        await page.goto(node.web)
        await expect(page.locator("main")).to_contain_text("Nobody has entered yet")
        await page.evaluate("window.neverReloaded = true")
        bot = await bots.join_and_connect(node.grpc, "ada", "newcomer")
        await bot.nth("rated", 3)
        await bot.leave()
        games = str(len(bot.all("rated")))
        row = page.locator(".standings tr", has_text="newcomer")
        await expect(row.locator(".games")).to_have_text(games)
        await expect(page.locator("#games")).to_have_text(games)
        await expect(row.get_by_role("img", name="offline")).to_be_visible()
        await expect(page.locator(".feed li").first).to_contain_text(f"Game {games}")

        await row.get_by_role("link").focus()
        await bots.connect(node.grpc, "newcomer", token=bot.token)
        await expect(row.get_by_role("img", name="online")).to_be_visible()
        await expect(row.locator(".games")).not_to_have_text(games)
        await expect(row.get_by_role("link")).to_be_focused()
    await expect(page.locator("#offline")).to_contain_text("The server is not answering")
    assert await page.evaluate("window.neverReloaded")


async def test_a_replay_steps_to_its_end_and_every_position_has_a_link(store, start_node, page):
    seeder = Seeder(store, await quick_ladder(store, rules=Rules(target=60)))
    record = await seeder.play(await seeder.table())
    async with start_node() as node:
        await page.goto(node.web)
        await page.locator(".feed a").click()
        await check_every_position(page, record)
        await expect(page.locator("#result tbody tr").first).to_contain_text(re.compile(r"1st.*\+\d", re.DOTALL))

        for key in ("Home", "]", "Shift+ArrowRight", "ArrowRight", "ArrowRight", "v", "v"):
            await page.keyboard.press(key)
        await expect(page).to_have_url(re.compile("#round=2&trick=2&step=1&view=1$"))
        link, table = page.url, await page.locator("#felt").inner_text()
        await page.goto("about:blank")
        await page.goto(link)
        command = f"hearts debug house:steady {record.id} --round 2 --trick 2 --seat 1 --server {node.grpc}"
        await expect(page.locator("#debug")).to_have_text(command)
        assert await page.locator("#felt").inner_text() == table
        await expect(page.locator(".seat:not([data-seat='1']) [data-card]")).to_have_count(0)

        await page.keyboard.press(" ")
        await expect(page).not_to_have_url(link)
        async with page.expect_download() as started:
            await page.locator("#download").click()
        await (await started.value).save_as("saved.jsonl")
    assert list(read_records(Path("saved.jsonl"))) == [record]


async def test_markup_stays_text_and_every_page_fits_a_phone(store, start_node, page):
    seeder = Seeder(store, await quick_ladder(store))
    marked = await seeder.enter(MARKUP, owner=MARKUP, version=MARKUP)
    table = [marked, *await seeder.table(["W" * 50, "b", "c"])]
    record = await seeder.play(table)
    await page.set_viewport_size({"width": 360, "height": 740})
    async with start_node() as node:
        hosts, without_names = set(), ("/enter", "/rules", "/play", "/login")
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        for path in (f"/games/{record.id}", f"/bots/{marked.id}", f"/bots/{table[1].id}", *without_names, "/"):
            await page.goto(node.web + path)
            assert path in without_names or MARKUP in await page.locator("main").text_content()
            assert await page.locator("main img").count() == 0
            assert await page.evaluate("document.documentElement.scrollWidth") == 360, path
        await seeder.play(table)
        await expect(page.locator(".feed li", has_text=MARKUP)).to_have_count(2)
        assert await page.locator("main img").count() == 0 and "Ladder" in await page.title()
        assert hosts == {node.web.split("/")[2]}


@pytest.mark.slow
async def test_a_file_of_any_rules_opens_in_the_same_viewer(page):
    variants = [Rules(3, passing=False, target=20), Rules(5, jack_of_diamonds=True, target=30), Rules(6, target=40)]
    records = [played_out(new_table(rules)).record() for rules in variants]
    seats, fault = (SeatRecord(MARKUP, "1"),) * 3, Incident(0, 0, 0, "error", MARKUP)
    records[0] = replace(records[0], id="it's; odd", seats=seats, faults=(fault,))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(
            replay_site(RecordedGames(dict(enumerate(records, 1)), "my games.jsonl")), listener
        ) as url:
            for position, record in reversed(list(enumerate(records, 1))):
                await page.goto(url)
                await page.get_by_role("link", name=f"Game {position}").click()
                await check_every_position(page, record)
            await page.locator(".incidents a").click()
            command = f"hearts debug house:steady '{Path.cwd()}/my games.jsonl' --game 1 --round 1 --trick 1 --seat 0"
            await expect(page.locator("#debug")).to_contain_text(command)
            assert await page.locator("main img").count() == 0


@pytest.mark.slow
async def test_a_link_is_followed_though_the_address_is_rewritten_just_after_it(page):
    record = played_out(new_table(Rules(target=20))).record()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(replay_site(RecordedGames({1: record}, "games.jsonl")), listener) as url:
            await page.goto(f"{url}/games/1")
            await expect(page.locator("#caption")).to_contain_text("Round 1 of")
            await page.evaluate("location.hash = 'round=1&trick=5'; history.replaceState(null, '', '#round=1&trick=0')")
            await expect(page.locator("#caption")).to_contain_text("Trick 5")
            await expect(page).to_have_url(re.compile("#round=1&trick=5&step=0&view=all$"))


@pytest.mark.slow
async def test_the_keys_work_after_a_click_and_marks_lead_to_the_queen_and_the_moon(page):
    games = (played_out(new_table(seed=seed)).record() for seed in range(1000))
    record = next(game for game in games if any(sum(each.points) > 26 for each in game.rounds))
    caption, play = page.locator("#caption"), page.locator("#play")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(replay_site(RecordedGames({1: record}, "games.jsonl")), listener) as url:
            await page.goto(url)
            await page.get_by_role("button", name="Step forward").click()
            await page.keyboard.press(" ")
            await expect(play).to_have_text("Pause")
            await page.keyboard.press("Home")
            await page.locator("#view").focus()
            await page.locator("#view").select_option("1")
            await page.keyboard.press("ArrowRight")
            await expect(page).to_have_url(re.compile("#round=1&trick=0&step=1&view=1$"))

            await expect(page.locator("#marks .queen")).to_have_count(len(record.rounds))
            await page.keyboard.press("m")
            await expect(page.locator("#centre [data-card=QS]")).to_be_visible()
            await page.get_by_role("button", name="shot the moon").first.click()
            await expect(caption).to_contain_text(re.compile("shot the moon|The game is over"))
            await page.locator("#own-bot").press_sequentially("my v bot")
            await expect(page.locator("#debug")).to_contain_text("hearts debug 'my v bot' ")


@pytest.mark.slow
async def test_twins_are_told_apart_and_the_house_plays_after_a_forfeit(page):
    table = new_table(Rules(target=20))
    table.forfeit(table.seats[1], ForfeitKind.RESIGNED, "it left")
    seats = [SeatRecord("mybot", "1", owner) for owner in ("ada", "bob")] + [SeatRecord("house:low", "1", "house")] * 2
    record = replace(played_out(table).record(), seats=tuple(seats))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(replay_site(RecordedGames({1: record}, "games.jsonl")), listener) as url:
            await page.goto(url)
            await expect(page.locator("#caption")).to_contain_text("The house passes for mybot (bob)")
            for part in ("#result tbody tr .fill", "#view option:not([value=all])", "#sheet thead .num"):
                names = await page.locator(part).all_text_contents()
                assert len(set(names)) == 4 and sum("ada" in name or "bob" in name for name in names) == 2, names
            await expect(page.locator(".incidents")).to_contain_text("mybot (bob): it left")
            captions = []
            for _ in range(6):
                await page.keyboard.press("ArrowRight")
                captions.append(await page.locator("#caption").inner_text())
    assert any(re.search(r"The house (plays|leads) the \w+ of \w+ for mybot \(bob\)", each) for each in captions)
    assert any(re.search(r"mybot \(ada\) (plays|leads)", each) for each in captions)
    assert not any(re.search(r"\(bob\) (plays|leads)", each) for each in captions)


@pytest.mark.slow
async def test_the_debug_command_runs_as_pasted_on_the_decision_shown(page, processes, store, start_node):
    async def pasted():
        words = shlex.split(await page.locator("#debug").inner_text())
        found = await asyncio.to_thread(hearts_json, *words[1:], "--samples", 1)
        return words[2], found["round"], found["trick"], found["seat"], found["view"]["totals"]

    write_bot("clumsy/bot.py", "return view.legal[0] if len(view.tricks) != 2 or not view.trick else None")
    for target in (20, 80):
        played = hearts_json("play", "clumsy", "--seed", 7, "--target", target, "--record", "games.jsonl")["games"][0]
    short, record = read_records("games.jsonl")
    assert short.id == record.id and len(short.rounds) < len(record.rounds)
    last, fault = len(record.rounds), record.faults[0]
    await page.goto(
        processes.start("replay", "games.jsonl", "--web", "--game", 2, "--round", last, "--seat", 1, "--json").ready()[
            "web"
        ]
    )
    await expect(page.locator("h1")).to_have_text("Game 2")
    await expect(page.locator("#caption")).to_contain_text(f"Round {last} of")
    await expect(page.locator("#view")).to_have_value("1")
    assert (await pasted())[1:4:2] == (last, 1)
    await page.locator(".incidents a").first.click()
    await expect(page.locator("#caption")).to_contain_text("for clumsy, which faulted")
    assert (await pasted())[:4] == (str(Path("clumsy").absolute()), fault.round + 1, 3, played["seats"].index("clumsy"))

    seeder = Seeder(store, await quick_ladder(store))
    rated = await seeder.play(await seeder.table())
    async with start_node() as node:
        viewer = processes.start("replay", rated.id, "--web", "--server", node.grpc, "--json")
        for url in ((await asyncio.to_thread(viewer.ready))["web"], f"{node.web}/games/{rated.id}"):
            await page.goto(f"{url}#round=1&trick=4&view=2")
            await expect(page.locator("#caption")).to_contain_text("Trick 4")
            assert (await pasted())[:4] == ("house:steady", 1, 4, 2)


@pytest.mark.slow
async def test_a_focused_result_stays_while_newer_ones_come_and_a_replaced_link_says_so(store, start_node, page):
    seeder = Seeder(store, await quick_ladder(store, link_key="first"))
    table = await seeder.table()
    await seeder.finish(table, 5)
    await page.clock.install()
    async with start_node() as node:
        for path, links in (("/", ".feed a"), (f"/bots/{table[0].id}", "#games tbody a")):
            await page.goto(f"{node.web}{path}?key=first")
            await page.locator(links).nth(1).focus()
            chosen, newest = (
                await page.evaluate("document.activeElement.href"),
                await page.locator(links).first.inner_text(),
            )
            await seeder.finish(table, 25)
            await page.clock.fast_forward(60_000)
            await expect(page.locator(links).first).not_to_have_text(newest, use_inner_text=True)
            assert await page.evaluate("document.activeElement.href") == chosen
        await store.ladders.update("main", lambda ladder: replace(ladder, link_key="second"))
        await expect(page.locator("#offline")).to_contain_text("This link has been replaced")


@pytest.mark.slow
async def test_charts_stay_readable_on_a_phone(store, start_node, page):
    async def gaps_between(labels):
        boxes = [await each.bounding_box() for each in await page.locator(f"{labels}:visible").all()]
        assert len(boxes) >= 2
        return [right["x"] - left["x"] - left["width"] for left, right in pairwise(boxes)]

    seeder = Seeder(store, await quick_ladder(store))
    others = await seeder.table("bcd")
    await page.set_viewport_size({"width": 360, "height": 740})
    async with start_node() as node:
        for version in range(20):
            bot = await seeder.enter("a", version=str(version))
            await seeder.finish([bot, *others], 6)
            await (await node.ladders.get("")).scoreboard.catch_up()
        await page.goto(f"{node.web}/bots/{bot.id}")
        assert min(await gaps_between(".chart .version")) > 0
        await expect(page.locator(".chart .version:visible").last).to_have_text("v20")
        await page.goto(node.web)
        assert min(await gaps_between(".standings thead .label")) > 0
