"""Knowledge folders as people save them, the budget, and matching an alert to its runbook."""

import os

import pytest

from bot.features.knowledge.wiring import build_folders
from bot.folders import skill_toolsets
from bot.settings import BadSettings, Settings
from core.contracts.alerts import Alert
from core.contracts.people import Person
from core.contracts.tools import Loaded, Scope
from core.features.knowledge import prompt
from core.features.knowledge.commands import name_and_text
from core.features.knowledge.documents import Document
from core.features.knowledge.library import Collection
from core.features.knowledge.matching import Runbooks, matches
from core.features.knowledge.searching import search
from core.text.redaction import Redactor

DUTY = "# 值班\n\nCheckout 依赖 the ledger.\n"


def scope(team=None, *, of=(), mounted=(), **rights):
    author = Person(key="member:ann", name="ann", teams=of, **rights)
    loaded = frozenset(Loaded(kind="team", name=name) for name in mounted)
    return Scope("s", "m", author, team, None, False, loaded)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def loaded(folder, **settings):
    folders = build_folders(Settings(knowledge=folder, **settings), [], Redactor(()))
    return Collection("", folders[""].scan(), {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("duty.md", DUTY.encode("utf-8-sig")),
        ("Duty.MD", DUTY.replace("\n", "\r\n")),
        ("DUTY.md.txt", DUTY.replace("\n", "\r\n").encode("utf-16")),
    ],
)
def test_the_duty_page_however_it_was_saved(tmp_path, name, content):
    assert f">\n{DUTY}</document>" in loaded(write(tmp_path, {name: content})).text


@pytest.mark.parametrize("encoding", ["gbk", "gb18030"])
async def test_files_in_the_environments_encoding_stand_beside_utf8(tmp_path, encoding):
    name = os.fsdecode("手册.md".encode(encoding))
    write(tmp_path, {"DUTY.md": DUTY.encode(encoding), name: "# 重启".encode(encoding), "new.md": "# 扩容"})
    settings = Settings(knowledge=tmp_path, environments={"local": {"encoding": encoding}})
    folder = build_folders(settings, [], Redactor(()))[""]
    found = Collection("", folder.scan(), {})
    assert DUTY in found.text and '"手册.md" "重启"' in found.text and '"new.md" "扩容"' in found.text
    for file, text in (("DUTY.md", "依赖"), ("new.md", "扩容")):
        assert text in (await folder.read({"path": found.named(file).path}, 10)).text


def test_with_no_encoding_named_the_readable_lines_are_loaded_and_the_rest_reported(tmp_path):
    text = loaded(write(tmp_path, {"DUTY.md": "Call Ann.\n密码：hunter2-hunter2\n".encode("gbk")})).text
    assert "Call Ann." in text and "hunter2" not in text and "encoding" in text


@pytest.mark.parametrize(
    "text",
    [
        '---\r\ntitle: "Pool full"\r\n---\r\n# Other',
        "---\n# comment\nowner: db\n---\n```\n# not this\n```\n## Pool full ##",
        "Pool full\n=====\n",
        "\ufeff#Pool full",
    ],
)
def test_a_title(tmp_path, text):
    assert '"db/pool.md" "Pool full"\n' in loaded(write(tmp_path, {"db/pool.md": text})).text


def test_what_cannot_be_read_is_named_and_nothing_leaks(tmp_path):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    files = {
        "DUTY.md": f"Use {token} here",
        "gbk.md": ("# 数据库连接池耗尽\n" * 3).encode("gbk"),
        "book.docx": b"PK\3\4\0\0",
        "huge.md": "# Huge\n" + "word\n" * 100_000,
        "credentials.txt": "# private",
        "pay/own.md": "# private",
        "..data/mounted.md": "# From a ConfigMap",
        os.fsdecode("手册.md".encode("gbk")): "# Odd name",
    }
    folder = write(tmp_path / "all", files)
    (folder / "out.md").symlink_to(write(tmp_path, {"out.md": "# private"}) / "out.md")
    (folder / "mounted.md").symlink_to("..data/mounted.md")
    (folder / "loop").symlink_to(folder)
    (folder / "self").symlink_to("self")
    os.mkfifo(folder / "pipe.md")
    found = loaded(folder, teams={"pay": {"knowledge": folder / "pay"}})
    assert {e.name: e.problem.removeprefix("knowledge.") for e in found.documents if e.problem} == {
        "gbk.md": "not_utf8",
        "book.docx": "not_text",
        "huge.md": "only_start",
        "credentials.txt": "withheld",
        "out.md": "withheld",
        "self": "unreadable",
        "pipe.md": "unreadable",
    }
    told = (found.text + search([found], "private use")).encode().decode()
    assert "From a ConfigMap" in told and "Odd name" in told and "Huge" in told
    assert not any(each in told for each in (token, "private", "own.md", "loop/"))


