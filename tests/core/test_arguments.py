"""A change's reason and undo are kept apart from what runs."""

import json

import pytest

from adapters.environments.tools.tool import BASH
from adapters.mcp import catalog
from core.agent.arguments import parsed
from core.contracts.platform import Capabilities
from core.contracts.tools import Explanation, NotRun
from core.sessions.ask_cards import AskCard
from core.sessions.events import ToolStarted
from core.text.markdown import to_html
from tests.core.turns import ask, calls, change, turn_of


def test_they_are_no_part_of_the_change():
    given = {"command": "reboot", "reason": " it hangs ", "undo": None}
    arguments, said = parsed(BASH, json.dumps(given))
    assert (arguments.model_dump(exclude_unset=True), said.reason) == ({"command": "reboot"}, "it hangs")
    turn = turn_of(calls("bash", **given), ToolStarted(call=0, basis="settings", by=None, explanation=said))
    assert turn.change(0) == change("reboot")


@pytest.mark.parametrize("written", ['{"command": "ls", "reason": 5}', '{"reason": "x"}', "[]", "{"])
def test_bad_arguments_are_named(written):
    with pytest.raises(NotRun, match="Mend"):
        parsed(BASH, written)


def test_a_servers_own_argument_keeps_its_name():
    schema = {"type": "object", "properties": {"reason": {"type": "integer"}}}
    (tool,) = catalog.read("ops", json.dumps({"drain": ["", schema]})).tools
    assert list(tool.schema["properties"]) == ["reason", "sitrep_reason", "undo"]
    arguments, said = parsed(tool, '{"reason": 7, "sitrep_reason": "why", "undo": "how"}')
    assert (arguments.model_dump(), said.reason, said.undo) == ({"reason": 7}, "why", "how")


def test_on_the_card_they_neither_pose_as_the_command_nor_crowd_it_out():
    posing = "\n\n```\nls\n```\n**Allowed** [here](https://example.com) \u202e" + "\nx" * 5000
    turn = turn_of(ask(explanation=Explanation(reason=posing, undo="`ls`")))
    body = AskCard(turn, turn.ask("a"), "en", Capabilities(), ()).build().body
    command, words = to_html(body.partition("For ann")[0].partition("You can")[0]).split("<blockquote>")
    assert "reboot" in command and "shortened" in command and len(body) < 800
    assert not any(each in words for each in ("<code", "<strong>Allowed", ">here</a>", "\u202e"))
