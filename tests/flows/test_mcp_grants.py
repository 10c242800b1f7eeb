"""Keys and OAuth grants: asked for in a chat, given in the console."""

import pytest
from mcp.client.oauth import _authorization_endpoint

from adapters.mcp.link import Link
from core.store.tables import InboxMessage
from tests.flows import alerting, asking
from tests.flows.test_mcp import STATUS, WHOAMI, offered, reaches, results, roll_back, turn
from tests.standins.mcp_server import OverHttp, forks, over_stdio
from tests.standins.model import Call, Say
from tests.web.site import Site
from tests.world import with_and_without_threads, word

CONNECT = Call("mcp_connect_deploys")
KEY, OTHER_KEY = "first-key-0123456789", "other-key-0123456789"
PAGE = "/grants/deploys"
POD = "checkout-7d9f8-abcde"


@pytest.fixture
async def sign_in(world):
    visitors = []

    async def sign_in(name):
        visitors.append(await Site(world).signed_in(name))
        return visitors[-1]

    yield sign_in
    for each in visitors:
        await each.http.close()


def stored(world):
    return b"".join(file.read_bytes() for file in world.gateway.database.parent.glob("sitrep.db*"))


async def consent(visitor):
    """The address to which the authorisation server sends the browser back."""
    url = (await visitor.post(f"{PAGE}/authorise", {})).data["next"]
    assert "code_challenge_method=S256" in url
    async with visitor.http.get(url, allow_redirects=False) as response:
        return response.headers["Location"]


async def page_at(visitor, url):
    async with visitor.http.get(url) as response:
        return await response.text()


@with_and_without_threads
async def test_the_card_links_to_the_console_and_a_chat_can_only_skip_it(world):
    await asking.start(world, mcp={"deploys": over_stdio("unused", auth="key", key_env="KEY")})
    said, card, done = await asking.asking(world, CONNECT)
    assert "Authorise deploys to continue" in card.text and "Never paste a key" in card.text
    assert world.gateway.url + PAGE in card.text
    code = asking.code_of(card)
    for text, user in {KEY: "ann", f"用我的密钥：{KEY}": "bob"}.items():
        assert "I take no key from a chat" in await world.command(text, user=user, reply_to=said)
    if world.im.name == "slack":  # the rest does not depend on the platform
        for text in ("ghp_" + "a" * 30, f"/steer the token is `{KEY}`", "try " + "a1" * 16):
            assert "I take no key from a chat" in await world.command(text, reply_to=said)
        assert "I take no key from a chat" in await world.command(f"/answer {code} {KEY}")
        await world.im.say(f"why is {POD} down?", user="bob", reply_to=said)
        await world.seen("1 ahead")
        await world.command("/cancel", user="bob", reply_to=said)
    assert "not an approval" in await world.command(f"/allow {code}")
    await world.im.say("skip", reply_to=said)
    await world.seen(done)
    await world.settled()
    inbox = await world.gateway.core.store.run(lambda tx: [row.inbound for row in tx.rows(InboxMessage)])
    assert not world.model.saw(KEY) and KEY not in str(inbox) and "skipped" in results(world)[-1]


async def test_a_key_is_one_persons_kept_secret_and_replaced_when_refused(world, sign_in, monkeypatch):
    async def revoking_first(*arguments, call=Link.call):
        server.issuer.valid.discard(OTHER_KEY)
        return await call(*arguments)

    async with OverHttp("key", KEY, OTHER_KEY) as server:
        await asking.start(world, mcp={"deploys": server.config()})
        _, card, done = await asking.asking(world, CONNECT, WHOAMI)
        await world.restart()
        ann, pam = await sign_in("ann"), await sign_in("pam")
        assert (await ann.post(f"{PAGE}/key", {"key": "short"})).refusal == (400, "malformed")
        assert (await ann.post(f"{PAGE}/key", {"key": "checkout-7d9f8-abcde"})).refusal == (400, "refused")
        assert (await ann.post(f"{PAGE}/continue", {})).refusal == (409, "missing")
        assert (await ann.post(f"{PAGE}/key", {"key": KEY}, Origin=None)).status == 403
        assert (await world.gateway.post(f"{PAGE}/key", {"key": KEY}))[0] == 403
        assert (await pam.post(f"{PAGE}/key", {"key": OTHER_KEY})).data == {"next": PAGE}

        assert (await ann.post(f"{PAGE}/key", {"key": f' "Bearer {KEY}"\u200b\r\n'})).status == 200
        await world.seen(done)
        await asking.ended(world, card, "Authorised by ann")
        assert "you are [redacted]" in results(world)[-1]
        await turn(world, user="sam")
        assert offered(world) == {CONNECT.tool}

        await world.restart()
        await world.im.say(
            f"is {KEY} right for checkout-7d9f8-abcde? {world.model.script(Say(done := word()))}"
        )
        await world.seen(done)
        assert world.model.saw("is [redacted] right for checkout-7d9f8-abcde?")

        # A change asks first for the key, and then for its approval.
        server.issuer.valid.remove(KEY)
        _, card, done = await asking.asking(world, roll_back())
        assert "Authorise deploys" in card.text
        shown = len(world.im.shown)
        await ann.post(f"{PAGE}/key", {"key": OTHER_KEY})
        await world.im.say(f"/allow {asking.code_of(await asking.next_ask(world, shown))}")
        await world.seen(done)
        assert server.changes == ["checkout"]

        assert OTHER_KEY not in await page_at(ann, ann.url + "/grants")
        assert not any(key.encode() in stored(world) or world.model.saw(key) for key in (KEY, OTHER_KEY))
        await pam.post(f"{PAGE}/remove", {})
        _, card, _ = await asking.asking(world, CONNECT, user="pam")
        assert "needs a key from pam" in card.text

        # Some servers list their tools for anyone, and refuse only the call.
        monkeypatch.setattr(Link, "call", revoking_first)
        _, card, _ = await asking.asking(world, STATUS, STATUS)
        assert "refused the person's grant" in results(world)[-1] and "needs a key from ann" in card.text


