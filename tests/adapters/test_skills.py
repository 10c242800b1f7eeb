"""SKILL.md as people save it, and what the `skill` tool reaches."""

import re

import pytest

from bot.folders import skill_problems, skill_toolsets
from bot.settings import Settings
from core.contracts.tools import Loaded, NotRun
from tests.adapters.test_bash import call
from tests.core.test_knowledge import scope

PROSE = "Use when: pods restart. Tell #ops"


def write(shelf, name, description="Does a thing", body="Do it.", *, raw=None):
    (shelf / name).mkdir(parents=True, exist_ok=True)
    raw = raw or f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
    (file := shelf / name / "SKILL.md").write_bytes(raw if isinstance(raw, bytes) else raw.encode())
    return file


def skills_in(folder, private=(), **settings):
    return skill_toolsets(Settings(skills=folder, **settings), private)[0]


@pytest.mark.parametrize(
    "raw",
    [
        f"---\nname: k8s-check\ndescription: {PROSE}\n---\nDo it.\n",
        f"\ufeff\r\n--- \r\nname: K8s-Check # ours\r\ndescription: '{PROSE}'\r\n---\r\n\r\nDo it.",
        "---\ndescription: >-\n  Use when: pods restart.\n\n  Tell #ops\nname: 'k8s-check'\n---\nDo it.",
        "---\ndescription:\n  Use when: pods restart.\n  Tell #ops\nargument-hint: [a] [b]\n---\nDo it.",
        f"---\nmetadata:\n  name: other\nname：k8s-check\ndescription：{PROSE}\n---\nDo it.",
        "---\ndescription: Use when: pods restart.\nTell #ops\n# ours\nName: k8s-check\n---\nDo it.",
        "---\ndescription: Use when: pods restart. Tell\n#ops\nlicense: MIT\n---\nDo it.",
        '---\ndescription: "Use when: pods\nrestart. Tell #ops"\nallowed-tools:\n- bash\n---\nDo it.',
        "---\ndescription: | # long\nUse when: pods restart.\nTell #ops\n---\nDo it.",
        f"---\n  name: “k8s-check”\n  description:\u00a0“{PROSE}”\n---\u00a0\nDo it.",
        f"---\r\ndescription: {PROSE}\r\n---\r\nDo it.".encode("utf-16"),
    ],
)
async def test_as_people_save_it(tmp_path, raw):
    write(tmp_path, "k8s-check", raw=raw)
    skills = skills_in(tmp_path)
    assert (skills.commands(None), skills.problems) == ({"k8s-check": PROSE}, [])
    output = await skills.run(call("skill", name="/K8s-check"), scope())
    assert output.text.split("\n")[1:] == ["Do it."]
    assert output.loaded == (Loaded(kind="skill", name="k8s-check"),)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Finds leaks.\nNote: slow. See\nhttps://wiki/x", "Finds leaks. Note: slow. See https://wiki/x"),
        ("磁盘巡检。\n适用场景：磁盘满", "磁盘巡检。 适用场景：磁盘满"),
        ('"Disk full" alerts: start here', '"Disk full" alerts: start here'),
        ("'When it's full'", "When it's full"),
        (">90% full", ">90% full"),
    ],
)
def test_a_description_is_prose(tmp_path, written, meant):
    write(tmp_path, "disk", written)
    assert skills_in(tmp_path).commands(None) == {"disk": meant}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("# No front matter", "between two lines of ---"),
        ("---\nname: bad\n---\nDo it.", "no description"),
        ("---\ndescription: x\n---\n", "no instructions"),
        ('---\ndescription: "open\n---\nDo it.', "description is not valid YAML"),
        ("---\nname: [a]\ndescription: x\n---\nDo it.", "name must be text"),
        ("---\nname: Two Words\ndescription: x\n---\nDo it.", "digits and hyphens"),
        ("---\nname: Status\ndescription: x\n---\nDo it.", "clashes with the command /status"),
        ("---\ndescription: 巡检\n---\nDo it.".encode("gbk"), "save it as UTF-8"),
        pytest.param("---\ndescription: x\n---\n" + "word " * 14_000, "over 64 KiB", id="large"),
    ],
)
async def test_a_bad_one_is_named_and_costs_no_other(tmp_path, raw, cause):
    write(tmp_path, "good")
    file = write(tmp_path, "bad", raw=raw)
    (problem,) = skill_problems(Settings(skills=tmp_path), [])
    assert problem.startswith(f"{file}: ") and cause in problem and "\n" not in problem
    skills = skills_in(tmp_path)
    assert list(skills.commands(None)) == ["good"]
    primed = await skills.context_for("/bad", scope())
    assert problem in primed.text and not primed.loaded


