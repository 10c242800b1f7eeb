"""`/postmortem` and `/action`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sqlmodel import col, func, select

from core.contracts.cards import Card
from core.contracts.messages import Message
from core.contracts.people import Person
from core.contracts.values import Invalid, Refused
from core.features.incidents import readers
from core.features.incidents.arguments import meant, named, require_insider
from core.features.incidents.tables import Incident, Room
from core.features.postmortems import drafts, items
from core.features.postmortems.drafts import Drafts
from core.features.postmortems.items import Items
from core.features.postmortems.tables import ActionItem, ItemState
from core.intake.arrival import Arrival
from core.store.tables import Session
from core.text.formats import fold, local_time
from core.text.strings import strings

MOST_ENTRIES, MOST_LISTED = 20, 50
AGAIN, LIST, ALL = ("again", "redraft", "重写"), ("", "list", "列表"), ("all", "全部")
_STATES: dict[str, ItemState] = {
    "done|closed?|完成|关闭": "done",
    "drop|dropped|cancel|remove|delete|放弃|取消|删除": "dropped",
    "reopen|重开": "open",
}
_VERB = "|".join([*_STATES, "owner|assign|负责人|指派"])
_NUMBERS = r"(?:[#＃]?\d{1,9}(?!\d)[\s,，、]*)+"
_CHANGE = re.compile(rf"(?P<verb>{_VERB})\s*(?P<numbers>{_NUMBERS})(?P<rest>.*)", re.I | re.S)
_NUMBER_FIRST = re.compile(rf"(?P<numbers>{_NUMBERS})(?P<verb>{_VERB})(?![a-z])(?P<rest>.*)", re.I | re.S)
_ADD = re.compile(r"(?:add(?![a-z])|添加|新增)[\s:：]*(.*)", re.I | re.S)
_INCIDENT = re.compile(r"inc[- ]?(\d{1,9})(?!\d)[\s:：,，]*(.*)", re.I | re.S)
_NAME = r"[^\s@＠,，:：;；。]+"
_LABEL = re.compile(r"(?:\bowner|负责人)\s*[:：=]\s*$", re.I)
_OWNERS = (
    re.compile(r"(?P<text>.*?)[\s,，;；]*(?:(?i:\bowner)|负责人)\s*[:：=]\s*(?P<owner>.+)", re.S),
    # At the end, a display name may be several words.
    re.compile(rf"(?P<text>.*?)(?<![A-Za-z0-9_.])[@＠](?P<owner>{_NAME}(?: [A-Z]\w*){{0,2}})[.。]?", re.S),
    re.compile(rf"[@＠](?P<owner>{_NAME})[\s,，:：]+(?P<text>.*)", re.S),
)


def with_owner(text: str, mentioned: Iterable[str] = ()) -> tuple[str, str]:
    """An item and its owner, from "TEXT @NAME", "@NAME TEXT" or "TEXT owner: NAME"."""
    for name in mentioned:  # the platform has said where these names end
        for rest in (text.removesuffix(f"@{name}"), text.removeprefix(f"@{name} ")):
            if rest != text:
                return _LABEL.sub("", rest).strip(" ,，;；"), name
    found = next(filter(None, (each.fullmatch(text.strip()) for each in _OWNERS)), None)
    return (found["text"].strip(" ,，;；"), found["owner"].rstrip(".。")) if found else (text, "")


@dataclass(frozen=True, eq=False)
class Commands:
    drafts: Drafts
    items: Items

    def postmortem(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_insider(arrival)
        words = re.sub(r"inc\s+(?=\d)", "inc", fold(argument)).split()
        others = [word for word in words if word not in AGAIN]
        incident, session, rest = meant(arrival, " ".join(others) or _last_here(arrival), "postmortem")
        if rest:
            raise Invalid("postmortem.usage")
        _require_shown(arrival, incident)
        tx, language, facts = arrival.tx, session.language, self.drafts.facts(arrival.tx, session)
        last = drafts.latest(tx, incident.id)

        def text(key: str, **values: object) -> str:
            return strings.markdown(language, key, number=incident.id, **values)

        if last and last.editor and others == words:
            parts = [
                text("postmortem.kept", name=last.editor, at=local_time(last.at, arrival.config.timezone))
            ]
            parts += [text("postmortem.stale")] * (last.digest != facts.digest)
        else:
            draft = self.drafts.draft(tx, session, facts, arrival.person, arrival.row.id)
            parts = [text("postmortem.replaced", version=last.version)] if last and last.editor else []
            if draft.narrative:
                parts.append(drafts.with_notice(draft.narrative, language))
            else:
                parts.append(text("postmortem.writing" if draft.is_writing else "postmortem.no_model"))
            parts.append(facts.body(MOST_ENTRIES))
        card = Card(
            language=language,
            title=strings.plain(language, "postmortem.title", heading=facts.heading),
            body="\n\n".join([*parts, items.section(tx, incident.id, language)]),
            link=drafts.page_link(arrival.config, incident.id, language),
        )
        arrival.show(card)

    def action(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_insider(arrival)
        number, rest = _without_incident("INC-" + argument if _names_incident(argument) else argument)
        if adding := _ADD.fullmatch(rest):
            number, rest = (number, adding[1]) if number else _without_incident(adding[1])
            self._add(arrival, number, rest)
        elif changing := _CHANGE.fullmatch(rest) or _NUMBER_FIRST.fullmatch(rest):
            self._change(arrival, changing)
        elif fold(rest) in LIST and (number or (arrival.session and arrival.session.incident)):
            _list(arrival, number)
        elif fold(rest) in (*LIST, *ALL):
            _list_open(arrival)
        else:
            raise Invalid("actions.usage")

    def _add(self, arrival: Arrival, number: str, text: str) -> None:
        if len(text) > 2 * items.MOST_CHARS:
            raise Invalid("actions.length", most=items.MOST_CHARS)
        incident, session = _incident(arrival, number)
        mentioned = _mentioned(arrival)
        text, owner = with_owner(text, mentioned)
        item = self.items.add(arrival.tx, session, arrival.person, text, mentioned.get(owner) or owner)
        _reply(arrival, arrival.text("actions.added", number=incident.id), [item])

    def _change(self, arrival: Arrival, found: re.Match[str]) -> None:
        state = next((_STATES[verbs] for verbs in _STATES if re.fullmatch(verbs, found["verb"], re.I)), None)
        owner = re.sub(r"^(?:to |给)", "", found["rest"].strip(" .。:："))
        ids = sorted({int(each) for each in re.findall(r"\d+", found["numbers"])})
        if bool(state) == bool(owner) or len(ids) > MOST_LISTED:
            raise Invalid("actions.usage")
        # All are checked before any is changed, since a refusal in a chat undoes nothing.
        chosen = [self.items.get(arrival.tx, arrival.person, id, [arrival.place]) for id in ids]
        person = _mentioned(arrival).get(owner.removeprefix("@"))
        for item in chosen:
            self.items.change(arrival.tx, item, arrival.person, state, person or owner or None)
        _reply(arrival, arrival.text("actions.changed"), chosen, with_incident=True)


def _last_here(arrival: Arrival) -> str:
    """Once an incident is resolved, a shared chat no longer leads to it by itself."""
    if arrival.ask_which or (arrival.session and arrival.session.incident):
        return ""
    here = select(Room.incident_id).filter_by(platform=arrival.place.platform, chat=arrival.place.chat)
    over = select(Incident.id).where(col(Incident.id).in_(here), Incident.state == "resolved")
    return str(arrival.tx.exec(over.order_by(col(Incident.resolved_at).desc()).limit(1)).first() or "")


def _mentioned(arrival: Arrival) -> dict[str, Person | None]:
    """By the name in the text, which need not be the one in the settings."""
    senders = arrival.inbound.mentioned if isinstance(arrival.inbound, Message) else ()
    return {e.name: arrival.directory.person(f"{arrival.place.platform}:{e.id}", e.name) for e in senders}


def _names_incident(argument: str) -> bool:
    """By a bare number, which before any other verb is an item's."""
    return bool(re.match(r"\d+\s*(?:$|add\b|list$|添加|新增|列表)", argument, re.I))


