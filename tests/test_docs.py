"""These tests run the docs' examples, follow their links, and check that two lists in them are complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import ROOT, hearts, hearts_json

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.slow
def test_the_tutorial_from_start_to_finish():
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    said = []
    for language, text in blocks(TUTORIAL):
        if language == "python":
            Path(text.split()[1]).write_text(text, encoding="utf-8")
        for line in text.splitlines() if language == "sh" else ():
            done = subprocess.run(line, shell=True, env=env, capture_output=True, text=True, check=False)
            assert done.returncode == line.endswith("# Fails."), f"{line}\n{done.stdout}\n{done.stderr}"
            assert line.partition("# Says: ")[2] in done.stdout
            said.append(done.stdout)
    assert said[-1].startswith("Better")


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(text, id=f"{page.stem}-{number}", marks=[pytest.mark.slow] * (page.stem in ("lab", "training")))
        for page in PAGES
        for number, (language, text) in enumerate(blocks(page))
        if language == "python" and page != TUTORIAL and "sb3_contrib" not in text  # That needs PyTorch.
    ],
)
def test_an_example(code):
    Path("example.py").write_text(code, encoding="utf-8")
    if code.startswith(("# client.py", "# lines.py")):
        protocol = 'protocol = "lines"\n' if code.startswith("# lines.py") else ""
        Path("bot.toml").write_text(protocol + 'run = ["python", "example.py"]')
        assert hearts_json("play", ".")["games"][0]["faults"] == [0] * 4
    elif "Bot):" in code and "lab." not in code:
        assert hearts_json("play", "example.py")["games"][0]["faults"] == [0] * 4
    else:
        if "aec_env" in code:
            pytest.importorskip("pettingzoo")
        if "games.jsonl" in code:
            hearts("play", "--record", "games.jsonl")
        subprocess.run([sys.executable, "example.py"], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor


def test_the_readme_names_all_that_run_installs():
    script = (ROOT / "run").read_text(encoding="utf-8")
    packages = [name.strip('"') for name in re.findall(r'\|\| install_system ("[^"]+"|\S+)', script)]
    environments = re.findall(r"\.venv[\w-]*|requirements-\w+\.txt", script)
    assert packages and environments
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("`", "")
    section = readme.partition("## What ./run installs")[2]
    for name in {*packages, *environments}:
        assert re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", section, re.IGNORECASE), name


def test_each_benchmark_is_reported_on_the_performance_page_alone():
    scripts = {path.stem for path in (ROOT / "tests/benchmarks").glob("[!_]*.py")}
    reported = {
        (page.name, script)
        for page in PAGES
        for script in re.findall(r"python (?:-m )?tests.benchmarks.(\w+)", page.read_text(encoding="utf-8"))
    }
    assert reported == {("performance.md", script) for script in scripts}