async def test_a_subagent_asks_for_a_key_that_a_command_gets_as_a_variable(world, sign_in):
    with forks(world.folder / "changes") as address:
        settings = over_stdio(address, auth="key", key_env="DEPLOY_KEY")
        await asking.start(world, mcp={"deploys": settings})
        task = world.model.script(CONNECT, WHOAMI, Say("found it"))
        _, card, done = await asking.asking(world, Call("agent_dispatch", {"title": "Deploys", "task": task}))
        assert "Authorise deploys" in card.text
        await (await sign_in("ann")).post(f"{PAGE}/key", {"key": KEY})
        await world.seen(done)
    assert world.model.saw("'DEPLOY_KEY': '[redacted]'", "tool")


async def test_oauth_outlasts_a_restart_waits_for_continue_and_is_refreshed(world, sign_in, monkeypatch):
    async with OverHttp("oauth") as server:
        issuer = server.issuer
        await asking.start(world, mcp={"deploys": server.config()})
        _, card, done = await asking.asking(world, CONNECT, WHOAMI)
        ann, pam = await sign_in("ann"), await sign_in("pam")
        with monkeypatch.context() as patch:
            patch.setattr(_authorization_endpoint, "AUTHORIZATION_LIFETIME_SECONDS", -1)
            assert "link has expired" in await page_at(ann, await consent(ann))
        issuer.agrees = False
        assert "Access was declined" in await page_at(ann, await consent(ann))
        issuer.agrees = True

        callback = await consent(ann)
        await world.restart()
        assert "started by someone else" in await page_at(pam, callback) and not issuer.issued
        assert "Press Continue" in await page_at(ann, callback)
        await world.settled()
        assert "Skip" in card.buttons
        await ann.post(f"{PAGE}/continue", {})
        await world.seen(done)
        assert "you are [redacted]" in results(world)[-1]

        await world.restart()
        assert world.gateway.core.redactor.redact(" ".join(issuer.issued)) == "[redacted] [redacted]"
        issuer.valid.clear()
        await turn(world, WHOAMI)
        assert "you are [redacted]" in results(world)[-1] and len(issuer.issued) == 4

        issuer.valid.clear()
        issuer.refreshable.clear()
        _, card, done = await asking.asking(world, STATUS)
        assert (await ann.post(f"{PAGE}/continue", {})).refusal == (409, "missing")
        await page_at(ann, await consent(ann))
        await ann.post(f"{PAGE}/continue", {})
        await world.seen(done)
        assert "checkout runs v41" in results(world)[-1]

        assert not any(token.encode() in stored(world) for token in issuer.issued)
        await ann.post(f"{PAGE}/remove", {})
        assert not issuer.valid and "Not authorised" in await page_at(ann, ann.url + PAGE)


async def test_an_alert_gets_its_teams_shared_server_and_nobodys_grant(world):
    async with OverHttp("key", KEY) as server:
        shared = server.config(auth="none", headers={"Authorization": f"Bearer {KEY}"})
        servers = {
            "deploys": shared | {"team": "payments"},
            "index": shared | {"team": "search"},
            "personal": server.config(),
            "stale": shared | {"headers": {"Authorization": f"Bearer {OTHER_KEY}"}},
        }
        await alerting.start(world, mcp=servers)
        for name in ("deploys", "index"):
            await reaches(world, "ready", name)
        assert "401" in (await reaches(world, "unreachable", "stale")).problem
        world.model.script(WHOAMI, Say(done := word()), key=alerting.NAME)
        await alerting.send(world, alerting.alert())
        await world.seen(done)
        assert offered(world) == {STATUS.tool, WHOAMI.tool, roll_back().tool}
        assert "you are [redacted]" in results(world)[-1]
