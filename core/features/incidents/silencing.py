"""Making, following and ending a silence at its source.

The source takes no idempotency key. So a silence is recorded before it is sent, is never sent again, and is
recognised afterwards by the id in its comment.
"""

import logging
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select, update

from core.contracts.cards import Card, Tone
from core.contracts.config import Config
from core.contracts.silences import ListedSilence, Silencer, SilencerFailed, SilencerUnsure
from core.features.incidents import cards, watch_records
from core.features.incidents.records import label, lock, page_url
from core.features.incidents.rooms import Rooms
from core.features.incidents.silence_records import LIVE, live, matchers_text, name_of, own_alerts, written
from core.features.incidents.tables import Incident, Silence
from core.runtime.engine import Engine
from core.sessions import audit
from core.sessions.log import HAPPENED, add_to_timeline, append_mark
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.formats import local_time
from core.text.strings import strings

log = logging.getLogger(__name__)

SILENCE_JOB = "silence"
FOLLOW_SECONDS = 20  # under Alertmanager's usual `group_wait`, so that an alert let out notifies on time
# A request whose answer was lost is looked for so often, and may still arrive for so long.
LOOK_SECONDS, ARRIVAL_SECONDS = 5, 30
START_SECONDS = 600  # after a longer outage, a silence that is still unsent would come as a surprise

_LIVE_SILENCES = select(Silence).where(col(Silence.state).in_(LIVE))