def test_misplaced_and_doubled_ones_are_named(tmp_path):
    file = write(tmp_path, "a")
    write(tmp_path, "b", raw=file.read_text())
    (tmp_path / "SKILL.md").write_text(file.read_text())
    (tmp_path / "empty").mkdir()
    (tmp_path / ".git").mkdir()
    write(tmp_path / "payments", "a", "The team's own").rename(tmp_path / "payments/a/skill.md")
    skills = skills_in(tmp_path, teams={"payments": {"skills": tmp_path / "payments"}})
    assert [each.replace(f"{tmp_path}/", "") for each in skills.problems] == [
        "SKILL.md: each skill needs a folder of its own",
        "b/SKILL.md: it has the same name as a/SKILL.md",
        "empty/SKILL.md: No such file or directory",
    ]
    assert skills.commands("payments") == {"a": "The team's own"}


async def test_it_reads_its_own_folder_and_no_more(tmp_path):
    folder, other = write(tmp_path, "a").parent, write(tmp_path, "b", body="hidden")
    (folder / "references").mkdir()
    (folder / "references" / "查询.md").write_text("the queries")
    (folder / "link.md").symlink_to(other)
    (folder / "sitrep.toml").write_text("hidden")
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "SKILL.md").symlink_to(other)
    skills = skills_in(tmp_path, [folder / "sitrep.toml"])
    assert "leads out of its folder" in skills.problems[0]
    for path, text in (("", "references"), ("references", "查询.md"), ("references/查询.md", "the queries")):
        assert text in (await skills.run(call("skill", name="a", path=path), scope())).text
    for path in ("../b/SKILL.md", "link.md", str(other), "sitrep.toml", "absent"):
        output = await skills.run(call("skill", name="a", path=path), scope())
        assert not output.ok and "hidden" not in output.text


async def test_a_long_one_comes_whole_in_pages(tmp_path):
    steps = [f"Step {number}: look closely at this." for number in range(900)]
    write(tmp_path, "long", body="\n".join(steps))
    skills, read, start = skills_in(tmp_path), [], 1
    while start:
        text = (await skills.run(call("skill", name="long", start_line=start), scope())).text
        assert len(text) <= Settings().limits.tool_output_chars
        read += re.findall("Step .*", text)
        start = (more := re.search(r"start_line=(\d+)", text)) and int(more[1])
    assert read == steps == re.findall("Step .*", (await skills.context_for("/long", scope())).text)


async def test_the_listing_is_bounded_redacted_and_not_for_guests(tmp_path):
    token = "token-0123456789abcdef"
    for number in range(100):
        write(tmp_path, f"s{number:02}", f"Uses {token}. " + "word " * 200)
    skills = skills_in(tmp_path, server={"api_token": token})
    (spec,) = skills.offered(scope())
    assert len(spec.description) < 8200 and "34 more" in spec.description and token not in spec.description
    with pytest.raises(NotRun, match=r"s00, .*s99"):
        await skills.run(call("skill", name=""), scope())
    assert not skills.offered(scope(outsider=True))
