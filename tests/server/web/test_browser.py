"""These tests open the site in Chromium."""

import re
import socket
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.async_api import expect

from hearts_arena import Rules, read_records
from hearts_arena.records import Incident, SeatRecord
from hearts_server.web.local import local_site
from hearts_server.web.responses import number
from hearts_server.web.server import web_server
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
        assert f"--round {view.round_number + 1} --trick {len(view.tricks) + 1} --seat {view.seat}" in shown["command"]
    assert seen[-1]["totals"] == list(record.totals)
    await expect(page.locator("#caption")).to_contain_text("The game is over")
    await expect(page.locator("#sheet tfoot td")).to_have_text([number(total) for total in record.totals])


@pytest.mark.slow
async def test_the_ladder_updates_by_itself(store, start_node, bots, page):
    await quick_ladder(store)
    async with start_node() as node:
        await page.goto(node.web)
        await expect(page.locator("main")).to_contain_text(f"hearts join YOUR_NAME --server {node.grpc}")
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
    await expect(page.locator("#offline")).to_be_visible()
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
        command = f"hearts debug BOT {record.id} --round 2 --trick 2 --seat 1 --server {node.grpc}"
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
        hosts = set()
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        for path in (f"/games/{record.id}", f"/bots/{marked.id}", f"/bots/{table[1].id}", "/enter", "/"):
            await page.goto(node.web + path)
            assert path == "/enter" or MARKUP in await page.locator("main").text_content()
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
        async with web_server(local_site(records, "my games.jsonl"), listener) as url:
            for position, record in reversed(list(enumerate(records, 1))):
                await page.goto(url)
                await page.get_by_role("link", name=f"Game {position}").click()
                await check_every_position(page, record)
            await page.locator(".incidents a").click()
            command = """hearts debug BOT 'my games.jsonl' --game 'it'"'"'s; odd' --round 1 --trick 1 --seat"""
            await expect(page.locator("#debug")).to_contain_text(command)
            assert await page.locator("main img").count() == 0


@pytest.mark.slow
async def test_a_link_is_followed_though_the_address_is_rewritten_just_after_it(page):
    record = played_out(new_table(Rules(target=20))).record()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with web_server(local_site([record], "games.jsonl"), listener) as url:
            await page.goto(f"{url}/games/1")
            await expect(page.locator("#caption")).to_contain_text("Round 1 of")
            await page.evaluate("location.hash = 'round=1&trick=5'; history.replaceState(null, '', '#round=1&trick=0')")
            await expect(page.locator("#caption")).to_contain_text("Trick 5")
            await expect(page).to_have_url(re.compile("#round=1&trick=5&step=0&view=all$"))