def matchers_for(labels: Mapping[str, str], others: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """All its labels. Those alone would also match an alert that has more, so it must lack the rest."""
    own = {name: value for name, value in sorted(labels.items()) if value}
    wider = (other for other in others if own.items() <= other.items())
    return own | dict.fromkeys(sorted({name for other in wider for name in other} - own.keys()), "")


@dataclass(frozen=True, eq=False)
class Silences:
    config: Config
    silencers: Mapping[str, Silencer]
    store: Store
    engine: Engine
    rooms: Rooms

    def set_due(self, tx: Transaction, silence: Silence, at: float) -> None:
        silence.due_at = at
        self.engine.schedule(tx, SILENCE_JOB, silence.id, at=at)

    def resume(self, tx: Transaction) -> None:
        for silence in tx.exec(_LIVE_SILENCES).all():
            self.set_due(tx, silence, silence.due_at)

    def restored(self, tx: Transaction) -> None:
        """What was wanted then may have been made since."""
        tx.exec(update(Silence).where(col(Silence.state) == "wanted").values(state="failed"))
        tx.exec(update(Silence).values(ended_by=None))

    async def run(self, id: str) -> None:
        silence = await self.store.read_persistently(lambda tx: tx.row(Silence, id=id))
        if silence is None or silence.state not in LIVE or silence.due_at > time.time():
            return
        found, failure = None, ""
        try:
            if (silencer := self.silencers.get(silence.source)) is None:
                raise SilencerFailed(f"alert_sources.{silence.source} has no url")
            if silence.state == "wanted":
                failure = await self._send(silence, silencer)
            found = _made(silence, await silencer.silences())
            if silence.ended_by and silence.state == "active":
                for each in found.values():
                    await silencer.expire(each.id)
                found = {}
            elif silence.state == "active" and found and await _narrow(silence, silencer, found.values()):
                found = _made(silence, await silencer.silences())
        except SilencerFailed as error:
            log.warning("Silence %s in %s: %s", id, silence.source, error)
            found, failure = None, failure or str(error)
        await self.store.run_persistently(partial(self._record, silence, found, failure))

    async def _send(self, silence: Silence, silencer: Silencer) -> str:
        """Returns why not all of it was sent. The labels are the source's, since stored ones may be cut."""
        if time.time() > min(silence.asked_at + START_SECONDS, silence.ends_at):
            return strings.plain(self.config.language, "silences.too_late")
        listed = await silencer.alerts()
        rows = await self.store.read_persistently(
            lambda tx: own_alerts(tx, silence.incident_id, silence.source)
        )
        others, sets, seen = (
            [each.labels for each in listed.values()],
            dict[str, dict[str, str]](),
            list[str](),
        )
        for row in (row for row in rows if row.key in silence.keys):
            found = listed.get(silencer.fingerprint(row.alert))
            if labels := found.labels if found else row.alert.exact_labels:
                sets[row.key] = matchers_for(labels, others)
                seen += [name_of(row)] if found else []
        if not sets:
            return strings.plain(self.config.language, "silences.labels_unknown")
        shown = {key: silencer.redacted(each) for key, each in sets.items()}
        if not await self.store.run_persistently(partial(self._claim, silence, shown, seen)):
            return ""
        for place, matchers in enumerate(sets.values()):
            page = page_url(self.config, silence.incident_id)
            comment = f"Sitrep {label(silence.incident_id)} {page} [{silence.id}/{place}]"
            try:
                await silencer.create(matchers, silence.ends_at, silence.by.name, comment)
            except SilencerFailed as error:
                if not place and not isinstance(error, SilencerUnsure):
                    await self.store.run_persistently(partial(self._record_refusal, silence, str(error)))
                return str(error)
        return ""

    def _claim(
        self, read: Silence, shown: dict[str, dict[str, str]], seen: list[str], tx: Transaction
    ) -> bool:
        incident, session, silence = _locked(tx, read)
        if silence.state != "wanted":
            return False
        silence.state, silence.sent_at = "sending", time.time()
        silence.left_out = len(silence.keys) - len(shown)
        silence.keys, silence.matchers = list(shown), list(shown.values())
        watch = watch_records.start(tx, self.engine, incident, closely=True)
        watch.silenced = watch.silenced | dict.fromkeys(seen, silence.sent_at)
        audit.note_session(tx, session, silence.by, "silence_sent", self._detail(silence))
        return True

    def _record_refusal(self, read: Silence, failure: str, tx: Transaction) -> None:
        self._fail(tx, *_locked(tx, read), failure)

    def _record(
        self, read: Silence, found: dict[int, ListedSilence] | None, failure: str, tx: Transaction
    ) -> None:
        """`found` is what the source has of it, or None if it could not be asked."""
        (incident, session, silence), now = _locked(tx, read), time.time()
        may_arrive = now < silence.sent_at + ARRIVAL_SECONDS
        if silence.state == "wanted":
            self._fail(tx, incident, session, silence, failure)
        elif silence.state == "sending" and found and (len(found) == len(silence.keys) or not may_arrive):
            self._confirm(tx, incident, session, silence, found, failure or silence.failure)
        elif silence.state == "sending":
            silence.failure = silence.failure or failure
            if found == {} and not may_arrive:
                self._fail(tx, incident, session, silence, silence.failure)
            elif found is None and not may_arrive and silence.sent_at:
                silence.sent_at = 0  # it goes on looking, and says this once
                self._tell(tx, incident, session, silence, "unknown", "attention", cause=failure)
        elif silence.state == "active" and found:
            self._follow(tx, incident, session, silence, found)
        elif silence.state == "active" and (found == {} or now >= silence.ends_at):
            self._end(tx, incident, session, silence)
        elif silence.state == "active" and read.ended_by:
            silence.ended_by, silence.is_replaced = None, False
            self._tell(tx, incident, session, silence, "not_ended", "bad", cause=failure)
        if silence.state == "sending" and now > silence.ends_at + ARRIVAL_SECONDS:
            silence.state = "ended"
        if silence.state == "active" and silence.ended_by:
            self.set_due(tx, silence, now)
        elif silence.state in LIVE:
            pause = LOOK_SECONDS if silence.state == "sending" and silence.sent_at else FOLLOW_SECONDS
            self.set_due(tx, silence, max(min(now + pause, silence.ends_at + 1), now + LOOK_SECONDS))

    def _follow(
        self,
        tx: Transaction,
        incident: Incident,
        session: Session,
        silence: Silence,
        found: dict[int, ListedSilence],
    ) -> None:
        """The card says what the source has, which someone may have changed there."""
        redacted = self.silencers[silence.source].redacted
        ends_at = max(each.ends_at for each in found.values())
        matchers = [redacted(found[place].matchers) for place in sorted(found)]
        if abs(ends_at - silence.ends_at) > 1 or (all(matchers) and matchers != silence.matchers):
            silence.ends_at, silence.matchers = ends_at, matchers if all(matchers) else silence.matchers
            self.rooms.show(tx, incident, session)

    def _confirm(
        self,
        tx: Transaction,
        incident: Incident,
        session: Session,
        silence: Silence,
        found: dict[int, ListedSilence],
        failure: str,
    ) -> None:
        unmade = len(silence.keys) - len(found)
        silence.state = "active"
        silence.keys = [key for place, key in enumerate(silence.keys) if place in found]
        silence.matchers = [each for place, each in enumerate(silence.matchers) if place in found]
        for older in live(tx, incident.id) if not unmade else ():
            if older.source == silence.source and older.asked_at < silence.asked_at:
                older.ended_by, older.is_replaced = silence.by, True
                self.set_due(tx, older, time.time())
        audit.note_session(tx, session, silence.by, "silenced", self._detail(silence))
        until = local_time(silence.ends_at, self.config.timezone)
        values = {"name": silence.by.name, "count": str(len(found)), "until": until}
        matchers = " | ".join(map(written, silence.matchers))
        append_mark(tx, session, HAPPENED, {"what": "silenced", "values": values | {"matchers": matchers}})
        text = partial(strings.markdown, session.language)
        more = [
            matchers_text(silence.matchers, session.language),
            text("silences.unmade", count=unmade, cause=failure or text("silences.cut_off"))
            if unmade
            else "",
            text("silences.left_out", count=silence.left_out) if silence.left_out else "",
            text("silences.how_to_end", incident=label(incident.id)),
        ]
        self._tell(
            tx, incident, session, silence, "made", "plain", more, name=silence.by.name, count=len(found)
        )

    def _fail(
        self, tx: Transaction, incident: Incident, session: Session, silence: Silence, failure: str
    ) -> None:
        silence.state = "failed"
        cause = failure or strings.plain(session.language, "silences.cut_off")
        audit.note_session(tx, session, silence.by, "silence_failed", f"{silence.source}: {cause}")
        self._tell(tx, incident, session, silence, "failed", "bad", cause=cause)

    def _end(self, tx: Transaction, incident: Incident, session: Session, silence: Silence) -> None:
        silence.state, by = "ended", silence.ended_by
        if by:
            audit.note_session(tx, session, by, "silence_ended", self._detail(silence))
        if silence.is_replaced:
            self.rooms.show(tx, incident, session)
            return
        is_early = time.time() < silence.ends_at - LOOK_SECONDS
        what = "silence_ended" if by else "silence_removed" if is_early else "silence_expired"
        add_to_timeline(tx, session, what, name=by and by.name, source=silence.source)
        if by or incident.state != "resolved":
            self._tell(tx, incident, session, silence, what, "plain", name=by and by.name)
        else:
            self.rooms.show(tx, incident, session)

    def _tell(
        self,
        tx: Transaction,
        incident: Incident,
        session: Session,
        silence: Silence,
        what: str,
        tone: Tone,
        more: Sequence[str] = (),
        **values: object,
    ) -> None:
        """In the incident's rooms, and where it was asked for."""
        key = f"timeline.{what}" if what.startswith("silence_") else f"silences.{what}"
        until = local_time(silence.ends_at, self.config.timezone)
        first = strings.markdown(session.language, key, source=silence.source, until=until, **values)
        body, name = "\n\n".join(filter(None, [first, *more])), f"{silence.id}:{what}:{silence.due_at!r}"
        self.rooms.show(tx, incident, session)
        self.rooms.announce(tx, incident, session, name, body, tone=tone)
        place = silence.place
        if (place.platform, place.chat) not in {
            (e.platform, e.chat) for e in self.rooms.places(tx, incident.id)
        }:
            card = Card(language=session.language, tone=tone, title=cards.heading(incident), body=body)
            self.rooms.outbox.put(tx, place, f"{name}:{label(incident.id)}", card, once=True)

    def _detail(self, silence: Silence) -> str:
        until = local_time(silence.ends_at, self.config.timezone)
        return f"{silence.source} until {until}: " + " | ".join(map(written, silence.matchers))


async def _narrow(silence: Silence, silencer: Silencer, found: Iterable[ListedSilence]) -> bool:
    """Let out any other alert that has begun to match. Returns whether there was one."""
    others, is_changed = [each.labels for each in (await silencer.alerts()).values()], False
    for each in (each for each in found if each.matchers):
        if (matchers := matchers_for(each.matchers, others) | dict(each.matchers)) != each.matchers:
            await silencer.create(matchers, each.ends_at, silence.by.name, each.comment, replaces=each.id)
            is_changed = True
    return is_changed


def _locked(tx: Transaction, read: Silence) -> tuple[Incident, Session, Silence]:
    return *lock(tx, read.incident_id), tx.locked(Silence, id=read.id)


def _made(silence: Silence, listed: Sequence[ListedSilence]) -> dict[int, ListedSilence]:
    """By the place of its matchers."""
    marked = ((re.search(rf"\[{silence.id}/(\d+)\]", each.comment), each) for each in listed)
    return {int(mark[1]): each for mark, each in marked if mark}
