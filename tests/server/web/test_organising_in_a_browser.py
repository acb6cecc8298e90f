"""This test does an organiser's week in a real browser, and an assistant's part in it."""

import csv
from pathlib import Path

import pytest
from openpyxl import load_workbook
from playwright.async_api import expect

from tests.support.courses import course
from tests.support.organiser import organise
from tests.support.people import OnPhone
from tests.support.seeding import MARKUP
from tests.support.uploads import Author, needs_sandbox
from tests.support.visitors import Visitor

MARKED = MARKUP[:44]
CLASS = [
    ("Name", "Student ID", "Team", "Status"),
    *(("Ada Lovelace", "00101", "Owls", ""), ("Bo Diddley", "00102", "Owls", ""), (MARKED, "00103", "", "")),
    *(("Di Late", "00104", "", ""), ("Ed Gone", "00105", "", ""), ("Prof X", "9", "", "Teacher")),
]


async def downloaded(page, link):
    async with page.expect_download() as download:
        await page.get_by_role("link", name=link).click()
    await (file := await download.value).save_as(file.suggested_filename)
    return Path(file.suggested_filename)


async def send(page, button, **fields):
    for label, text in fields.items():
        await page.get_by_label(label.replace("_", " "), exact=True).fill(text)
    await page.get_by_role("button", name=button, exact=True).click()


