"""A part of a file hides what only a far line, such as a table's heading, shows to be secret."""

import json

import pytest

from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools import textfile
from core.contracts.tools import Invocation

TABLE = "user,password,note\n" + f"ann,madeup,{'x' * 400}\n" * 100 + "last,madeup,x\n"
DATA = {f"file{number}": "madeup" * 40 for number in range(10)} | {"last": "madeup"}
SECRET = json.dumps({"kind": "Secret", "stringData": DATA}, indent=2)


@pytest.mark.parametrize("content", [TABLE, SECRET], ids=["table", "Secret"])
async def test_no_tool_shows_it(tmp_path, monkeypatch, content):
    monkeypatch.setattr(textfile, "BLOCK", 36_000)
    (tmp_path / "file").write_text(content)
    local = LocalEnvironment("local", EnvironmentSettings(workdir=tmp_path), [])
    calls = {
        "read_file": {"start_line": content.count("\n") - 2},
        "tail_file": {"lines": 3},
        "search_files": {"pattern": "last"},
    }
    for tool, arguments in calls.items():
        call = Invocation(tool=tool, arguments={"path": "file"} | arguments, session="s", seconds=60)
        text = (await local.run(call)).text
        assert "madeup" not in text and "[redacted]" in text
