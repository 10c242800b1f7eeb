import json
from unittest.mock import ANY

import pytest
from pydantic import ValidationError

from adapters.agents.messages import tool_definition
from adapters.mcp import catalog
from adapters.mcp.settings import McpSettings

URL = "http://127.0.0.1:1/mcp"


def test_names_are_legal_and_never_meet():
    servers, tools = (
        ["a", "a_", "a__b", "a.b", "a_b", "工单", "connect_a"],
        [None, "b__c", "_c", "c", "查", "x" * 99],
    )
    names = {catalog.name_of(server, tool) for server in servers for tool in tools}
    assert len(names) == len(servers) * len(tools)
    assert all(len(name) <= 64 and name.isascii() and name.isidentifier() for name in names)


def test_a_schema_that_would_spoil_a_request_costs_only_its_own_tool():
    fine = {
        "type": "object",
        "properties": {"name": {"$ref": "#/$defs/name"}, "tags": {"type": "array"}},
        "anyOf": [{"required": ["name"]}, {"required": ["tags"]}],
        "$defs": {"name": {"type": "string", "pattern": r"^\p{L}+$"}},
    }
    spoilers = {
        "dangling": {"$ref": "#/$defs/gone"},
        "remote": {"$ref": URL},
        "invalid": {"type": "text"},
        "huge": {"enum": list(range(9000))},
    }
    schemas = {name: {"type": "object", "properties": {"a": each}} for name, each in spoilers.items()}
    schemas |= {"odd": {"type": "object", "properties": {"a[]": {}}}, "fine": fine}
    known = catalog.read("s", json.dumps({name: ("long " * 999, each) for name, each in schemas.items()}))
    (tool,) = known.tools
    assert known.left_out == [*spoilers, "odd"] and len(tool.description) <= 1000
    assert tool_definition(tool).parameters_json_schema == {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "tags": {"type": "array", "items": {}},
            "reason": ANY,
            "undo": ANY,
        },
    }
    assert tool.problems({}) and tool.problems({"name": "a1"}) and not tool.problems({"name": "支付"})


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({}, "either command or url"),
        ({"url": URL, "env": {"A": "b"}}, "env goes only with command"),
        ({"command": "x", "auth": "oauth"}, "only with url"),
        ({"url": "http://deploys.example/mcp", "auth": "oauth"}, "HTTPS or loopback"),
        ({"command": "x", "auth": "key"}, "key_env must name"),
        ({"url": URL, "key_header": "X-Key"}, 'only with auth = "key"'),
        ({"url": URL, "auth": "oauth", "oauth": {"client_id": "c"}}, "client_id and issuer"),
    ],
)
def test_settings_that_do_not_fit_together_are_named(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        McpSettings(**settings)
