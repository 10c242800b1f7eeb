"""Attached folders, and attachments in a sandbox."""

import pytest

from adapters.environments import attached
from core.features.files import names
from core.features.files.limits import Tally
from tests.api import client
from tests.flows.test_attachments import last, read, without_child
from tests.flows.test_tasks import background
from tests.standins.base import until
from tests.standins.model import Call


def test_a_folder_is_one_attachment_of_at_most_50_files():
    tally = Tally()
    assert [tally.add(f"logs/{n}", 1) for n in range(51)] == [""] * 50 + ["folder_full"]
    assert [tally.add(f"{n}.log", 1) for n in range(9)] == [""] * 8 + ["too_many"]
    assert tally.add("more/a", 1) == "too_many"


def test_paths_are_kept_inside_their_folder_and_apart_from_earlier_ones():
    assert names.tidy_path("/../日志\\web//./a\u202e\n.log") == "日志/web/a.log"
    namer = names.Namer(["logs/a", "notes"])
    given = [namer.name(each) for each in ("logs/a", "logs/b/c", "logs/b", "logs/a", "notes/a", "logs")]
    assert given == [
        "logs (2)/a",
        "logs (2)/b/c",
        "logs (2)/b (2)",
        "logs (2)/a (2)",
        "notes (2)/a",
        "logs (3)",
    ]


async def test_copies_follow_the_store_whatever_their_names(tmp_path):
    class Files:
        async def ids(self, session):
            return wanted

        async def content(self, id):
            return id.encode()

    folder, wanted = tmp_path / "copies", {"a/b/old": "1", "../up": "2", "日" * 100 + ".log": "3"}
    assert await attached.copy(Files(), "s", folder)
    assert sorted(path.read_text() for path in folder.rglob("*") if path.is_file()) == ["1", "2", "3"]
    wanted = {}
    assert not await attached.copy(Files(), "s", folder)
    assert list(tmp_path.rglob("*")) == [folder]


@pytest.mark.needs("bwrap")
async def test_a_folder_is_listed_and_only_its_sessions_sandbox_reads_it(world, monkeypatch):
    without_child(world, monkeypatch)
    await client.start(world, environments={"local": {"kind": "sandbox"}})
    ann = client.Client(world, "ann")
    session, other = await ann.new(), await ann.new()
    given = [("logs/web", "a.log", "disk 7zq\npassword=Madeup-4711x"), ("logs", "b.log", "calm")]
    given += [("", f"{n}.txt", "loose") for n in range(9)]
    ids = [(await ann.upload(session, name, text.encode(), folder=folder))[1] for folder, name, text in given]
    assert "at most 9 files or folders" in (await ann.refused("message/send", session, files=ids))[1]

    async def run(where, command):
        await ann.answered(where, Call("bash", {"command": command}))
        return last(world, "tool")[-1]

    cat = "cat /attachments/logs/web/a.log"
    turn = await ann.answered(session, read(name="logs/", search="disk"), files=ids[:10])
    prompt = last(world, "user")[-1]
    assert '"logs/b.log": "4 bytes"' in prompt and "7zq" not in prompt and "loose" in prompt
    assert "/attachments" in last(world, "system")[0]
    assert "logs/web/a.log: 1 matching" in last(world, "tool")[-1] and "b.log" not in last(world, "tool")[-1]
    said = await run(session, f"{cat} | rev; echo x > /attachments/0.txt")
    assert "qz7 ksid" in said and "]detcader[" in said and "Read-only file system" in said
    assert "No such file" in await run(other, cat)

    fork = (await ann("fork", session, invocation_id=turn, team=None, environment=None))["session_id"]
    await ann.answered(fork, background(f"{cat} | tr a-z A-Z"))
    await until(lambda: world.model.saw("DISK 7ZQ", "user"), 30, "the command's result")

    copies = list(world.folder.rglob("*-attachments"))
    assert copies
    await ann("delete", session)
    await ann("delete", fork)
    await until(lambda: not any(each.exists() for each in copies), 30, "the copies to go")
