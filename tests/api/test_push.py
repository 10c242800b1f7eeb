"""Web push, against a push service that decrypts what it gets."""

import json
import time
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from adapters.webpush.settings import PushSettings
from core.features.push.sending import allowance
from core.features.push.tables import Push, PushSubscription
from tests.api.client import Client, start
from tests.flows.asking import TOUCH, question
from tests.flows.test_replicas import beside
from tests.gateway import API_TOKEN, write_settings
from tests.standins.base import until
from tests.standins.model import Call, Calls, Say
from tests.standins.push_service import PushService
from tests.upkeep.admin import sitrep
from tests.web.site import Site
from tests.world import word

without_a_chat = pytest.mark.parametrize("world", [""], indirect=True)


@pytest.mark.parametrize(
    "endpoint",
    [
        "https://fcm.googleapis.com/fcm/send/a:b",
        "https://updates.push.services.mozilla.com/wpush/v2/a",
        "https://web.push.apple.com/a",
        "https://wns2-par02p.notify.windows.com/w/?token=a%2b%3d",
        "https://push.example.com/a",
        "http://push.example.org:8082/a",
    ],
)
def test_a_known_or_named_service_is_allowed_at_the_very_address_given(endpoint):
    settings = PushSettings(hosts=[" Push.Example.com ", "http://push.example.org:8082/"])
    assert str(settings.allowed_url(endpoint)) == endpoint


def test_no_other_address_is_allowed():
    refused = [
        "http://fcm.googleapis.com/a",
        "https://fcm.googleapis.com:8443/a",
        "https://fcm.googleapis.com:99999/a",
        "https://fcm.googleapis.com.example.net/a",
        "https://fcm.googleapis.com@example.net/a",
        "https://example.net\\.push.apple.com/a",
        "https://example.net#.push.apple.com/a",
        "https://notpush.apple.com/a",
        "https://fcm.googleapis.com/a\r\nHost: example.net",
        "http://push.example.com/a",
        "https://sub.push.example.com/a",
        "",
    ]
    assert not any(map(PushSettings(hosts=["push.example.com"]).allowed_url, refused))
    for host in ("*.example.com", "example.com/push", "ftp://example.com", "example.com:99999", ""):
        with pytest.raises(ValidationError):
            PushSettings(hosts=[host])


def test_quotas():
    def sent(count, ago, session=None, is_last=False):
        return [Push(session_id=session or f"s{n}", at=9000 - ago, is_last=is_last) for n in range(count)]

    for earlier, allowed in [
        (sent(2, 59, "here"), "ask"),
        (sent(3, 59, "here"), None),
        (sent(3, 61, "here"), "ask"),
        (sent(9, 59), "ask"),
        (sent(10, 59), None),
        (sent(29, 3599), "ask"),
        (sent(30, 3599), "last"),
        (sent(1, 3599, is_last=True), None),
        (sent(30, 3700) + sent(1, 3601, is_last=True), "ask"),
    ]:
        assert allowance(earlier, "here", 9000) == allowed


@pytest.fixture
async def service():
    async with PushService() as service:
        yield service


@pytest.fixture
async def subscribe(world, service):
    """Starts the gateway. Each call signs that person in, and turns push on."""
    await start(world, push={"hosts": [service.url]})
    site = Site(world)

    async def subscribe(name, **headers):
        visitor = await site.signed_in(name)
        device = service.device((await visitor.get("/push/key")).data["key"])
        assert (await visitor.post("/push/subscribe", device.subscription, **headers)).status == 200
        device.visitor = visitor
        return device

    yield subscribe
    for visitor in site.visitors:
        await visitor.http.close()


async def asked(world, client, *calls, **where):
    """A new session with these asks open, once they have been pushed."""
    session = await client.new(**where)
    await client.ask(session, Calls(list(calls)), Say(word()))
    await client.entry(session, type="ask")
    await world.settled()
    await world.time_passes(0)
    return session


async def rows(world, table):
    return await world.gateway.core.store.read(lambda tx: tx.rows(table))


