"""File tools on text as hosts really have it: other encodings, compressed, in long lines, and with keys."""

import base64
import bz2
import gzip
import json
import lzma
import random
import re

import pytest
from pydantic import ValidationError

from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools.text import clip, without_first_word
from adapters.environments.tools.textfile import BLOCK
from core.contracts.config import Limits
from core.contracts.tools import Invocation
from core.text.redaction import Redactor

LOG = "11:01 INFO started\r\n11:02 ERROR 订单支付失败\r\n"
TOOLS = {"read_file": {}, "tail_file": {}, "search_files": {"pattern": "失败$"}}
CONFIGURED = "configured-0123456789"


@pytest.fixture
def read(tmp_path):
    async def read(content, tool, settings=None, **arguments):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        section = EnvironmentSettings(workdir=tmp_path, **settings or {})
        local = LocalEnvironment("local", section, [], redactor=Redactor([CONFIGURED]))
        invocation = Invocation(tool=tool, arguments={"path": "file"} | arguments, session="s", seconds=60)
        text = (await local.run(invocation)).text
        assert len(text) <= Limits().tool_output_chars
        return text

    return read


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (LOG.encode("gbk"), "GBK"),
        (LOG.encode("utf-16"), ""),
        (b"\xfe\xff" + LOG.encode("utf-16-be"), "gbk"),
        (LOG.encode("utf-16-le"), "utf-16"),
        (gzip.compress(LOG.encode()), ""),
        (gzip.compress(LOG.encode("utf-16")), ""),
        (bz2.compress(LOG.encode("gbk")), "gbk"),
        (lzma.compress(LOG.encode()), ""),
        (LOG.encode() + b"\0" * 5000, ""),
    ],
    ids=range(9),
)
async def test_a_log_reads_like_clean_text(read, content, encoding):
    for tool, more in TOOLS.items():
        assert (await read(content, tool, encoding=encoding, **more)).endswith("ERROR 订单支付失败")
        assert (await read(content, tool, {"encoding": encoding}, **more)).endswith("ERROR 订单支付失败")


@pytest.mark.parametrize("tool", TOOLS)
async def test_stray_bytes_are_counted_and_the_remedy_is_named(read, tool):
    text = await read(LOG.encode() + b"GET /caf\xe9\n", tool, **TOOLS[tool])
    assert "订单支付失败" in text and "[1 byte is not valid utf-8" in text
    assert "`encoding`" in await read(LOG.encode("gbk"), tool, **TOOLS[tool])
    assert "`encoding`" in await read(LOG.encode("utf-16-le"), tool, **TOOLS[tool])


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
async def test_a_large_log_is_cut_between_characters(read, encoding, pack):
    """A byte that is cut off would add a note at the end."""
    content = pack((("订单" * 449 + "!\r\n") * 600 + LOG + "最后").encode(encoding))
    tail = await read(content, "tail_file", encoding=encoding, lines=2)
    assert tail.endswith("2 lines:\n11:02 ERROR 订单支付失败\n最后")
    found = await read(content, "search_files", encoding=encoding, pattern="失败$")
    assert found.startswith("1 matching") and found.endswith("602: 11:02 ERROR 订单支付失败")


async def test_an_unfinished_gzip_is_read_as_far_as_it_goes(read):
    text = await read(gzip.compress(LOG.encode())[:-6], "tail_file")
    assert "订单支付失败" in text and "unfinished" in text


async def test_an_encoding_cannot_disguise_a_secret(read):
    assert "is not utf-16le" in await read(f"key {CONFIGURED}\n", "read_file", encoding="utf-16")


async def test_an_environments_encoding_holds_for_its_commands(tmp_path):
    (tmp_path / "log").write_bytes(LOG.encode("gbk"))
    local = LocalEnvironment("local", EnvironmentSettings(workdir=tmp_path, encoding="gbk"), [])
    call = Invocation(tool="bash", arguments={"command": "cat log"}, session="s", seconds=60, approved=True)
    assert "订单支付失败" in (await local.run(call)).text


