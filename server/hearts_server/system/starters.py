"""This module has the files of the bots that `hearts new` writes."""

from enum import StrEnum

from hearts_server.system.installation import bundled


class Language(StrEnum):
    PYTHON = "python"
    JS = "js"
    JAVASCRIPT = "javascript"
    GO = "go"
    JAVA = "java"
    CPP = "cpp"
    RUST = "rust"


_FILES = {
    Language.GO: ("bot.go", "go.mod", "bot.toml"),
    Language.JAVA: ("Bot.java", "bot.toml"),
    Language.CPP: ("bot.cpp", "bot.toml"),
    Language.RUST: ("bot.rs", "bot.toml"),
}
_JAVASCRIPT_FILES = ("bot.js", "arena.js", "bot.toml", "package.json")
_PROTOCOL_OF_PLAY = ("hearts_arena/v1/cards.proto", "hearts_arena/v1/referee.proto")


def starter_files(language: Language) -> dict[str, bytes]:
    """This function returns a new bot's files, with the one to edit first."""
    if language is Language.PYTHON:
        return {"bot.py": bundled("examples/starter.py").read_bytes()}
    if language in _FILES:
        return {name: bundled(f"examples/{language}/{name}").read_bytes() for name in _FILES[language]}
    code = {name: bundled(f"examples/javascript/{name}").read_bytes() for name in _JAVASCRIPT_FILES}
    return code | {f"proto/{name}": bundled(f"proto/{name}").read_bytes() for name in _PROTOCOL_OF_PLAY}
