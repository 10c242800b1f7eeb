"""The file tools, on real files."""

import os

import pytest

from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.config import Limits
from core.contracts.tools import Invocation


@pytest.fixture
def work(tmp_path):
    work = tmp_path / "work"
    (work / "data").mkdir(parents=True)
    for hidden in (work / "sitrep.toml", work / "data" / "store", tmp_path / "work-other"):
        hidden.write_text("hidden words\n")
    (work / "outside").symlink_to(tmp_path / "work-other")
    (work / "inside").symlink_to(work / "data")
    (work / "loop").symlink_to(work / "loop")
    (work / "hard").hardlink_to(work / "sitrep.toml")
    return work


@pytest.fixture
def local(work):
    settings = EnvironmentSettings(workdir=work, read_paths=[work.parent / "logs"])
    return LocalEnvironment("local", settings, [work / "sitrep.toml", work / "data"])


def call(tool, seconds=30, **arguments):
    return Invocation(tool=tool, arguments=arguments, session="s", seconds=seconds)


async def run(local, tool, **arguments):
    text = (await local.run(call(tool, **arguments))).text
    assert len(text) <= Limits().tool_output_chars
    return text


@pytest.mark.parametrize("tool", ["list_files", "read_file", "tail_file", "search_files"])
@pytest.mark.parametrize(
    "path",
    ["sitrep.toml", "data", "inside/store", "hard", "outside", "../work-other", "loop/../outside", "a\0b"],
)
async def test_paths_out_of_reach_are_refused(local, tool, path):
    invocation = call(tool, path=path, **({"pattern": "."} if tool == "search_files" else {}))
    verdict, output = await local.review(invocation), await local.run(invocation)
    assert verdict.action == "refuse" and verdict.reason
    assert (output.ok, output.text) == (False, verdict.reason)


@pytest.mark.parametrize("path", ["/proc/self/status", "/sys", "/dev/null"])
async def test_kernel_files_are_refused_even_inside_a_root(path):
    local = LocalEnvironment("local", EnvironmentSettings(read_paths="/"), [])
    assert (await local.review(call("read_file", path=path))).action == "refuse"


async def test_a_search_keeps_within_reach_and_says_what_it_skipped(local, work):
    (work / "notes").write_text("first\nopen WORDS\n")
    (work / "again").symlink_to(work)
    os.mkfifo(work / "pipe")
    text = await run(local, "search_files", pattern="words")
    assert text.startswith("1 matching lines") and "2: open WORDS" in text
    assert "hidden" not in text and "not readable" in text and "binary or special" in text


async def test_read_paths_are_reached_and_listed(local, work):
    (logs := work.parent / "logs").mkdir()
    (logs / "app.log").write_text("started")
    assert (await local.review(call("read_file", path=str(logs / "app.log")))).action == "run"
    assert (await run(local, "read_file", path="../logs/app.log")).endswith("of 1:\nstarted")
    listing = await run(local, "list_files")
    assert f"Also readable: {logs}" in listing and "sitrep.toml  (not readable)" in listing


@pytest.mark.parametrize("tool", ["read_file", "tail_file"])
async def test_what_is_not_text_is_named(local, work, tool):
    os.mkfifo(work / "pipe")
    (work / "core").write_bytes(b"\x7fELF\0\0")
    named = {"pipe": "not a regular file", "core": "binary", ".": "is a folder", "gone": "No such file"}
    for path, cause in named.items():
        assert cause in await run(local, tool, path=path)


async def test_line_endings_a_bom_and_colours_read_like_clean_text(local, work):
    (work / "log").write_bytes("\ufeff\x1b[31mERROR\x1b[0m 磁盘\r\nok\r\n".encode())
    for tool in ("read_file", "tail_file"):
        assert (await run(local, tool, path="log")).endswith(":\nERROR 磁盘\nok")
    assert "1: ERROR 磁盘" in await run(local, "search_files", path="log", pattern="^error 磁盘$")


async def test_following_the_notes_reads_every_line_once(local, work, monkeypatch):
    monkeypatch.setattr("adapters.environments.tools.textfile.BLOCK", 16_384)
    lines = [f"line {number} " + "x" * (number % 7 * 300) for number in range(60)]
    (work / "log").write_text("\n".join(lines) + "\n")
    read = []
    while True:
        _, *window = (await run(local, "read_file", path="log", start_line=len(read) + 1)).split("\n")
        if not window[-1].startswith("[cut"):
            break
        read += window[:-1]
        assert f"start_line={len(read) + 1}" in window[-1]
    assert read + window == lines


async def test_a_search_counts_all_and_shows_the_first_and_newest(local, work):
    (work / "log").write_text("".join(f"request {n} {'failed' if n % 2 else 'ok'}\n" for n in range(16_000)))
    text = await run(local, "search_files", path="log", pattern="failed")
    assert text.startswith("8000 matching lines") and "(first of 8000 alike) 2: request 1 f" in text
    assert text.endswith("16000: request 15999 failed")


async def test_a_huge_log_is_read_from_its_end(local, work):
    with (work / "log").open("wb") as log:
        log.seek(50 << 30)  # a hole, which takes no disk
        log.write(b"\n" + b"fine\n" * 2000 + b"out of memory\n")
    assert (await run(local, "tail_file", path="log", lines=2)).endswith("2 lines:\nfine\nout of memory")
    assert "[cut" in await run(local, "tail_file", path="log", lines=10**9)
    found = await run(local, "search_files", path="log", pattern="memory")
    assert "\nout of memory" in found and "only the last 64.0 MiB" in found
    assert "Stopped" in await run(local, "read_file", path="log", seconds=0.2)


@pytest.mark.parametrize("tool", ["read_file", "tail_file", "search_files"])
async def test_a_long_line_is_never_cut_inside_a_word(local, work, tool):
    (work / "log").write_text("zq-name:value/zq " * 40_000 + "\nnext\n")
    text = await run(local, tool, path="log", **({"pattern": "zq"} if tool == "search_files" else {}))
    assert "cut: " in text
    assert {word for word in text.split() if "zq" in word} == {"zq-name:value/zq"}


@pytest.mark.parametrize(
    ("pattern", "said"),
    [("(", "not a valid"), ("(a{999}){999}", "too large"), ("^(a|aa)+$", "out of time")],
)
async def test_a_troublesome_pattern_ends_with_its_cause(local, work, monkeypatch, pattern, said):
    monkeypatch.setattr("adapters.environments.tools.search.SECONDS", 0.2)
    (work / "log").write_text("a" * 80 + "!\n")
    assert said in await run(local, "search_files", path="log", pattern=pattern)


async def test_a_long_listing_is_paged_and_any_name_can_be_stored(local, work):
    (folder := work / "many").mkdir()
    for name in [*map(str, range(119)), os.fsdecode(b"caf\xe9")]:
        (folder / name).touch()
    first = await run(local, "list_files", path="many")
    rest = await run(local, "list_files", path="many", skip=100)
    assert "[cut: 20 more; use skip=100]" in first and len(rest.splitlines()) == 21
    assert b"caf?" in (first + rest).encode()
