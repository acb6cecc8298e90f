"""These tests run uploads that use much memory, crash, or break a rule, and read what their authors are told."""

import os
import shutil
from pathlib import Path

import pytest

from hearts_arena.v1 import bots_pb2 as pb
from hearts_server.hosting.advice import broken_rule
from hearts_server.hosting.limits import HostingOptions
from hearts_server.hosting.output import Output
from tests.support.commands import ROOT, hearts, hearts_json, refusal, write_bot
from tests.support.ladders import quick_ladder
from tests.support.real_bots import write_files, write_line_bot
from tests.support.tools import need
from tests.support.uploads import Author, games_of, needs_sandbox, refused, zip_of
from tests.support.waiting import eventually

SMALL = HostingOptions(memory_bytes=256 << 20)
MAPPING = """
    import ctypes, mmap, threading, time
    def fill(memory):
        memory[::4096] = b"x" * (len(memory) // 4096)
        return memory
    def start_of(memory):
        return ctypes.addressof(ctypes.c_char.from_buffer(memory))
    libc, kept = ctypes.CDLL(None), []
"""
# Each takes 640 MiB at most.
ROUTES = {
    "the heap": "kept.append(b'x' * (16 << 20))",
    "a shared mapping": "kept.append(fill(mmap.mmap(-1, 16 << 20)))",
    "pages that it lets go of": "kept.append(fill(mmap.mmap(-1, 16 << 20))); kept[-1].madvise(mmap.MADV_DONTNEED)",
    "pages that it unmaps": "kept.append(fill(mmap.mmap(-1, 16 << 20))); "
    "libc.munmap(ctypes.c_void_p(start_of(kept[-1]) + 4096), ctypes.c_size_t((16 << 20) - 4096))",
}
FILLERS = {
    "go": ("bot.go", "func main() {", "var kept []byte\nfunc main() {\nkept = make([]byte, SIZE << 20)\n"
           "for i := range kept { kept[i] = 1 }"),
    "java": ("Bot.java", "throws IOException {", "throws IOException {\nbyte[] kept = new byte[SIZE << 20];\n"
             "java.util.Arrays.fill(kept, (byte) 1); System.getProperties().put(0, kept);"),
}  # fmt: skip
NODE_FILLER = """
    const kept = Array.from({ length: SIZE / 8 }, () => new Array(1 << 20).fill(0.5));
    require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const [, kind, id, legal] = line.match(/^(pass|play) id=(\\d+).* legal=(\\S+)/) ?? [];
      if (kind) console.log("answer", id, ...legal.split(",").slice(0, kind === "pass" ? 3 : 1), kept.length ? "" : 0);
    });
"""


def trial(bot, status=0, **options):
    (case,) = hearts_json("check", bot, "--hosted", status=status, **options)["cases"]
    return f"{case['detail']}\n{case['output']}"


@needs_sandbox
@pytest.mark.slow
async def test_memory_counts_by_any_route_but_not_while_it_is_only_reserved(store, start_node):
    await quick_ladder(store)
    async with start_node(hosting=SMALL) as node:
        eve = await Author.joining(node, "eve")
        for name, route in ROUTES.items():
            response = await eve.submit(top=f"{MAPPING}\n    for _ in range(40): {route}")
            assert "more than the limit of 256 MiB of memory" in response.refusal, name
        grow = f"def grow():\n        for _ in range(40): {ROUTES['the heap']}\n        time.sleep(30)"
        first_thread_ends = "threading.Timer(0.2, grow).start(); libc.pthread_exit(0)"
        response = await eve.submit(top=f"{MAPPING}\n    {grow}\n    {first_thread_ends}")
        assert "256 MiB of memory" in response.refusal
        reserved = "big = mmap.mmap(-1, 4 << 30, mmap.MAP_PRIVATE); small = fill(mmap.mmap(-1, 100 << 20))"
        await eve.enter(top=f"{MAPPING}\n    {reserved}")


@needs_sandbox
@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["go", "java", "node", "node 24"])
def test_each_runtime_can_fill_600_mib_and_is_told_when_it_takes_too_much(runtime):
    env = {}
    if runtime == "node 24":
        if not (ROOT / ".venv-node/bin/node").exists():
            pytest.skip("Node.js 24 is not installed")
        env = {"PATH": f"{ROOT / '.venv-node/bin'}{os.pathsep}{os.environ['PATH']}"}
    for size, status in ((600, 0), (1504, 1)):
        if runtime in FILLERS:
            need({"java": "javac"}.get(runtime, runtime))
            hearts("new", bot := Path(f"bot{size}"), "--language", runtime)
            name, place, filled = FILLERS[runtime]
            (bot / name).write_text((bot / name).read_text().replace(place, filled.replace("SIZE", str(size))))
        else:
            need("node")
            manifest = 'protocol = "lines"\nrun = ["node", "bot.js"]'
            bot = write_files(f"bot{size}", {"bot.toml": manifest, "bot.js": NODE_FILLER.replace("SIZE", str(size))})
        assert ("1,024 MiB of memory" in trial(bot, status, env=env)) == bool(status)


@needs_sandbox
@pytest.mark.slow
def test_hosting_lists_only_the_runtimes_that_start(processes, javascript_bot, monkeypatch):
    need("java")
    hearts("join", "ada", "--server", (node := processes.serve("--upload-memory", 512)).grpc)
    offer = hearts_json("hosting")
    assert offer["node"][0].isdigit() and offer["java"][0].isdigit()
    assert hearts_json("submit", javascript_bot)["accepted"]
    node.signal()
    node.ends()
    # This one starts anywhere but in the sandbox, which does not have the test's folder.
    write_files("fake/bin", {"node": f'#!/bin/sh\n[ -e {Path.cwd()}/config ] && exec {shutil.which("node")} "$@"'})
    Path("fake/bin/node").chmod(0o755)
    node = processes.serve(env={"PATH": f"{Path('fake/bin').resolve()}{os.pathsep}{os.environ['PATH']}"})
    monkeypatch.setenv("HEARTS_SERVER", node.grpc)
    assert hearts_json("hosting")["node"] is None and "cannot use node" in node.stderr
    assert "`hearts hosting` does not list" in refusal("submit", javascript_bot, "--name", "other")


