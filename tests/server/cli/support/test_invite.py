"""These tests cover the text of an invite."""

import pytest

from hearts_arena.errors import UserError
from hearts_server.core.invite import Invite


def test_an_invite_survives_pasting_and_damage_is_noticed():
    invite = Invite("grpcs://arena.example:50051", "hearts" + "ab12" * 10, "Übung 1", "c" * 64)
    word = str(invite)
    for pasted in (word, f"'hearts login {word}'", f"{word[:40]}\r\n {word[40:]}.", f"<{word}>"):
        assert Invite.read(pasted) == invite
    for damaged in (word[:-6], word[:30] + word[31:], word[:30] + word[30:].swapcase(), "hearts1_"):
        with pytest.raises(UserError, match="damaged or cut short"):
            Invite.read(damaged)
