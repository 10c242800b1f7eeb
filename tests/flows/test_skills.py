"""Skills and mounted teams, from a chat."""

import pytest

from adapters.environments.skills import toolset
from tests.adapters.test_skills import write
from tests.flows import asking
from tests.flows.asking import TOUCH, next_ask, question, runs
from tests.flows.together import each_platform
from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.world import word


async def start(world):
    write(shared := world.folder / "skills", "k8s-check", "Check a *cluster* <!here>", "Count the pods.")
    write(own := world.folder / "search", "reindex", "Rebuild the index", "Drain the writers.")
    write(shared, "bare", raw="---\nname: bare\n---\nDo it.")
    write(own, "hollow", raw="---\ndescription: x\n---\n")
    (runbooks := world.folder / "runbooks").mkdir()
    (runbooks / "index.md").write_text("Shards are in Oslo.")
    teams = {"payments": {}, "search": {"skills": str(own), "knowledge": str(runbooks)}}
    await asking.start(world, skills=str(shared), teams=teams)
    return shared


def tools(world):
    return {tool["function"]["name"]: tool["function"] for tool in world.model.requests[-1]["tools"]}


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_a_skill_is_listed_and_called_with_and_without_threads(world):
    await start(world)
    for _ in each_platform(world):
        listed = await world.command("/help")
        assert "/k8s-check" in listed and "Check a" in listed and "reindex" not in listed
        assert not any(message.pinged for message in world.im.shown)
        await world.im.say(f"／K8s-Check支付 {world.model.script(Say(done := word()))}")
        await world.seen(done)
        prompt = str(world.model.requests[-1]["messages"][-1])
        assert "Count the pods." in prompt and "支付" in prompt
    assert len(world.model.requests) == len(world.platforms)


async def test_near_misses_edits_and_rights(world, monkeypatch):
    monkeypatch.setattr(toolset, "SCAN_SECONDS", 0.05)
    shared = await start(world)
    assert "Did you mean /k8s-check?" in await world.command("/k8s-chek")
    assert "you are not in that team" in await world.command("/reindex now", chat="b")
    assert "/scope search" in await world.command("/reindex", user="sam", chat="c")
    assert "it has no description" in await world.command("/bare on db-2", chat="f")
    assert "it has no instructions" in await world.command("/hollow", user="sam", chat="g")
    assert not world.model.requests
    await world.im.say("/k8s-check/log is full", chat="d")
    await world.seen("No script")
    assert not world.model.saw("Count the pods.") and "mount_team" not in tools(world)

    write(shared, "fresh", raw="---\ndescription: New\nallowed-tools: bash\n---\nTouch the file.")
    await until(lambda: any("fresh" in each.commands(None) for each in world.gateway.core.toolsets))
    before = len(world.im.shown)
    said = await world.ask(Call("skill", {"name": "fresh"}), TOUCH, question("text"), Say(word()), chat="e")
    approval = await next_ask(world, before)
    assert world.model.saw("Touch the file.", "tool") and not runs(world)
    before = len(world.im.shown)
    await world.im.click(approval, "Deny")
    await next_ask(world, before)
    assert "Queued" in await world.command("/fresh", reply_to=said), "it is no answer to the question"


async def test_a_mount_outlives_a_restart_and_serves_only_the_team(world):
    await start(world)
    read = Call("read_runbook", {"path": "index.md", "team": "search"})
    said = await world.ask(Call("mount_team", {"team": "search"}), read, Say(done := word()), user="sam")
    await world.seen_once(done)
    assert world.model.saw("Shards are in Oslo.", "tool") and "mount_team" not in tools(world)
    await world.restart()

    await world.ask(Call("skill", {"name": "reindex"}), Say(done := word()), reply_to=said)
    await world.seen(done)
    assert "read_runbook" not in tools(world) and "reindex" not in tools(world)["skill"]["description"]
    assert not world.model.saw("Drain the writers.")

    assert "/reindex" in await world.command("/help", user="sam", reply_to=said)
    await world.im.say(f"/reindex {world.model.script(Say(done := word()))}", user="sam", reply_to=said)
    await world.seen(done)
    assert world.model.saw("Drain the writers.", "user") and "read_runbook" in tools(world)
