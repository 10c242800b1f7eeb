"""`sitrep deliveries`: the messages that were given up."""

from collections.abc import AsyncIterator
from contextlib import closing
from functools import partial

from bot import data
from bot.settings import Settings
from bot.web.platform import Browser
from core.delivery import failures
from core.delivery.tables import OutboxMessage
from core.store.database import Store
from core.text.formats import one_line, timestamp
from core.text.terminal import as_shown


async def show(settings: Settings) -> None:
    count = 0
    with closing(data.existing_store(settings)) as store:
        async for row in _failed(store):
            count += 1
            notes = row.delivery
            where = f"{row.platform}:{row.chat}" + (f" thread {row.thread}" if row.thread else "")
            print(f"{row.id}  {timestamp(notes.failing_since or row.updated_at)}  {_line(where, 200)}")
            print(f"    why:  {_line(notes.error, 300) or 'the platform did not take it in time'}")
            print(f"    what: {_what(row)}")
    print(
        f"{count} failed. Mend the cause, then run `sitrep deliveries retry ID` or `retry --all`."
        if count
        else "No delivery has failed."
    )


async def retry(settings: Settings, id: int | None) -> None:
    """All of them, without an `id`."""
    count = 0
    with closing(data.existing_store(settings)) as store:
        async for row in _failed(store):
            if id not in (None, row.id):
                continue
            if not (obstacle := _obstacle(settings, row)):
                await store.run(partial(failures.retry, row=row))
                count += 1
            elif id is None:
                print(f"{row.id} is left out: {obstacle}")
            else:
                raise SystemExit(f"sitrep: {id} cannot be sent again: {obstacle}")
    if id is not None and not count:
        raise SystemExit(f"sitrep: {id} is not a failed delivery; `sitrep deliveries` lists them")
    print(f"{count} queued again. A running gateway starts on them within seconds.")


async def _failed(store: Store) -> AsyncIterator[OutboxMessage]:
    after = 0
    while page := await store.read(partial(failures.failed, after=after)):
        for row in page:
            yield row
        after = page[-1].id or 0


def _obstacle(settings: Settings, row: OutboxMessage) -> str:
    if row.confidential:
        return "it was confidential and has been wiped; the person must ask again"
    if row.platform not in (*settings.platforms, Browser.name):
        return f"there is no [{row.platform}] in the settings"
    return ""


def _what(row: OutboxMessage) -> str:
    if row.confidential:
        return "a confidential message, which cannot be sent again"
    card = row.card
    if row.direct or row.only_for:
        return f"{card.kind}, for one person"
    return f"{card.kind}: {_line(card.summary or card.title or card.body, 80)}"


def _line(text: str, most: int) -> str:
    return one_line(as_shown(text), most)