def test_an_unknown_encoding_is_named():
    with pytest.raises(ValidationError, match="'chinese-ish' is not a known encoding"):
        EnvironmentSettings(encoding="chinese-ish")


@pytest.mark.parametrize(
    "line",
    [json.dumps(list(range(5000)), separators=(",", ":")), "x" * 30_000, "词 " * 12_000],
    ids=["json", "one word", "words"],
)
async def test_following_the_notes_reads_a_long_line_whole(read, line):
    content, place, parts = f"first\n{line}\nlast", {"start_line": 2}, []
    while True:
        _, part, after = (await read(content, "read_file", **place)).split("\n")
        parts.append(part)
        if after == "last":
            break
        place = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", after)}
    assert "".join(parts) == line and len(parts) == 3


async def test_a_hit_deep_in_a_long_line_shows_what_matched(read):
    line = json.dumps(list(range(200_000)), separators=(",", ":"))
    found = await read(line, "search_files", pattern=",(123456|199999)\\b")
    assert found.startswith("1 matching") and ",123456," in found and ",199999]" in found
    skip, part = re.search(r"skip_chars=(\d+)\): (.*)", found).groups()
    assert f"\n{part}" in await read(line, "read_file", skip_chars=int(skip))
    assert (await read(line, "tail_file")).endswith(",199999]")
    assert "skip_chars=" in await read(line[:23_000], "tail_file")


async def test_a_line_past_the_limit_counts_as_several(read, monkeypatch):
    monkeypatch.setattr("adapters.environments.tools.textfile.LONGEST_LINE", BLOCK)
    found = await read("word " * BLOCK + "needle", "search_files", pattern="needle")
    assert "word needle" in found and "counts as several" in found


def test_other_output_with_no_spaces_is_cut_between_its_values():
    assert clip("[10,20,30,40]", 8) == "[10,20, [line cut]"
    assert without_first_word("0,30,40]") == "30,40]"


async def test_a_value_is_hidden_without_the_line_that_names_it(read):
    content = "host: db\npassword: |\n  madeup01\n  madeup02\nport: 5432\n"
    found = await read(content, "search_files", pattern="madeup")
    assert found.endswith(":\n3:   [redacted]\n4:   [redacted]")
    assert (await read(content, "tail_file", lines=2)).endswith(":\n  [redacted]\nport: 5432")


async def test_no_cut_in_a_line_bares_a_secret(read):
    line = f"a {CONFIGURED} b password=hunter2hunter2 c"
    for skip in range(len(line)):
        text = (await read(line, "read_file", skip_chars=skip)).partition("\n")[2]
        assert not re.search("[0-9]|ured", text) and text.endswith("c")
    for padding in range(10_880, 10_900):
        assert (
            "conf" not in (await read("x" * padding + CONFIGURED + "y" * 50, "read_file")).partition("\n")[2]
        )


@pytest.mark.parametrize("padding", [0, BLOCK - 40, BLOCK - 1000])
@pytest.mark.parametrize("width", [64, 24])
async def test_no_excerpt_shows_a_line_of_a_private_key(read, padding, width):
    encoded = base64.b64encode(random.Random(1).randbytes(48 * 25 + 14)).decode()
    body = re.findall(f".{{1,{width}}}", encoded)
    key = ["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"]
    content = "\n".join(["." * padding, *key, "disk full"])
    excerpts = [
        await read(content, "tail_file", lines=3),
        await read(content, "read_file", start_line=3),
        await read(content, "read_file", start_line=len(body) + 2, skip_chars=2),
        await read(content, "search_files", pattern=f"{re.escape(body[-3][:12])}|full"),
    ]
    for text in excerpts:
        assert "disk full" in text and not any(line[2:] in text for line in body)
    assert excerpts[-1].startswith("1 matching") and f"{len(key) + 2}: disk full" in excerpts[-1]