@needs_sandbox
@pytest.mark.slow
async def test_a_refusal_names_the_rule_and_appears_in_the_log(store, start_node):
    await quick_ladder(store)
    deeds = {
        "import os; os.fork()": "only one process",
        "import multiprocessing; multiprocessing.Pool(2)": "only one process",
        "open('notes', 'w')": "Write to /tmp",
        "import socket; socket.create_connection(('127.0.0.1', 9))": "has no network",
    }
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        await refused(ada.logs("first"), "NOT_FOUND")
        for deed, rule in deeds.items():
            assert rule in (await ada.submit("first", top=f"print('starting')\n{deed}")).refusal
        await refused(ada.send(b"no archive", "second"), "INVALID_ARGUMENT")
        fault, printed = (await ada.logs("FIRST")).entries[:2]
        assert (fault.kind, fault.version_number) == (pb.LOG_KIND_FAULT, 0) and "has no network" in fault.text
        assert printed.text.startswith("starting") and "ConnectionRefusedError" in printed.text
        assert "no zip or tar.gz" in (await ada.logs("")).entries[0].text
        await refused((await Author.joining(node, "bob")).logs("first"), "NOT_FOUND")

        later = "if os.environ['HEARTS_TABLES'] != '1': open('notes', 'w')\nreturn view.legal[0]"
        await ada.enter("first", top="import os", play=later)
        await eventually(lambda: _in_version_1(ada, "Write to /tmp"))
        assert any(entry.version_number == 0 for entry in (await ada.logs("first")).entries)


async def _in_version_1(author, text):
    return any(text in entry.text and entry.version_number == 1 for entry in (await author.logs("first")).entries)


@needs_sandbox
@pytest.mark.slow
async def test_a_line_bot_is_charged_one_prompt_at_a_time_and_its_mistakes_are_named(store, start_node):
    await quick_ladder(store, clock=(0.5, 0))

    def archive(*arguments, **options):
        return zip_of({path.name: path.read_bytes() for path in write_line_bot("b", *arguments, **options).iterdir()})

    answer = "print('answer', view['id'], *cards, flush=True)"
    async with start_node() as node:
        ada = await Author.joining(node, "ada")
        for mistake, told in {
            "print('answer', view['id'], *cards)": "flush its output",
            "print('answer', 0, *cards, flush=True)": "wrong id",
            "while True: print('x' * 999, end='')": "longer than the limit",
            "break": "too early",
        }.items():
            assert told in (await ada.send(archive(mistake))).refusal
        # Once it has many games, it becomes so slow that 25 clocks at once would run out.
        slow = f"print('[' + view['game'] + '] thinking')\ntime.sleep(0.05 * (400 < int(view['id']) < 450))\n{answer}"
        version, live = (await ada.send(archive(slow, top="time.sleep(1)"))).version, await node.ladders.get("")
        await eventually(lambda: games_of(live, version) >= 25)
        assert (await ada.logged("thinking")).game_id and (await ada.versions())[0].faults == 0


@needs_sandbox
@pytest.mark.slow
def test_a_time_out_in_the_trial_shows_where_the_bot_was():
    stuck = "while True:\n    try: time.sleep(1)\n    except: pass"
    assert 'File "/bot/bot.py", line 10 in play' in trial(
        write_bot("b/bot.py", top="import time", play=stuck).parent, 1
    )


@needs_sandbox
@pytest.mark.slow
def test_a_crash_shows_its_start_after_much_other_output():
    need("javac")
    hearts("new", "java", "--language", "java")
    code, first = Path("java/Bot.java"), "if (trick.isEmpty()) return legal.get(0);"
    crash = 'if (view.get("round_number").equals("1")) return play(view);\nSystem.out.println(view);\n'
    code.write_text(code.read_text().replace(first, crash + first))
    told = trial("java", 1)
    assert 'Exception in thread "main" java.lang.StackOverflowError' in told and "Picked up" not in told


@pytest.mark.parametrize("before", [0, 3, 5000])
def test_an_excerpt_has_the_start_the_last_turns_start_and_the_end(before):
    output = Output()
    output.add(b"loaded\n" + b"chatter\n" * before)
    output.begin_turn()
    for part in (b"fatal error\n", b"frame\n" * 50_000, b"exit status 2\n"):
        output.add(part)
    lines = output.excerpt().split("\n")
    assert (lines[0], lines[-1], lines.count("fatal error")) == ("loaded", "exit status 2", 1) and len(lines) < 1500
    assert set(lines) <= {"loaded", "chatter", "fatal error", "frame", "exit status 2", "[...]"} and "[...]" in lines


def test_an_excerpt_of_little_output_is_all_of_it():
    output = Output()
    for line in (b"a\n", b"b\n" * 1000, b"c\n"):
        output.begin_turn()
        output.add(line)
    assert output.excerpt() == "a\n" + "b\n" * 1000 + "c"


@pytest.mark.parametrize("error", ["ModuleNotFoundError: No module named 'x'", "FileNotFoundError: 'problemfile'"])
def test_the_letters_of_an_errno_inside_another_word_name_no_rule(error):
    assert broken_rule(error, HostingOptions()) == ""
    assert "no network" in broken_rule("Error: getaddrinfo ENOTFOUND example.org", HostingOptions())