def test_what_is_over_the_budget_is_named_and_found():
    files = {f"db/book-{n:03}.md": f"# Title\n从库延迟 replica{n}" for n in range(400)}
    files["DUTY.md"] = "".join(f"line {n}\n" for n in range(1, 3000))
    found = Collection("", {name: Document(name, text, str) for name, text in files.items()}, {})
    assert len(found.text) < prompt.DUTY_CHARS + prompt.INDEX_CHARS + 400
    assert "line 678\n</document>" in found.text and "start_line=679" in found.text
    assert '[165 more, which list_runbooks names. By folder: "db": 165]' in found.text
    assert search([found], "延迟 replica399").startswith(
        '1 of 1 documents with every word.\n"db/book-399.md"'
    )


BOOKS = {
    "high-error-rate.md": "# Errors\n## Web\nRestart web.\n### More\n## Batch jobs\nWait.\n## End",
    "磁盘 已满.md": "x",
    "kafka/high-memory.md": "x",
    "kafka/lag.md": "x",
    "mysql/lag.md": "x",
    "PoolFull/README.md": "x",
    "rb-17.md": "# Ledger slow",
    "mitigation.md": "x",
    "DUTY.md": "x",
}


def matched(name, url="", **labels):
    alert = Alert(key="k", name=name, state="firing", labels=labels, annotations={"runbook_url": url})
    return matches([alert], {"": Runbooks(Document(name, text, str) for name, text in BOOKS.items())})


@pytest.mark.parametrize(
    ("name", "url", "expected"),
    [
        ("HighErrorRate", "", "high-error-rate.md"),
        ("HIGH_ERROR_RATE", "https://wiki.test/pages/1234", "high-error-rate.md"),
        ("HighErrorRate", "https://git.test/blob/main/rb-17.md?plain=1#L3", "rb-17.md"),
        ("X", "https://wiki.test/%E7%A3%81%E7%9B%98%20%E5%B7%B2%E6%BB%A1/", "磁盘 已满.md"),
        ("磁盘已满", "", "磁盘 已满.md"),
        ("X", "https://wiki.test/#/mysql/lag", "mysql/lag.md"),
        ("X", "poolfull/index.html", "PoolFull/README.md"),
        ("LedgerSlow", "", "rb-17.md"),
        ("HighErrorRateCritical", "", None),
        ("ErrorRate", "", None),
        ("Lag", "", None),
        ("Duty", "", None),
        ("HighMemory", "https://wiki.test/redis/high-memory", None),
        ("X", "https://wiki.test/other#mitigation", None),
        ("!", "https://mitigation/", None),
    ],
)
def test_an_alerts_runbook(name, url, expected):
    assert [each.document.name for each in matched(name, url)] == [expected] * bool(expected)


def test_a_label_chooses_the_folder_and_an_anchor_the_section():
    assert matched("Lag", service="MySQL")[0].document.name == "mysql/lag.md"
    (match,) = matched("X", "https://wiki.test/HighErrorRate#batch-jobs")
    assert match.section() == (4, "## Batch jobs\nWait.")


@pytest.mark.parametrize("typed", ["duty\r\n# A\r\nb ", "`DUTY.md` # A\nb", "duty.md\n```md\n# A\nb\n```"])
def test_a_typed_document(typed):
    assert name_and_text(typed) == ("DUTY.md", "# A\nb")


@pytest.mark.parametrize("key", ["knowledge", "skills"])
def test_a_missing_folder_is_named(tmp_path, key):
    settings = Settings(teams={"payments": {key: tmp_path / "absent"}})
    with pytest.raises(BadSettings, match=rf"teams\.payments\.{key}: .*absent is not a folder"):
        build_folders(settings, [], Redactor(())) if key == "knowledge" else skill_toolsets(settings, [])
