"""Which archives are skills."""

import io
import stat
import warnings
import zipfile

import pytest

from adapters.environments.skills.document import parse
from adapters.environments.skills.installed import page
from core.contracts.tools import NotRun
from core.contracts.values import Refused
from core.features.skills.archive import MOST_BYTES, MOST_FILES, unpack

MAIN = "---\ndescription: Find what filled a disk\n---\nCompare with references/sizes.md."
LINK = zipfile.ZipInfo("notes.md")
LINK.external_attr = (stat.S_IFLNK | 0o777) << 16


def zipped(*members, method=zipfile.ZIP_DEFLATED):
    with (
        warnings.catch_warnings(action="ignore"),  # of a name that is there twice
        zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive,
    ):
        for name, content in members:
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("top", "main", "name"),
    [
        ("", "SKILL.md", "outer"),
        ("./", "skill.md", "outer"),
        ("disk/", "SKILL.md", "disk"),
        ("disk\\", "SKILL.md", "disk"),
    ],
)
def test_an_archive_reads_the_same_however_it_was_packed(top, main, name):
    members = [("参考/a.md", "大小\r\n"), (main, "\ufeff" + MAIN), ("参考/", ""), ("logo.png", b"\x89\0")]
    clutter = [("__MACOSX/._x", "x"), (".DS_Store", "x")]
    archive = unpack(zipped(*clutter, *((top + path, each) for path, each in members)), "outer", parse)
    assert archive.document.name == name
    assert list(archive.texts.items()) == [("SKILL.md", MAIN), ("logo.png", None), ("参考/a.md", "大小\r\n")]


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        *(([(path, "x")], "bad_path") for path in ("../a", "a/../../b", "/a", "C:\\a", "..\\a", "a\u202eb")),
        ([("a" * 201, "x")], "bad_path"),
        ([(LINK, "../elsewhere")], "link"),
        ([("SKILL.md", "another")], "twice"),
        ([("./skill.MD", "another")], "twice"),
        ([("a", "0" * MOST_BYTES)], "too_large"),
        ([(str(number), "") for number in range(MOST_FILES)], "too_large"),
    ],
)
def test_a_member_that_breaks_a_rule_refuses_the_whole(members, cause):
    with pytest.raises(Refused) as refused:
        unpack(zipped(("SKILL.md", MAIN), *members), "disk", parse)
    assert refused.value.key == f"skill_archive.{cause}"


def test_what_is_no_skill_says_why():
    for content, cause in [
        (zipped(("SKILL.md", MAIN))[:-9], "damaged"),
        (zipped(("SKILL.md", MAIN), method=zipfile.ZIP_BZIP2), "damaged"),
        (zipped(), "no_skill"),
        (zipped(("a/SKILL.md", MAIN), ("b/SKILL.md", MAIN)), "no_skill"),
        (zipped(("help/SKILL.md", MAIN)), "bad_skill"),
    ]:
        with pytest.raises(Refused) as refused:
            unpack(content, "disk", parse)
        assert refused.value.key == f"skill_archive.{cause}"


def test_the_agent_pages_through_only_the_skills_own_text():
    texts = {"SKILL.md": MAIN, "ref/a.md": "one\ntwo three", "logo.png": None}
    assert page(texts, "./ref/a.md", 2, 0, 3).splitlines()[1:] == [
        "two",
        "[cut: go on with start_line=2, skip_chars=3]",
    ]
    assert page(texts, "ref/", 1, 0, 99).splitlines()[1:] == ["ref/a.md"]
    for path in ("../other/SKILL.md", "logo.png"):
        with pytest.raises(NotRun):
            page(texts, path, 1, 0, 99)