def _without_incident(text: str) -> tuple[str, str]:
    found = _INCIDENT.fullmatch(text.strip())
    return (found[1], found[2]) if found else ("", text.strip())


def _incident(arrival: Arrival, number: str) -> tuple[Incident, Session]:
    incident, session = named(arrival, number) if number else meant(arrival, "", "action")[:2]
    _require_shown(arrival, incident)
    return incident, session


def _require_shown(arrival: Arrival, incident: Incident) -> None:
    if not readers.may_tell(arrival.tx, arrival.directory, incident.id, [arrival.place]):
        raise Refused("postmortem.guests_here")


def _reply(arrival: Arrival, head: str, shown: list[ActionItem], *, with_incident: bool = False) -> None:
    lines = "\n".join(items.line(item, arrival.language, with_incident=with_incident) for item in shown)
    arrival.reply("\n\n".join(filter(None, [head, lines, arrival.text("actions.how") if shown else ""])))


def _list(arrival: Arrival, number: str) -> None:
    incident, _ = _incident(arrival, number)
    own = [*arrival.tx.rows(ActionItem, incident_id=incident.id)]
    _reply(arrival, arrival.text("actions.of" if own else "actions.none_yet", number=incident.id), own)


def _list_open(arrival: Arrival) -> None:
    wanted = select(ActionItem).join(Incident, col(Incident.id) == ActionItem.incident_id)
    wanted = wanted.where(ActionItem.state == "open", *readers.limits(arrival.directory, [arrival.place]))
    total = arrival.tx.exec(select(func.count()).select_from(wanted.subquery())).one()
    shown = [*arrival.tx.exec(wanted.order_by(col(ActionItem.id).desc()).limit(MOST_LISTED))]
    head = arrival.text("actions.all_open" if total else "actions.none_open", shown=len(shown), total=total)
    _reply(arrival, head, shown, with_incident=True)
