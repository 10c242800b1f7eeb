"""Drafting and saving a postmortem. Each write holds the lock of the incident's session."""

import logging
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.contracts.cards import Card, Link
from core.contracts.config import Config
from core.contracts.model import Model
from core.contracts.people import Person
from core.contracts.values import Invalid, NeedsResponder, NotFound, Refused, TooLarge
from core.delivery.outbox import Outbox
from core.features.incidents.records import label, page_url
from core.features.postmortems import narrative
from core.features.postmortems.facts import Facts
from core.features.postmortems.narrative import Narrative
from core.features.postmortems.tables import Postmortem
from core.runtime.engine import Engine
from core.sessions import audit
from core.sessions import records as sessions
from core.sessions.hooks import AllSessionHooks
from core.store.database import Store, Transaction
from core.store.tables import InboxMessage, Session
from core.text.markdown.source import NEWLINE
from core.text.redaction import Redactor
from core.text.strings import Language, strings

log = logging.getLogger(__name__)

NARRATIVE_JOB = "postmortem_narrative"
MOST_CHARS = 200_000


def latest(tx: Transaction, number: int) -> Postmortem | None:
    versions = select(Postmortem).filter_by(incident_id=number).order_by(col(Postmortem.version).desc())
    return tx.exec(versions.limit(1)).first()


def page_link(config: Config, number: int, language: Language) -> Link:
    return Link(
        label=strings.plain(language, "postmortem.open"), url=f"{page_url(config, number)}/postmortem"
    )


def require_responder(person: Person) -> None:
    if not person.responds:
        raise NeedsResponder("postmortem.responders_only")


@dataclass(frozen=True, eq=False)
class Drafts:
    config: Config
    service_label: str
    store: Store
    engine: Engine
    redactor: Redactor
    outbox: Outbox
    model: Model | None
    session_hooks: AllSessionHooks

    def facts(self, tx: Transaction, session: Session) -> Facts:
        return Facts.of(tx, session, self.config, self.session_hooks, self.service_label)

    def draft(
        self, tx: Transaction, session: Session, facts: Facts, by: Person, asked_in: str = ""
    ) -> Postmortem:
        """The facts now, and the narrative by a job. A draft that would come out the same is kept."""
        last = latest(tx, session.incident or 0)
        if last and last.editor:
            require_responder(by)
        elif last and last.digest == facts.digest and (last.narrative or last.is_writing or not self.model):
            return last
        waiting = strings.markdown(
            facts.language, "postmortem.writing" if self.model else "postmortem.no_model"
        )
        draft = _add(tx, session, last, facts.document(waiting), facts.digest)
        audit.note_session(tx, session, by, "postmortem_drafted", str(draft.version))
        if self.model:
            draft.is_writing, draft.asked_in = True, asked_in
            self.engine.schedule(tx, NARRATIVE_JOB, f"{draft.incident_id}:{draft.version}", at=time.time())
        return draft

    def save(self, tx: Transaction, session: Session, by: Person, version: int, text: str) -> Postmortem:
        """`version` is the one that the editor began from."""
        require_responder(by)
        if len(text) > MOST_CHARS:
            raise TooLarge("postmortem.too_long", most=f"{MOST_CHARS:,}")
        if not (text := self.redactor.redact(NEWLINE.sub("\n", text).replace("\0", "")).strip()):
            raise Invalid("postmortem.empty")
        last = latest(tx, session.incident or 0)
        if last and last.text.strip() == text:  # also a save that is repeated
            return last
        require_current(last, version)
        if last is None:
            raise NotFound("postmortem.not_drafted", number=session.incident)
        saved = _add(tx, session, last, f"{text}\n", last.digest)
        saved.editor = by.name
        audit.note_session(tx, session, by, "postmortem_edited", str(saved.version))
        return saved

    async def write_narrative(self, key: str) -> None:
        number, version = map(int, key.split(":"))

        def read(tx: Transaction) -> Facts | None:
            draft = tx.row(Postmortem, incident_id=number, version=version, is_writing=True)
            return self.facts(tx, tx.get_one(Session, draft.session_id)) if draft else None

        written = Narrative()
        try:
            if self.model and (facts := await self.store.read_persistently(read)):
                record, zone = facts.evidence(), self.config.timezone
                written = await narrative.write(self.model, self.redactor, record, facts.language, zone)
        except Exception:  # the draft must not wait for ever, nor get unchecked text
            log.exception("Could not write the summary of %s", label(number))
        await self.store.run_persistently(partial(self._finish, number, version, written))

    def _finish(self, number: int, version: int, written: Narrative, tx: Transaction) -> None:
        if not (session_id := tx.value(Postmortem, "session_id", incident_id=number, version=version)):
            return
        session = sessions.lock(tx, session_id)
        session.input_tokens += sum(each.input_tokens for each in written.usages)
        session.output_tokens += sum(each.output_tokens for each in written.usages)
        if not (draft := tx.row(Postmortem, incident_id=number, version=version, is_writing=True)):
            return
        text, last = partial(strings.markdown, session.language), latest(tx, number)
        summary = end_writing(draft, written.text, session.language)
        if last is draft:
            draft.version += 1  # an editor who began before this has not seen it
        elif last and last.editor and written.text:
            summary += "\n\n" + text("postmortem.edited_meanwhile", name=last.editor, version=version)
        if (row := tx.get(InboxMessage, draft.asked_in)) and (asked := row.inbound):
            card = Card(
                language=session.language,
                title=strings.plain(session.language, "postmortem.summary_of", incident=label(number)),
                body=summary,
                link=page_link(self.config, number, session.language),
            )
            self.outbox.put(tx, asked.place, f"narrative:{row.id}", card, reply_token=asked.reply_token)


def end_writing(draft: Postmortem, written: str, language: Language) -> str:
    """Returns what now stands under Summary."""
    text = partial(strings.markdown, language)
    summary = with_notice(written, language) if written else text("postmortem.model_failed")
    draft.text = draft.text.replace(f"\n{text('postmortem.writing')}\n", f"\n{summary}\n", 1)
    draft.narrative, draft.is_writing = written, False
    return summary


def with_notice(written: str, language: Language) -> str:
    return f"{written}\n\n{strings.markdown(language, 'postmortem.by_model')}"


def require_current(last: Postmortem | None, version: int) -> None:
    if (last.version if last else 0) != version:
        raise Refused("postmortem.changed", "changed", name=(last and last.editor) or "Sitrep")


def _add(tx: Transaction, session: Session, last: Postmortem | None, text: str, digest: str) -> Postmortem:
    added = Postmortem(
        incident_id=session.incident or 0,
        version=last.version + 1 if last else 1,
        session_id=session.id,
        text=text,
        digest=digest,
    )
    tx.add(added)
    session.updated_at = added.at  # retention counts from here
    return added
