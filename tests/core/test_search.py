from contextlib import closing

import pytest
from sqlmodel import col, select

from bot.backup import copy_sqlite
from core.store import schema, search
from core.store.database import Store, Transaction
from core.store.tables import KeyValue

TEXTS = {
    "a": "LedgerSlow: checkout-1 restarted after the retries of db_pool timed out",
    "b": "支付服务的数据库连接超时，重启redis后恢复",
    "c": "The ledger is down. NOT a drill: 磁盘满",
}
FINDS = {
    "LedgerSlow": "a",
    "ＬＥＤＧＥＲＳＬＯＷ": "a",
    "slow ledger": "a",
    "ledger": "ac",
    "restarts, retry": "a",
    "why was the db pool slow?": "a",
    "down": "c",
    "超时": "b",
    "满": "c",
    "Redis重启": "b",
    "数据库 超时。": "b",
    "时超": "",
    '"checkout-1*': "a",
    "NOT": "c",
    "ledger AND (drill) -down:* ^'\\ \x00 & !": "c",
    "terms: NEAR(x y)": "",
    "?! \ud800": "",
    "": "",
}


def find(tx, text, *conditions, limit=10):
    return search.find(tx, "test", text, select(KeyValue.name).where(*conditions), col(KeyValue.name), limit)


def fill(tx):
    for key, text in TEXTS.items():
        tx.add(KeyValue(name=key, value=0))
        search.put(tx, "test", key, text)
    search.put(tx, "other", "b", TEXTS["a"])


@pytest.mark.parametrize("made_by", [None, "0006"])
def test_words_are_found_as_people_type_them(tmp_path, either_empty_database, made_by):
    with closing(Store(either_empty_database or f"sqlite:///{tmp_path}/sitrep.db")) as store:
        if made_by:
            with store.engine.begin() as connection:
                schema.upgrade(connection, made_by)
        store.migrate()
        with Transaction(store.engine) as tx:
            fill(tx)
            assert {text: "".join(sorted(find(tx, text).rows)) for text in FINDS} == FINDS
            assert find(tx, "checkout ledger kafka") == search.Found(["a", "c"], 2, has_every_word=False)
            assert find(tx, "ledger", limit=1).total == 2
            assert find(tx, "ledger", KeyValue.name != "a", limit=1) == search.Found(["c"], 1)

            search.put(tx, "test", "a", "kafka")
            search.remove(tx, "test", ["c"])
            assert (find(tx, "ledger").rows, find(tx, "kafka").rows) == ([], ["a"])


async def test_a_backup_keeps_the_index(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/old.db")) as store:
        store.migrate()
        await store.run(fill)
        await store.run(lambda tx: search.remove(tx, "test", ["a"]))
    copy_sqlite(tmp_path / "old.db", tmp_path / "new.db")
    with closing(Store(f"sqlite:///{tmp_path}/new.db")) as store:
        assert await store.read(lambda tx: find(tx, "超时").rows) == ["b"]
