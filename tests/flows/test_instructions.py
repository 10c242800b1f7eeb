"""What the model is told of its method and its place."""

import json

from core.agent.instructions import METHOD
from tests.flows.asking import start
from tests.standins.model import Say
from tests.world import word

# Llama 3's tokenizer takes 3.7 characters a token for these requests.
CHARS_A_TOKEN = 3.5


async def told(world, **where):
    await world.ask(Say(answer := word()), **where)
    await world.seen(answer)
    return world.model.requests[-1]["messages"][0]["content"]


async def test_instructions_and_tools_stay_under_4000_tokens_on_default_settings(world):
    await world.start()
    text = await told(world)
    assert len(text + json.dumps(world.model.requests[-1]["tools"])) / CHARS_A_TOKEN < 4000


async def test_the_agent_is_told_where_it_is_after_what_never_varies(world):
    await start(world, local={"allow": ["systemctl status *"]}, timezone="Asia/Shanghai")
    local = await told(world, user="bob")
    for fact in ("`systemctl status *`", str(world.folder / "local"), "Asia/Shanghai (UTC+8)", "/resolve"):
        assert fact in local
    assert "staging, prod (of the team payments)" in local and '"ada", "ann", "pam", "sam".' in local

    said = await world.im.say("/env prod")
    prod, barred = [await told(world, reply_to=said, user=user) for user in ("meg", "sam")]
    assert ': "ann", "pam".' in prod and "systemctl" not in prod
    assert str(world.folder / "prod") in prod and str(world.folder / "prod") not in barred
    shared = local.partition("Your tools run")[0]
    assert shared.startswith(METHOD) and prod.startswith(shared)
