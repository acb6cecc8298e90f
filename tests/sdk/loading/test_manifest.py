import pytest

from hearts_arena.errors import Remark, UserError
from hearts_arena.loading.manifest import Manifest
from hearts_arena.loading.source import find_bot

TEXT = '# A bot\nname = "Zoë"\n\nRun =\xa0["node", "bot.js"]\n[HOSTED]\nrun = ["./bot"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_way_of_saving_it(tmp_path, encoding, newline):
    (tmp_path / "Bot.TOML").write_text(TEXT, encoding=encoding, newline=newline)
    for path in (tmp_path, tmp_path / "Bot.TOML"):
        source = find_bot(str(path))
        assert (source.name, source.manifest) == ("Zoë", Manifest("Zoë", ("node", "bot.js"), ("./bot",)))


def test_a_line_bot_with_builds(tmp_path):
    text = 'Protocol = "Lines"\nBUILD = ["make"]\nrun = ["bot"]\n[hosted]\nBuild = ["make", "static"]\n'
    (tmp_path / "bot.toml").write_text(text)
    wanted = Manifest(run=("bot",), build=("make",), hosted_build=("make", "static"), uses_lines=True)
    assert find_bot(str(tmp_path)).manifest == wanted


def test_windows_1252_is_read_with_a_remark(tmp_path):
    (tmp_path / "bot.toml").write_text(TEXT, encoding="cp1252")
    with pytest.warns(Remark, match="bot.toml was read as Windows-1252"):
        assert find_bot(str(tmp_path)).name == "Zoë"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('run = "node bot.js"', "list of arguments"),
        ("run = []", "list of arguments"),
        ('runs = ["a"]', "no key 'runs'"),
        ('run = ["a"]\nRUN = ["b"]', "given twice"),
        ('run = ["C:\\Users"]', "write / for each"),
        ('name = 3\nrun = ["a"]', "must be text"),
        ('name = "\0\1\2\xe9"', "not UTF-8"),
        ('hosted = ["a"]', r"\[hosted\] section"),
        ("run = " + "[" * 20_000, "not valid TOML"),
        ("#" * 70_000, "limit of 64 KiB"),
        ('protocol = "stdio"\nrun = ["a"]', 'must be "lines" or "grpc"'),
        ('protocol = "lines"', "a line bot needs a command"),
        ('run = ["a"]\n[hosted]\nbuild = "make"', "`build` must be a list"),
    ],
    ids=range(13),
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "bot.toml").write_text(text, encoding="cp1252")
    with pytest.raises(UserError, match=f"bot.toml: .*{cause}"):
        find_bot(str(tmp_path))
