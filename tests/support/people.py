"""This module works a page as people do: with a mouse, on a phone, or by keyboard alone."""

from typing import ClassVar

_MOST_KEYS = 80


class WithMouse:
    options: ClassVar = {"viewport": {"width": 1400, "height": 900}, "reduced_motion": "reduce"}

    def __init__(self, page):
        self.page = page

    async def press(self, target):
        await target.click()

    async def choose_card(self, card):
        # Only a card's left edge shows, and one that the rules forbid can be tried all the same.
        await card.click(position={"x": 8, "y": 30}, force=True)

    async def write(self, field, text):
        await self.press(field)
        await self.page.keyboard.press("Control+a")
        await self.page.keyboard.insert_text(text)

    async def fits(self):
        return await self.page.evaluate("document.documentElement.scrollWidth") <= self.options["viewport"]["width"]


class OnPhone(WithMouse):
    options: ClassVar = WithMouse.options | {
        "viewport": {"width": 360, "height": 740},
        "has_touch": True,
        "is_mobile": True,
    }

    async def press(self, target):
        await target.tap()

    async def choose_card(self, card):
        await card.tap(force=True)


class ByKeyboard(WithMouse):
    async def press(self, target):
        await self._reach(target, "Escape", "Tab")
        await self.page.keyboard.press("Enter")

    async def choose_card(self, card):
        await self._reach(card, "ArrowRight")
        await self.page.keyboard.press("Enter")

    async def write(self, field, text):
        await self._reach(field, "Escape", "Tab")
        await self.page.keyboard.press("Control+a")
        await self.page.keyboard.insert_text(text)

    async def _reach(self, target, *keys):
        for _ in range(_MOST_KEYS):
            if await target.evaluate("target => target === document.activeElement"):
                return
            for key in keys:
                await self.page.keyboard.press(key)
        raise AssertionError(f"{keys} never reach {target}")


HANDS = {"mouse": WithMouse, "phone": OnPhone, "keyboard": ByKeyboard}
