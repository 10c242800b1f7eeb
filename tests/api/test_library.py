"""The library of artifacts, and skills that are installed from it."""

from core.features.files.tables import ArtifactRow
from core.store.search.tables import SearchEntry
from core.store.tables import AuditRow, File
from tests.api.client import Client, start
from tests.core.test_skill_archive import MAIN, zipped
from tests.standins.base import eventually, until
from tests.standins.model import Call, Calls, Say
from tests.world import word

SKILL = zipped(("disk-full/SKILL.md", MAIN), ("disk-full/references/sizes.md", "Logs take 4 GB."))


def publish(*artifacts):
    return Calls([Call("publish_artifact", each) for each in artifacts])


async def titles(who, **wanted):
    return [each["title"] for each in (await who("/artifact/list", **wanted))["artifacts"]]


async def fill_and_search(world):
    """Returns a personal session, a team's, and the turn in which the team's published."""
    ann, ada = Client(world, "ann"), Client(world, "ada")
    (world.folder / "local" / "disk.skill").write_bytes(SKILL)
    own, shared = await ann.new(), await ann.new(team="payments")
    await ann.answered(own, publish({"title": "Mine", "content": "磁盘已满, Ärger"}, {"path": "disk.skill"}))
    first = await ann.answered(
        shared, publish({"title": "Ours", "content": "It restarted"}, {"path": "disk.skill"})
    )

    assert await titles(ann) == ["disk.skill", "Ours", "disk.skill", "Mine"]
    assert await titles(ann, skip=1, limit=1) == await titles(ann, search="restarts") == ["Ours"]
    assert await titles(ann, search="磁盘") == await titles(ann, search="ärger", scope="personal") == ["Mine"]
    assert await titles(ann, search="MIN repo") == ["Mine"] and not await titles(ada, search="MIN")
    assert await titles(ada) == await titles(ann, scope="team", team="payments") == ["disk.skill", "Ours"]
    assert not await titles(ada, search="磁盘") and not await titles(ann, scope="team", team="search")
    return own, shared, first


async def test_the_library_is_searched_on_sqlite_and_its_index_forgets_what_is_deleted(world):
    def indexed(tx):
        return tx.connection().exec_driver_sql("SELECT rowid FROM search_index('磁盘*')").all()

    await start(world)
    own, *_ = await fill_and_search(world)
    assert await world.gateway.core.store.read(indexed)
    await Client(world, "ann")("delete", own)
    assert not await world.gateway.core.store.read(indexed)


async def test_the_library_and_its_skills_follow_their_sessions_rights(database_url, world):
    await start(world, database_url=database_url)
    ann, bob, ada = (Client(world, name) for name in ("ann", "bob", "ada"))
    own, shared, first = await fill_and_search(world)

    def rows(table, **equal):
        return world.gateway.core.store.read(lambda tx: tx.rows(table, **equal))

    archive, ours, private, mine = ({"file_id": e["id"]} for e in (await ann("/artifact/list"))["artifacts"])
    assert (await ada.raw(f"/artifacts/{mine['file_id']}", {}, "GET"))[0] == 404

    for route in ("artifact/delete", "skill/get", "skill/install"):
        assert (await Client(world, None).refused(route, shared, **archive))[0] == 401
        assert (await ada.refused(route, own, **private))[0] == 404
        assert (await ada.refused(route, shared, **private))[0] == 404
    assert (await bob.refused("artifact/delete", shared, **ours))[0] == 403
    assert (await ann.refused("artifact/rename", own, **mine, title=" "))[0] == 400
    renamed = await ann("artifact/rename", own, **mine, title="复盘", name="../a.html")
    assert renamed["name"] == "a.html.md" and await titles(ann, search="复盘") == ["复盘"]
    assert (await titles(ann, order="updated"))[0] == (await ann("artifact/list", own))["artifacts"][0][
        "title"
    ]
    assert "a.html.md" in (await ann.download(own, mine["file_id"]))[1]["Content-Disposition"]

    files = (await bob("skill/get", shared, **archive))["files"]
    assert [each["text"] for each in files] == [MAIN, "Logs take 4 GB."]
    assert (await ann.refused("skill/install", shared, **archive))[0] == 403
    assert (await ada.refused("skill/install", shared, **archive, team="none"))[0] == 404
    await ada("skill/install", shared, **archive, team="payments")
    await until(lambda: any(each.commands("payments") for each in world.gateway.core.toolsets))
    assert (await ada.refused("skill/install", shared, **archive, team="payments"))[0] == 409
    await ada("skill/install", shared, **archive, team="payments", replace=True)
    assert not (await bob("/skill/list"))["skills"] and (await ann("/skill/list"))["skills"]
    assert (await bob.refused("/skill/get", team="payments", name="disk-full"))[0] == 404

    await ann("artifact/delete", shared, **archive)
    assert (await ann.download(shared, archive["file_id"]))[0] == 404
    assert (await rows(File, id=archive["file_id"]))[0].content == b""
    fork = (await ann("fork", shared, team=None, environment=None))["session_id"]
    await ann("rewind", shared, invocation_id=first, content=world.model.script(Say(word())))
    await ann("delete", own)
    assert [each.session_id for each in await rows(ArtifactRow)] == [fork]
    (entry,) = await rows(SearchEntry, kind="artifact")

    def as_upgraded(tx):
        tx.delete(tx.get(SearchEntry, entry.id))
        tx.change(ArtifactRow, {"id": entry.key}, is_indexed=False)

    await world.settled()
    await world.gateway.core.store.run(as_upgraded)
    await world.restart()
    key = world.model.script(Call("skill", {"name": "disk-full", "path": "references/sizes.md"}), Say(word()))
    turn = (await ann("message/send", shared, content=f"/disk-full {key}"))["invocation_id"]
    await ann.entry(shared, type="answer", invocation_id=turn)
    assert world.model.saw("Compare with references", "user") and world.model.saw("Logs take 4 GB.", "tool")
    await ann.answered(fork, Call("mount_team", {"team": "payments"}))
    assert world.model.saw("now lists its skills", "tool")
    await ada("/skill/remove", team="payments", name="disk-full")
    await until(lambda: not any(each.commands("payments") for each in world.gateway.core.toolsets))
    await eventually(lambda: titles(ann, search="restarted"))
    actions = [each.action for each in await rows(AuditRow) if each.action.startswith(("artifact", "skill"))]
    assert actions == ["artifact_renamed", *["skill_installed"] * 2, "artifact_deleted", "skill_removed"]