@without_a_chat
async def test_only_those_who_turned_it_on_may_answer_and_may_read_get_an_ask(world, subscribe, service):
    ann = Client(world, "ann")
    await asked(world, ann, TOUCH)
    assert not world.gateway.core.features["push"].subscriptions.exist
    devices = {name: await subscribe(name) for name in ("ann", "sam", "meg")}
    devices["pam"] = await subscribe("pam", **{"Accept-Language": "zh"})

    async def reached(*calls, **where):
        for device in devices.values():
            device.got.clear()
        session = await asked(world, ann, *calls, **where)
        return session, {name for name, device in devices.items() if device.got}

    assert (await reached(TOUCH))[1] == {"ann"}  # nobody else reads a personal session
    session, names = await reached(TOUCH, team="payments", environment="prod")
    assert names == {"ann", "pam"}
    (push,), ask = devices["ann"].got, (await ann.entry(session, type="ask"))["ask_id"]
    assert (push["body"], push["path"]) == ("prod · echo x >> ran", f"/sessions/{session}#ask={ask}")
    assert push["title"].startswith("Approval needed") and devices["pam"].got[0]["title"].startswith(
        "需要批准"
    )

    assert (await reached(question("text", title="很长" * 200), team="payments"))[1] == {"ann"}
    assert len(devices["ann"].got[0]["body"]) <= 120
    session, secret = await ann.new(), "ghp_" + "a1B2" * 9
    script = world.model.script(TOUCH)
    await ann("message/send", session, content=f"Revoke {secret}, which {script} has left in a build's log")
    await until(lambda: devices["ann"].got[1:], 30, "the push")
    title = devices["ann"].got[1]["title"]
    assert "Revoke" in title and "a1B2" not in title and len(title) <= 60

    await devices["pam"].visitor.post("/logout", {})
    await devices["sam"].visitor.post("/push/unsubscribe", {})
    session, names = await reached(*(question("text") for _ in range(4)), TOUCH, team="payments")
    assert (names, len(devices["ann"].got)) == ({"ann"}, 3)
    assert len(await rows(world, PushSubscription)) == 2
    await ann("delete", session)
    assert session not in {each.session_id for each in await rows(world, Push)}

    visitor, given = devices["ann"].visitor, devices["ann"].subscription
    for wrong, cause in [
        ({"endpoint": f"{world.gateway.url}/healthz"}, "push.hosts"),
        ({"keys": given["keys"] | {"p256dh": "B" * 87}}, "keys"),
        ({"keys": given["keys"] | {"auth": "AAAA"}}, "keys"),
    ]:
        refusal = await visitor.post("/push/subscribe", given | wrong)
        assert refusal.status == 400 and cause in refusal.body["error"]["message"]
    assert (await ann.raw("/push/subscribe", given))[0] == 403
    assert (await visitor.post("/push/unsubscribe", {}, **{"X-CSRF-Token": None})).status == 403


@without_a_chat
async def test_a_push_goes_once_through_refusals_and_a_restart(world, subscribe):
    well, busy, gone, moved = [await subscribe("ann") for _ in range(4)]
    busy.answers, gone.answers, moved.answers = [429], [410], [307]
    leaver = await subscribe("pam")
    session = await asked(world, ann := Client(world, "ann"), TOUCH, team="payments")
    ask = (await ann.entry(session, type="ask"))["ask_id"]
    assert [len(each.got) for each in (well, busy, gone, moved, leaver)] == [1, 0, 0, 0, 1]

    members = world.gateway.settings["members"]
    await world.restart(members={name: each for name, each in members.items() if name != "pam"})
    core = world.gateway.core
    await core.store.run(lambda tx: [setattr(row, "retry_at", 1) for row in tx.rows(Push) if row.retry_at])
    for _ in range(2):
        await core.engine.jobs["push_ask"](ask)
    await until(lambda: busy.got, 30, "the second try")
    assert [each.calls for each in (well, busy, gone, moved)] == [1, 2, 1, 1]
    assert {each.endpoint for each in await rows(world, PushSubscription)} == {
        each.endpoint for each in (well, busy, moved)
    }

    # A subagent's ask is in two logs, and is one push.
    await asked(
        world,
        ann,
        Call("agent_dispatch", {"title": "Dig", "task": world.model.script(TOUCH)}),
        team="payments",
    )
    assert (len(well.got), len(leaver.got)) == (2, 1)

    (browser,) = [each for each in await rows(world, PushSubscription) if each.endpoint == well.endpoint]
    earlier = {"sign_in": browser.sign_in, "session_id": "", "agent": "", "is_last": False, "at": time.time()}
    await core.store.run(lambda tx: tx.insert(Push, *(earlier | {"ask_id": str(n)} for n in range(28))))
    await asked(world, ann, question("text"), TOUCH)
    assert [(each["title"], each["path"]) for each in well.got[2:]] == [("Sitrep is asking a lot", "/")]


@without_a_chat
async def test_a_restored_backup_pushes_new_asks_and_no_old_one(world, subscribe, tmp_path):
    device, ann, gateway = await subscribe("ann"), Client(world, "ann"), world.gateway
    await asked(world, ann, TOUCH)
    assert (await sitrep(gateway, "backup", tmp_path / "backup"))[0] == 0
    await gateway.stop()
    gateway.settings["data_dir"] = str(tmp_path / "restored")
    write_settings(gateway.file, gateway.settings)
    assert (await sitrep(gateway, "restore", tmp_path / "backup"))[0] == 0
    await world.restart()
    await asked(world, ann, question("text", title="Which host?"))
    assert [each["body"] for each in device.got] == ["local · echo x >> ran", "Which host?"]


@without_a_chat
async def test_a_replica_pushes_once_to_a_browser_that_subscribed_at_another(world, service, database_url):
    await start(world, child=True, database_url=database_url, push={"hosts": [service.url]})
    async with beside(world) as first:
        there = Client(SimpleNamespace(gateway=first, model=world.model), "ann")
        visitor = await Site(world).signed_in("ann")
        async with visitor.http:
            device = service.device(json.loads((await first.get("/push/key", API_TOKEN))[1])["data"]["key"])
            assert (await visitor.post("/push/subscribe", device.subscription)).status == 200
        session = await asked(world, there, TOUCH)
        await until(lambda: device.got, 30, "the push")
        assert await there.listed(waiting=True) == [session]
        await first.stop()
        await world.gateway.core.engine.jobs["push_ask"](device.got[0]["tag"])
        assert device.calls == 1
