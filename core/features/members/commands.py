"""`/member`, and the buttons of requests for access."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from core.contracts.cards import Card
from core.contracts.messages import Message, Sender, Tap
from core.contracts.people import Person
from core.contracts.values import Invalid, NotFound, Refused
from core.features.members import cards
from core.features.members.members import Members
from core.features.members.requests import Requests, label
from core.features.members.rights import Rights, split, words_of
from core.features.members.tables import AccessRequest, MemberRow
from core.intake.arrival import Arrival
from core.text.formats import fold, sentences
from core.text.markdown import code_span, literal
from core.text.strings import Markdown

MOST_LISTED = 30

Verb = Literal["list", "set", "ask", "grant", "decline"]
_VERBS: dict[str, Verb] = {
    **dict.fromkeys(("ask", "request", "申请"), "ask"),
    **dict.fromkeys(("grant", "同意"), "grant"),
    **dict.fromkeys(("decline", "拒绝"), "decline"),
}


@dataclass(frozen=True)
class Typed:
    verb: Verb
    who: str = ""  # apart from a real mention
    rights: Rights = field(default_factory=Rights)


def parse(argument: str, mentioned: Sequence[Sender], teams: Collection[str]) -> Typed:
    if len(mentioned) > 1:
        raise Invalid("members.one_person")
    for name in (name for each in mentioned for name in (each.name, each.id) if name):
        argument = argument.replace(f"@{name}", " ", 1)
    words = words_of(re.sub(r"(?<=[A-Za-z])[:：]\s+", ":", argument))
    if not mentioned and fold(argument) in ("", "list", "列表"):
        return Typed("list")
    verb = _VERBS.get(fold(words[0]), "set") if words else "set"
    rest = words if verb == "set" else words[1:]
    who, rights = (rest, Rights()) if verb in ("grant", "decline") else split(rest, teams)
    typed = " ".join(who)
    if mentioned and typed.count("@") == 1 and typed.startswith("@") and not mentioned[0].name:
        typed = ""  # the mention, from a platform that gives no name with it
    if len(mentioned) + bool(typed) != (verb != "ask"):
        raise Invalid("members.one_person" if mentioned else "members.usage")
    return Typed(verb, typed, rights)


@dataclass(frozen=True, eq=False)
class MemberCommand:
    members: Members
    requests: Requests

    def run(self, arrival: Arrival, message: Message, argument: str) -> None:
        typed = parse(argument, message.mentioned, arrival.config.teams)
        if typed.verb == "ask":
            self.ask(arrival, arrival.person, typed.rights)
            return
        self.members.require_admin(arrival.person)
        if typed.verb == "list":
            self._list(arrival)
        elif typed.who.startswith(("@", "＠")):
            self._explain_mention(arrival, typed.rights)
        else:
            named = [f"{arrival.place.platform}:{each.id}" for each in message.mentioned]
            key = named[0] if named else self.members.key_of(arrival.tx, typed.who)
            if typed.verb == "set":
                sender = message.mentioned[0] if named else Sender(id=key.partition(":")[2])
                self._set(arrival, key, sender, typed.rights)
            elif request := arrival.tx.row(AccessRequest, person=key, state="open"):
                self._decide(arrival, request.id, grant=typed.verb == "grant")
            else:
                raise NotFound("members.no_request")

    def tap(self, arrival: Arrival, tap: Tap, subject: str) -> None:
        verb, _, id = subject.partition(":")
        if verb == "ask":
            self.ask(arrival, arrival.person, cards.asked_by(tap.action, arrival.config.teams))
        elif verb in ("grant", "decline"):
            self._decide(arrival, id, grant=verb == "grant")
        else:
            raise Refused("commands.unknown_button")

    def ask(self, arrival: Arrival, person: Person, wanted: Rights) -> None:
        is_told = self.requests.ask(arrival.tx, person, wanted, arrival.place)
        key = "members.asked" if is_told else "members.asked_in_console"
        arrival.say(key, rights=wanted.describe(arrival.language))

    def _decide(self, arrival: Arrival, id: str, *, grant: bool) -> None:
        request = self.requests.decide(arrival.tx, arrival.person, id, label(arrival.place), grant=grant)
        if isinstance(arrival.inbound, Message) or arrival.may_toast:  # else its card says so
            arrival.say(f"members.request_{request.state}", by=request.decided_by)

    def _set(self, arrival: Arrival, key: str, sender: Sender, rights: Rights) -> None:
        self.members.refuse_if_fixed(key)
        if rights.role is None or arrival.tx.row(MemberRow, key=key):
            self._change(key, sender.name, rights, arrival)
            return

        async def look_up() -> Callable[[Arrival], None]:
            try:
                found = await self.members.identify(key.partition(":")[0], sender)
            except Refused as refusal:
                return partial(_say_why, refusal)
            return partial(self._change_later, key, found.name, rights)

        arrival.show_later(look_up)

    def _change_later(self, key: str, name: str, rights: Rights, arrival: Arrival) -> None:
        try:
            self._change(key, name, rights, arrival)
        except Refused as refusal:
            _say_why(refusal, arrival)

    def _change(self, key: str, name: str, rights: Rights, arrival: Arrival) -> None:
        before, language = self.members.rights_of(key), arrival.language
        name = self.requests.change(arrival.tx, arrival.person, key, name, rights, label(arrival.place))
        arrival.say(
            "members.changed",
            name=name,
            key=Markdown(code_span(key)),
            now=rights.describe(language),
            before=before.describe(language),
        )

    def _explain_mention(self, arrival: Arrival, rights: Rights) -> None:
        """It came as bare text. A tap of theirs does bring their id."""
        body = arrival.text("members.no_mention", platform=arrival.place.platform)
        if rights.role in ("member", "responder") and not arrival.place.direct:
            body = Markdown(sentences(body, arrival.text("members.or_they_ask")))
            button = cards.ask_button(rights, arrival.language)
            arrival.show(Card(language=arrival.language, body=body, buttons=(button,)))
        else:
            arrival.reply(body)

    def _list(self, arrival: Arrival) -> None:
        if arrival.directory.admits_guests(arrival.place):
            raise Refused("members.not_before_guests")
        language, stored = arrival.language, arrival.directory.stored
        lines = [
            str(cards.request_line(each, language)) for each in arrival.tx.rows(AccessRequest, state="open")
        ]
        for row in arrival.tx.rows(MemberRow, suspended=True):
            rights = Rights(row.role, row.teams).describe(language)
            lines.append(arrival.text("members.line_suspended", name=row.name, rights=rights))
        for person in arrival.directory.listed():
            where = code_span(person.key) if person.key in stored else arrival.text("members.from_settings")
            rights = Rights(person.role, person.teams).describe(language)
            lines.append(f"**{literal(person.name)}** · {literal(rights)} · {where}")
        if rest := lines[MOST_LISTED:]:
            lines[MOST_LISTED:] = [arrival.text("members.more", count=len(rest))]
        body = "\n".join([*(f"- {line}" for line in lines), "", arrival.text("members.usage")])
        arrival.show(Card(language=language, body=body, link=cards.page_link(arrival.config)))


def _say_why(refusal: Refused, arrival: Arrival) -> None:
    arrival.say(refusal.key, **refusal.values)
