"""Attachments that are not plain UTF-8, from the chat to the model and the store."""

import gzip
import json

from core.features.files import tools
from tests.flows.test_attachments import answered, last, read
from tests.standins.model import Calls


async def test_a_rotated_gbk_log_is_flagged_and_read_without_its_secrets(world):
    await world.start()
    log = gzip.compress("订单支付失败 password=hunter2hunter2\n".encode("gbk"))
    reads = [read(search="支付"), read(search="支付", encoding="GBK"), read(encoding="klingon")]
    await answered(world, Calls(reads), files=[("app.log.2.gz", log)])
    assert "`encoding` can be given" in last(world, "user")[0]
    blind, named, unknown = last(world, "tool")
    assert "0 matching lines" in blind and "`encoding` can be given" in blind
    assert named.endswith("app.log.2.gz:\n1 matching lines\n1: 订单支付失败 password=[redacted]")
    assert "not a known encoding" in unknown
    await world.settled()
    assert not any(
        b"hunter2" in each.read_bytes() for each in world.gateway.database.parent.glob("sitrep.db*")
    )


def test_every_match_in_one_long_line_can_be_reached():
    line = json.dumps([{"id": number, "pad": "x" * 900, "state": "failed"} for number in range(30)])
    seen, skip = "", 0
    while skip is not None:
        lines = tools.excerpt(line.encode(), "", tools.ReadAttachment(search='"id"', skip_chars=skip), 10)
        seen += "".join(lines)
        skip = int(lines[-1].rpartition("=")[2][:-1]) if lines[-1].startswith("[cut") else None
    assert all(f'"id": {number},' in seen for number in range(30))