@needs_sandbox
@pytest.mark.slow
async def test_an_organisers_week(start_node, new_page):
    with Path("class.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(CLASS)
    async with start_node() as node:
        page = await new_page(timezone_id="Europe/Berlin")
        await page.goto(f"{node.web}/organiser")
        await page.get_by_label("Your link, invite or token").fill(Path("data/admin-token").read_text())
        await send(page, "Sign in")
        await page.get_by_label("Ladder's name").fill("cs101")
        await send(page, "Make it", Contact="Room 2.14")
        await expect(page.get_by_role("heading", level=1)).to_have_text("cs101")
        await organise(node, "Admin.UpdateLadder", ladder="cs101", settings={"target": 1, "full_speed_games": 8})

        # The list is refused, then previewed, and only then loaded.
        await page.locator("[name=file]").set_input_files({"name": "x.csv", "mimeType": "text/csv", "buffer": b"?"})
        await send(page, "Preview")
        await expect(page.locator("#loaded")).to_contain_text("it has no column of names")
        await page.locator("[name=file]").set_input_files("class.csv")
        await page.get_by_label("People of one team").check()
        await send(page, "Preview")
        await expect(page.locator("#loaded")).to_contain_text("5 people: 5 new")
        await expect(page.locator("#loaded")).to_contain_text("is marked 'Teacher', and was left out")
        await expect(page.locator("#loaded")).to_contain_text(MARKED)
        assert not (await organise(node, "Contest.ListOwners")).accounts
        await send(page, "Load this list")
        invites = list(csv.DictReader((await downloaded(page, "Save 5 invites")).read_text().splitlines()))
        assert "in the team Owls" in await (await Visitor.signed_in(node.web, invites[1]["link"])).words(
            "/me?ladder=cs101"
        )
        ada, _, marked, di, _ = (Author(node.grpc, row["token"], ladder="cs101") for row in invites)
        await ada.enter()
        await marked.enter(play="return max(view.legal)")
        await di.submit(top="import no_such_library")

        await page.get_by_role("link", name="Show their progress").click()
        await page.get_by_role("link", name="Refused 1").click()
        await expect(page.locator("#progress tbody tr")).to_contain_text(["no_such_library"])
        await send(page, "Set the deadline", New_deadline="03/04/2027")
        await expect(page.get_by_role("alert")).to_contain_text("ambiguous")
        await send(page, "Set the deadline", New_deadline="now")
        await expect(page.locator("#deadline")).to_contain_text("Europe/Berlin")
        await page.get_by_role("link", name="Ed Gone").click()
        await send(page, "Drop from this ladder")
        await expect(page.locator("#removal")).to_contain_text("This takes Ed Gone (00105) off the ladder")
        await send(page, "Drop them for good")
        await expect(page.get_by_role("link", name="Everyone 4")).to_be_visible()

        # An assistant, on a phone, gives an extension and replaces an invite.
        await send(page, "Invite", Name="Tam")
        phone = OnPhone(await new_page(**OnPhone.options))
        await phone.page.goto(await page.locator("#invited code").first.text_content())
        await expect(phone.page.locator("#progress")).to_be_visible()
        await expect(phone.page.locator("#roster, #finals, #grades, #staff, #deadline form")).to_have_count(0)
        assert await phone.fits()
        await phone.page.get_by_role("link", name="Di Late").tap()
        await expect(phone.page.locator("#log")).to_contain_text("No module named 'no_such_library'")
        await send(phone.page, "Extend", Until="Jan 15 2099 5pm")
        await expect(phone.page.locator("#extension")).to_contain_text("2099-01-15 17:00 Europe/Berlin")
        await send(phone.page, "Make a new invite")
        assert await phone.fits()
        await Visitor.signed_in(node.web, await phone.page.locator("#invited code").first.text_content())

        await send(page, "Plan the finals", Games_for_each="8")
        await expect(page.locator("#finals")).to_contain_text("2 entries and the house bots would each play 8 games")
        await send(page, "Start the finals")
        await expect(page.locator("#finals")).to_contain_text("have ended")
        await Author(node.grpc, Path("data/admin-token").read_text().strip(), "00104", "cs101").enter()
        await page.reload()
        await expect(page.locator("#grades")).to_contain_text("Di Late (00104) came after the finals")
        rows = list(csv.DictReader((await downloaded(page, "grades.csv")).read_text().splitlines()))
        assert [(row["student_id"], row["status"], row["team"], row["games"]) for row in rows] == [
            *(("00103", "ranked", "", "8"), ("00101", "ranked", "Owls", "8")),
            *(("00102", "ranked", "Owls", "8"), ("00104", "no entry", "", "")),
        ]
        assert load_workbook(await downloaded(page, "grades.xlsx")).active["B3"].value == "00101"
        await page.get_by_role("link", name="Who did what").click()
        await expect(page.get_by_role("row", name="assistant Tam gave an extension")).to_contain_text("Di Late")
        assert await page.title() == "Who did what · Hearts Arena"


async def test_every_route_checks_who_asks(start_node):
    async with start_node() as node:
        tokens = await course(node)
        await course(node, "cs2")
        tam = (await organise(node, "Course.UpdateAssistants", ladder="cs1", name="Tam")).token
        student, assistant = [await Visitor.signed_in(node.web, token) for token in (tokens["Ada"], tam)]
        ada = (await organise(node, "Contest.ListOwners")).accounts[0].owner_id
        form = {"name": "x", "when": "now", "zone": "UTC", "assistant": "Uma", "do": "start", "confirmed": "1"}
        logged = await organise(node, "Course.ListActions")

        async def answered(visitor, ladder):
            query = f"?ladder={ladder}&owner={ada}"
            pages = ("", "/finals", "/log", "/grades", "/person")
            statuses = {page: (await visitor.get(f"/organiser{page}{query}")).status for page in pages}
            for page in ("create", "deadline", "finals", "staff", "roster", "drop", "extension", "invite"):
                statuses[page] = (await visitor.post(f"/organiser/{page}{query}", **form)).status
            return [page for page, status in statuses.items() if status != 403]

        for visitor, ladder in ((Visitor(node.web), "main"), (student, "cs1"), (assistant, "cs2"), (assistant, "main")):
            assert await answered(visitor, ladder) == []
        assert await organise(node, "Course.ListActions") == logged
        assert await answered(assistant, "cs1") == ["", "/person", "extension", "invite"]
