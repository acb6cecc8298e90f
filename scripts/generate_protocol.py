"""Writes sdk/hearts_arena/v1 from proto/. With --check it writes nothing, and fails if that folder is stale.

Run it as `./run generate`, which provides the pinned generator.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "proto"
PACKAGE = Path("hearts_arena/v1")
TARGET = ROOT / "sdk" / PACKAGE
INIT = b'"""Generated from proto/hearts_arena/v1 by `./run generate`. Do not edit."""\n'


def generate() -> dict[str, bytes]:
    protos = sorted((SOURCES / PACKAGE).glob("*.proto"))
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={SOURCES}"]
        command += [f"--plugin=protoc-gen-{name}={tools / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")]
        command += [f"--{kind}_out={out}" for kind in ("python", "grpc_python")]
        command += [f"--{kind}_out=quiet:{out}" for kind in ("mypy", "mypy_grpc")]
        subprocess.run([*command, *map(str, protos)], check=True)
        files = {path.name: path.read_bytes() for path in (Path(out) / PACKAGE).iterdir()}
    for proto in protos:
        if "\nservice " not in proto.read_text():
            del files[f"{proto.stem}_pb2_grpc.py"], files[f"{proto.stem}_pb2_grpc.pyi"]
    return {**files, "__init__.py": INIT}


def main() -> None:
    wanted = generate()
    present = {path.name: path.read_bytes() for path in TARGET.iterdir() if path.is_file()}
    stale = sorted(name for name in wanted.keys() | present.keys() if wanted.get(name) != present.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"The generated code is stale ({', '.join(stale)}). Run ./run generate, and commit the result.")
    for name in stale:
        if name in wanted:
            (TARGET / name).write_bytes(wanted[name])
        else:
            (TARGET / name).unlink()


if __name__ == "__main__":
    main()
