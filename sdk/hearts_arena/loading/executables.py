"""This module tells which system an executable is built for."""

from pathlib import Path

_OTHER_SYSTEMS = {b"MZ": "Windows", b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS"}
_ELF_MACHINES = {62: "x86_64", 183: "aarch64"}


def foreign_system(program: Path, architecture: str) -> str | None:
    """This function names what a program is built for, or returns None if Linux on `architecture` may well run it."""
    with program.open("rb") as file:
        head = file.read(20)
    built_for = next((system for magic, system in _OTHER_SYSTEMS.items() if head.startswith(magic)), architecture)
    if head.startswith(b"\x7fELF"):
        built_for = _ELF_MACHINES.get(int.from_bytes(head[18:20], "little"), architecture)
    return None if built_for == architecture else built_for
