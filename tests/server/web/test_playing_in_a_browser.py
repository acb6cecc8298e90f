"""These tests play whole games in Chromium, on a node and at home."""

import asyncio
import re
import signal

import pytest
from playwright.async_api import expect

from hearts_arena import Rules, read_records
from hearts_server.core.invite import Invite
from hearts_server.services import unrated
from hearts_server.workbench.verification import verify
from tests.support.commands import write_bot
from tests.support.ladders import logged, quick_ladder
from tests.support.people import WithMouse
from tests.support.uploads import Author, needs_sandbox
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow
LEGAL, ILLEGAL = ".hand [aria-disabled=false]", ".hand [aria-disabled=true]"


async def hand_of(page):
    return await page.locator(".hand [data-card]").evaluate_all("cards => cards.map(card => card.dataset.card)")


async def play_to_the_end(person):
    """This function tries an illegal card, a hint and a reload on its way to the replay."""
    page, tried = person.page, set()
    await page.locator("#pace").select_option("0")
    cue = page.locator(f"{LEGAL}, #go:text('Next round'):visible, #scrub").first
    while (kind := await cue.evaluate("cue => cue.id")) != "scrub":
        if kind == "go":
            await person.press(page.locator("#go"))
        elif await page.locator("#go").is_visible():
            for card in (await page.locator(LEGAL).all())[:3]:
                await person.choose_card(card)
            await person.press(page.get_by_role("button", name="Pass these cards"))
        elif "illegal" not in tried and await page.locator(ILLEGAL).count():
            tried.add("illegal")
            hand = await hand_of(page)
            await person.choose_card(page.locator(ILLEGAL).first)
            await expect(page.locator("#prompt")).to_contain_text(
                re.compile("You cannot play the .*(suit|trick|broken)")
            )
            await page.reload()
            await expect(page.locator("#prompt")).to_contain_text("Your turn")
            assert await hand_of(page) == hand and await person.fits()
        elif "hint" not in tried:
            tried.add("hint")
            await person.press(page.get_by_role("button", name="Hint"))
            await expect(page.locator("#prompt")).to_contain_text("house:expert would play the")
            await person.choose_card(page.locator(".hinted[aria-disabled=false]"))
        else:
            await person.choose_card(page.locator(LEGAL).first)
    await expect(page.locator("#caption")).to_contain_text("The game is over")
    await expect(page.locator("#result")).to_contain_text("You")
    assert tried == {"illegal", "hint"} and await person.fits()
    async with page.expect_download() as started:
        await page.locator("#download").click()
    (record,) = read_records(await (await started.value).path())
    verify(record)
    return record


async def test_a_visitor_learns_the_rules_and_plays_the_house(store, start_node, person):
    page, ladder = person.page, await quick_ladder(store, rules=Rules(jack_of_diamonds=True, target=1))
    async with start_node() as node:
        await page.goto(node.web)
        await person.press(page.get_by_role("link", name="Learn Hearts"))
        await expect(page.get_by_role("img", name="jack of diamonds").first).to_be_visible()
        await expect(page.locator("main")).to_contain_text("The jack of diamonds takes 10 off")
        assert await person.fits()
        await person.press(page.get_by_role("link", name="Try it"))
        await person.press(page.get_by_role("button", name="Deal"))
        await expect(page.locator("#prompt")).to_contain_text("Choose three cards to pass to the left")
        table = page.url
        await person.press(page.get_by_role("link", name="Play", exact=True))
        await person.press(page.get_by_role("link", name="Go back to it"))
        await expect(page).to_have_url(table)
        record = await play_to_the_end(person)
    assert record.rules == ladder.terms.rules and not record.faults and await logged(store, ladder) == []


@needs_sandbox
async def test_an_owner_plays_their_own_upload_at_a_table_of_three(store, start_node, page, monkeypatch):
    await quick_ladder(store, rules=Rules(3, passing=False, target=1), full_speed_games=1)
    async with start_node() as node:
        author = await Author.joining(node, "ada")
        await author.enter("mybot", play="print('thinking'); return view.legal[-1]")
        await page.goto(Invite(node.grpc, author.token, "main").link(node.web))
        await page.get_by_role("button", name="Play against it").click()
        record = await play_to_the_end(WithMouse(page))
        assert {seat.bot for seat in record.seats} == {"Player", "mybot", "house:steady"} and not record.faults
        own = [seat.bot for seat in record.seats].index("mybot")
        assert all(move == view.legal[-1] for view, move in record.decisions() if view.seat == own)

        await page.get_by_role("link", name="Play again").click()
        await page.get_by_role("button", name="Deal").click()
        await expect(page.locator(LEGAL).first).to_be_visible()
        monkeypatch.setattr(unrated, "IDLE_SECONDS", 0)

        async def has_ended():
            return (await page.request.get(f"{page.url}/state")).status == 404

        await eventually(has_ended)
        await WithMouse(page).choose_card(page.locator(LEGAL).first)
        await expect(page.locator("#prompt")).to_contain_text("no card was played")


async def test_the_same_table_is_served_at_home(processes, page):
    write_bot("mybot/bot.py", top="import time", play="time.sleep(0.01); return view.legal[0]")
    flags = ("--web", "--target", 1, "--players", 5, "--record", "games.jsonl", "--json")
    running = processes.start("play", "me", "mybot", *flags, env={"PATH": ""})  # No Redis can be found.
    await page.goto((await asyncio.to_thread(running.ready))["web"])
    record = await play_to_the_end(WithMouse(page))
    summary = running.expect(lambda: running.json_lines[1:])[0]
    assert list(read_records("games.jsonl")) == [record] and summary["games"][0]["totals"] == list(record.totals)
    await page.get_by_role("link", name="Rules").click()
    await expect(page.locator("main")).to_contain_text("everyone is dealt 10 cards")
    running.signal(signal.SIGINT)
    assert "Traceback" not in running.ends().stderr
