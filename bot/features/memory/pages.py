"""The Memory page, and the export of the notes that its visitor may read."""

import asyncio
import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

from aiohttp import web
from sqlmodel import col, select

from bot.web.auth import Auth
from bot.web.language import language_of, wording
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.people import Directory
from core.features.memory import scopes
from core.features.memory.cache import BUDGET_CHARS, BUDGET_NOTES
from core.features.memory.commands import PATH
from core.features.memory.tables import Note
from core.store.database import Store
from core.text.formats import local_time
from core.text.formulas import without_formulas
from core.text.strings import Language

FILE = "notes.csv"


@dataclass(frozen=True)
class MemoryPages:
    config: Config
    store: Store
    directory: Directory
    auth: Auth

    def routes(self) -> list[web.RouteDef]:
        return [web.get(PATH, page(self.index)), web.get(f"{PATH}/{FILE}", page(self.export))]

    async def index(self, request: web.Request) -> web.Response:
        caller = await self.auth.visitor(request)
        return render(request, "notes.html", caller, notes=BUDGET_NOTES, chars=f"{BUDGET_CHARS:,}")

    async def export(self, request: web.Request) -> web.Response:
        person = (await self.auth.visitor(request)).person
        wanted = select(Note).where(scopes.readable(self.directory, person)).order_by(col(Note.id))
        notes = await self.store.read(lambda tx: tx.exec(wanted).all())
        return web.Response(
            body=await asyncio.to_thread(self._table, notes, language_of(request)),
            content_type="text/csv",
            charset="utf-8",
            headers={"Content-Disposition": f'attachment; filename="{FILE}"'},
        )

    def _table(self, notes: Sequence[Note], language: Language) -> bytes:
        table, zone = io.StringIO(), self.config.timezone
        writer = csv.writer(table)
        writer.writerow(wording.plain(language, "notes.columns").split(","))
        for note in notes:
            saved = [note.author, local_time(note.created_at, zone), note.source, note.approver]
            edited = [note.editor, local_time(note.edited_at, zone) if note.edited_at else ""]
            writer.writerow([note.id, scopes.label(note.scope, language), note.text, *saved, *edited])
        # Without the byte order mark, Excel garbles Chinese.
        return without_formulas(FILE, table.getvalue().encode("utf-8-sig"))
