"""These tests go from a link to a rated bot in Chromium."""

import asyncio
import re
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from hearts_server.core.invite import Invite
from hearts_server.services import Caller
from tests.support.commands import EXAMPLES, hearts_json
from tests.support.ladders import quick_ladder
from tests.support.seeding import MARKUP, get
from tests.support.uploads import Author, bot_code, needs_sandbox, zip_of

pytestmark = [pytest.mark.slow, needs_sandbox]
STARTER = (EXAMPLES / "starter.py").read_text()


async def link_for(node, name, ladder="main"):
    _, token = await node.accounts.join(Caller(), name, "")
    return Invite(node.grpc, token, ladder).link(node.web), token


async def test_an_invite_link_leads_to_a_rated_bot_and_a_better_version(store, start_node, person):
    page = person.page
    await quick_ladder(store, "class", link_key="secret", full_speed_games=20)
    async with start_node() as node:
        await node.accounts.join(Caller(), "ada", "")
        sent = await asyncio.to_thread(hearts_json, "admin", "token", "ada", "--ladder", "class", "--data", "data")
        requests = []
        page.on("request", lambda request: requests.append(f"{request.url} {request.headers}"))
        await page.goto(sent["link"])
        await expect(page.locator("#code")).to_have_value(STARTER)
        assert page.url == f"{node.web}/me?ladder=class" and await person.fits()
        assert await page.evaluate("document.cookie") == ""
        assert await page.evaluate("history.length") == 2  # A new tab starts with a blank page.

        submit, outcome = page.get_by_role("button", name="Submit"), page.locator("#edit .outcome")
        await person.press(submit)
        await expect(outcome).to_contain_text("Accepted: mybot version 1")
        await expect(page.locator(".rated")).to_have_text(re.compile("^[1-9]"))

        await person.write(page.locator("#code"), STARTER.replace("min(view.legal)", "lowest(view.legal)"))
        await person.press(submit)
        await expect(outcome.locator("pre")).to_contain_text("NameError: name 'lowest' is not defined")
        line = len(STARTER.splitlines())
        await person.press(outcome.get_by_role("button", name=f"Go to line {line}"))
        assert await page.evaluate("code.value.slice(code.selectionStart)") == "return lowest(view.legal)\n"

        await person.write(page.locator("#code"), STARTER.replace("return min(", f"print({MARKUP!r}); return max("))
        await person.write(page.locator("#edit [name=note]"), MARKUP)
        await person.press(submit)
        await expect(page.locator(".versions li").first).to_contain_text(re.compile(r"v2\s+active"))
        await expect(page.locator(".own-note")).to_have_text(MARKUP)
        await expect(page.locator(".rated")).to_have_text(re.compile("^[1-9]"))
        await person.press(page.get_by_role("button", name="Roll back to this"))
        await expect(page.locator(".versions li").last).to_contain_text(re.compile(r"v1\s+active"))
        await expect(page.locator("#code")).to_have_value(STARTER)
        assert await person.fits()

        await person.press(page.get_by_role("link", name="Log", exact=True))
        await expect(page.locator("pre").first).to_be_visible()
        assert await page.locator("main img").count() == 0 and await person.fits()
        await page.goto(f"{node.web}/me")
        await person.press(page.get_by_role("link", name="Watch its latest game"))
        await expect(page.locator("#caption")).to_contain_text("Round 1 of")
    assert not [each for each in requests[1:] if sent["token"] in each or sent["invite"] in each]


async def test_a_form_joins_and_a_file_or_an_archive_is_uploaded(store, start_node, person, new_page):
    page = person.page
    await quick_ladder(store, house=())
    async with start_node(advertise="127.0.0.1:1") as node:
        await page.goto(f"{node.web}/enter")
        await person.write(page.get_by_label("Your name"), "Zoë")
        for code in ("wrong", (await store.accounts.joining()).code):
            await person.write(page.get_by_label("Join code"), code)
            await person.press(page.get_by_role("button", name="Join"))
            await expect(page.locator("main")).to_contain_text("code is wrong" if code == "wrong" else "Welcome, Zoë")
        link, line = await page.locator("#link code").text_content(), await page.locator("#line code").text_content()
        assert line == f"hearts login {Invite.read(link)}" and await person.fits()
        await person.press(page.get_by_role("link", name="go to my bots"))

        Path("broken.py").write_text("import os\ndef (\n")
        Path("pack.zip").write_bytes(zip_of({"pack/bot.py": bot_code(top="import notes"), "pack/notes.py": "A = 1\n"}))
        outcome = page.locator("#upload .outcome")
        for name, said in (("broken.py", "See line 2 of broken.py"), ("pack.zip", "Accepted: pack version 1")):
            await page.locator("[type=file]").set_input_files(name)
            await person.press(page.get_by_role("button", name="Upload", exact=True))
            await expect(outcome).to_contain_text(said)

        await person.press(page.get_by_role("link", name="Edit", exact=True))
        await person.press(page.get_by_role("link", name="pack/notes.py"))
        await expect(page.locator("#code")).to_have_value("A = 1\n")
        await person.write(page.locator("#code"), "A = 2\n")
        await person.press(page.get_by_role("button", name="Submit"))
        await expect(page.locator(".versions li")).to_have_count(2)
        async with page.expect_download() as started:
            await person.press(page.locator(".versions").get_by_role("link", name="Download").first)
        assert (await started.value).suggested_filename == "pack-v2.zip"
        assert zipfile.ZipFile(await (await started.value).path()).read("pack/notes.py") == b"A = 2\n"

        await person.write(page.get_by_label("Alias"), "Dodger")
        await person.press(page.get_by_role("button", name="Save"))
        await expect(page.locator(".heading")).to_contain_text("shown as Dodger")
        await person.press(page.get_by_role("button", name="Retire"))
        await expect(page.locator(".own-bot")).to_contain_text("retired")
        await person.press(page.get_by_role("button", name="Sign out"))
        await person.write(page.get_by_label("Your link"), line)
        await person.press(page.get_by_role("button", name="Sign in"))
        await expect(page.locator(".heading")).to_contain_text("Zoë, shown as Dodger")


