"""`/silence`, and the card's buttons for it."""

import time
from dataclasses import dataclass

from sqlmodel import select

from core.contracts.messages import Message, Tap
from core.contracts.values import Invalid, Refused
from core.features.incidents.arguments import meant, named, require_responder
from core.features.incidents.records import UNRESOLVED, label
from core.features.incidents.silence_records import live, own_alerts
from core.features.incidents.silencing import Silences
from core.features.incidents.tables import AlertRow, Incident, Silence
from core.intake.arrival import Arrival
from core.text.durations import seconds_in
from core.text.formats import fold, local_time, new_id, one_line, sentences

USUAL_SECONDS, LEAST_SECONDS, MOST_DAYS = 2 * 3600, 60, 7
MOST_ALERTS = 100
REPEAT_SECONDS = 300  # within which the same command is a repeat, and not a wish for more time
OFF = ("off", "end", "stop", "cancel", "0", "取消", "结束", "解除", "关闭")


@dataclass(frozen=True, eq=False)
class SilenceCommands:
    silences: Silences

    def silence(self, arrival: Arrival, _: Message, argument: str) -> None:
        require_responder(arrival)
        if fold(argument).isdecimal() and fold(argument) not in OFF:  # minutes, hours or an incident?
            raise Invalid("silences.not_a_duration", text=one_line(argument, 40))
        if _is_length(argument):  # "2 hours" does not name incident 2
            incident, rest = meant(arrival, "", "silence")[0], argument
        else:
            incident, _session, rest = meant(arrival, argument, "silence")
        if fold(rest) in OFF:
            self._end(arrival, incident)
        else:
            self._begin(arrival, incident, _seconds(rest))

    def tap_silence(self, arrival: Arrival, _tap: Tap, number: str) -> None:
        require_responder(arrival)
        self._begin(arrival, named(arrival, number)[0], USUAL_SECONDS)

    def tap_end(self, arrival: Arrival, _tap: Tap, number: str) -> None:
        require_responder(arrival)
        self._end(arrival, named(arrival, number)[0])

    def _begin(self, arrival: Arrival, incident: Incident, seconds: float) -> None:
        tx, now, name = arrival.tx, time.time(), label(incident.id)
        if incident.state not in UNRESOLVED:
            raise Refused("silences.is_over", incident=name)
        sources = sorted(tx.exec(select(AlertRow.source).filter_by(incident_id=incident.id).distinct()))
        rows = [row for source in sources for row in own_alerts(tx, incident.id, source)]
        # Once all have cleared, it is for an alert that comes and goes.
        if not (rows := [row for row in rows if row.state != "resolved"] or rows):
            raise Refused("silences.no_alerts", incident=name)
        unable = ", ".join(sorted({row.source for row in rows} - self.silences.silencers.keys()))
        if not (rows := [row for row in rows if row.source in self.silences.silencers]):
            raise Refused("silences.no_url", sources=unable)
        if len(rows) > MOST_ALERTS:
            raise Refused("silences.too_many", incident=name, most=MOST_ALERTS)
        standing = [each for each in live(tx, incident.id) if _stands_for(each, arrival, seconds)]
        covered = {(each.source, key) for each in standing for key in each.keys}
        if not (wanted := sorted({row.source for row in rows if (row.source, row.key) not in covered})):
            until = local_time(standing[-1].ends_at, arrival.config.timezone)
            key = "silences.already" if standing[-1].state == "active" else "silences.under_way"
            raise Refused(key, incident=name, until=until, name=standing[-1].by.name)
        for source in wanted:
            silence = Silence(
                id=new_id("sil"),
                incident_id=incident.id,
                source=source,
                by=arrival.person,
                place=arrival.place,
                keys=[row.key for row in rows if row.source == source],
                asked_at=now,
                ends_at=now + seconds,
            )
            tx.add(silence)
            self.silences.set_due(tx, silence, now)
        asking = arrival.text("silences.asking", sources=", ".join(wanted), incident=name)
        arrival.reply(sentences(asking, arrival.text("silences.no_url", sources=unable) if unable else ""))

    def _end(self, arrival: Arrival, incident: Incident) -> None:
        if not (silences := live(arrival.tx, incident.id)):
            raise Refused("silences.none", incident=label(incident.id))
        for each in (each for each in silences if not each.ended_by):
            each.ended_by, each.place = arrival.person, arrival.place
            self.silences.set_due(arrival.tx, each, time.time())
        arrival.say("silences.ending", incident=label(incident.id))


def _is_length(text: str) -> bool:
    return fold(text) in OFF or seconds_in(text) is not None


def _seconds(text: str) -> float:
    if (seconds := seconds_in(text) if text else USUAL_SECONDS) is None:
        raise Invalid("silences.not_a_duration", text=one_line(text, 40))
    if not LEAST_SECONDS <= seconds <= MOST_DAYS * 86_400:
        raise Invalid("silences.out_of_range", days=MOST_DAYS)
    return seconds


def _stands_for(silence: Silence, arrival: Arrival, seconds: float) -> bool:
    """Whether this request would only repeat it. A tap never changes the end of one."""
    if silence.ended_by or silence.ends_at < time.time():
        return False
    is_repeat = abs(silence.ends_at - silence.asked_at - seconds) < 1
    return isinstance(arrival.inbound, Tap) or (is_repeat and time.time() < silence.asked_at + REPEAT_SECONDS)