async def test_what_is_done_before_the_script_arrives_is_not_lost(store, start_node, page):
    await quick_ladder(store, house=())
    arrived = asyncio.Event()

    async def hold_back(route):
        await arrived.wait()
        await route.continue_()

    async with start_node() as node:
        await page.route("**/me.js", hold_back)
        await page.goto((await link_for(node, "ada"))[0], wait_until="commit")
        Path("early.py").write_text(STARTER)
        await page.locator("[type=file]").set_input_files("early.py")
        upload = page.get_by_role("button", name="Upload", exact=True)
        assert await upload.is_disabled() and not await page.locator("#code").is_editable()
        arrived.set()
        await upload.click()
        await expect(page.locator("#upload .outcome")).to_contain_text("Accepted: early version 1")


async def test_the_editor_indents_numbers_its_lines_and_keeps_its_drafts(store, start_node, page):
    await quick_ladder(store, house=())
    async with start_node() as node:
        link, token = await link_for(node, "ada")
        await page.goto(link)
        code = page.locator("#code")
        await code.fill("")
        await page.keyboard.type("def f(x):  # why: so\nif x == 'a:':\ny = [\n1]\n")
        await page.keyboard.press("Backspace")
        await page.keyboard.type("z = 1\nelse:\nreturn 2\nreturn 3")
        lines = [
            "def f(x):  # why: so",
            "\tif x == 'a:':",
            "\t\ty = [",
            "\t\t\t1]",
            "\t\tz = 1",
            "\telse:",
            "\t\treturn 2",
            "\treturn 3",
        ]
        text = "\n".join(lines).replace("\t", "    ")
        await expect(code).to_have_value(text)
        await expect(page.locator("#numbers")).to_have_text("1 2 3 4 5 6 7 8")
        for key in ("Control+a", "Tab"):
            await page.keyboard.press(key)
        await expect(code).to_have_value(re.sub("(?m)^", "    ", text))
        for key in ("Tab", "Shift+Tab", "Control+z", "Control+z", "Control+z"):
            await page.keyboard.press(key)
        await expect(code).to_have_value(text)

        await page.reload()
        await expect(code).to_have_value(text)
        other_tab = await page.context.new_page()
        await other_tab.goto(page.url)
        await other_tab.locator("#code").fill(text := f"{text}\n# more")
        await expect(code).to_have_value(text)

        # A version that is sent from elsewhere takes the editor, and a revoked token the session. The draft stays.
        await Author(node.grpc, token).enter("elsewhere")
        await page.reload()
        await expect(page.locator("#edited")).to_have_text("elsewhere v1: bot.py")
        await page.locator("#drafts").get_by_role("link", name="The starter bot").click()
        await expect(code).to_have_value(text)
        _, token = await node.accounts.replace_token(Caller(token))
        await page.keyboard.press("Tab")
        await code.press("Control+Enter")
        await expect(page.locator("#edit .outcome")).to_contain_text("You have been signed out")
        await page.goto(Invite(node.grpc, token, "main").link(node.web))
        await page.locator("#drafts").get_by_role("link", name="The starter bot").click()
        await expect(code).to_have_value(text)


async def test_anothers_link_asks_first_and_another_site_can_change_nothing(start_node, page):
    async with start_node() as node:
        (adas, _), (eves, _) = await link_for(node, "ada"), await link_for(node, "eve")
        await page.goto(adas)
        await expect(page.locator(".heading")).to_contain_text("ada")
        await page.goto(eves)
        await expect(page.locator("#question")).to_contain_text("signed in as ada, and this invite is for eve")
        assert page.url == f"{node.web}/login"

        # To a browser, another port of this host is the same site, and so is sent the cookie.
        form = (
            f'<form method="post" action="{node.web}/me/alias"><input name="alias" value="owned"><button>Win</button>'
        )
        await page.route("http://127.0.0.1:8/", lambda route: route.fulfill(body=form, content_type="text/html"))
        await page.goto("http://127.0.0.1:8/")
        await page.get_by_role("button").click()
        await expect(page.locator("#problem")).to_contain_text("came from another site")
        assert [owner.alias for owner in (await node.store.accounts.owners()).values()] == ["", ""]


async def test_the_browser_hides_a_link_from_its_history_and_a_scanner_finds_it_sound(start_node, chromium):
    async with start_node() as node, async_playwright() as playwright:
        link, _ = await link_for(node, "ada")
        assert (await get(node.web, link.removeprefix(node.web).partition("#")[0])).status == 200
        browser = await playwright.chromium.launch_persistent_context("profile", executable_path=chromium)
        page = await browser.new_page()
        await page.goto(link)
        await expect(page.locator(".heading")).to_contain_text("ada")
        await browser.close()
    with closing(sqlite3.connect("profile/Default/History")) as history:
        shown = [url for (url,) in history.execute("SELECT url FROM urls WHERE NOT hidden")]
    assert f"{node.web}/me?ladder=main" in shown and link not in shown
