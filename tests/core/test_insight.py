"""What `/insight` counts."""

from datetime import UTC

import pytest
from sqlalchemy import create_engine

from core.contracts.alerts import Alert
from core.features.history.tables import Outcome, PastIncident
from core.features.incidents.settings import Route
from core.features.incidents.tables import AlertRow, Incident
from core.features.incidents.times import Times, times_of
from core.features.insight.figures import Figures, Tokens
from core.features.insight.report import Report
from core.store.schema import metadata
from core.store.tables import Event, Session
from core.store.transaction import Transaction

NOW, DAY = 1_800_000_000, 86400
START = NOW - DAY


@pytest.fixture
def tx():
    metadata().create_all(engine := create_engine("sqlite://"))
    with Transaction(engine) as tx:
        yield tx
    engine.dispose()


def incident(number, **values):
    usual = {"key": "", "kind": "", "session_id": "", "title": "Errors", "state": "resolved"}
    usual |= {"route": Route(chats=["slack:C1"]), "onset": START, "opened_at": START + 60}
    return Incident(id=number, **usual | values)


def session(id, created_at, **values):
    usual = {"entry_kind": "im", "creator": "", "audience": "group", "language": "en", "environment": ""}
    return Session(id=id, created_at=created_at, updated_at=NOW, **usual, **values)


def report(tx):
    tx.flush()
    sections = Report(Figures.of(tx, NOW, "service"), "en", UTC, 5).sections()
    return "\n".join(each.markdown("en") for each in sections)


def test_merged_incidents_are_one_with_the_earliest_times(tx):
    tx.add(incident(1, opened_at=START + 300, cleared_at=START + 900, resolved_at=START + 5000))
    tx.add(incident(2, state="merged", merged_into=1, opened_at=START + 200))
    tx.add(incident(3, state="merged", merged_into=2, acknowledged_at=START + 90))
    tx.add(incident(4, state="open", opened_at=START))
    tx.flush()
    assert times_of(tx) == {1: Times(60, 30, 900), 4: Times(None, None, None)}
    assert report(tx).count("known for 1 of 2") == 3


def test_only_confirmed_culprits_of_these_days_count(tx):
    cases = [("db", "DB", NOW), ("web", "db", NOW), ("", "db", NOW), ("db", "db", None), ("db", "", NOW)]
    for number, (suspect, culprit, at) in enumerate([*cases, cases[0]], 1):
        tx.add(incident(number, opened_at=NOW - (31 if number == 6 else 1) * DAY))
        outcome = Outcome(culprit=culprit)
        tx.add(PastIncident(incident_id=number, first_suspect=suspect, outcome=outcome, confirmed_at=at))
    said = report(tx)
    assert "confirmed culprit: 3 of 5" in said and said.count("1 of 3 (33%)") == 3
    assert "Time to acknowledge: no data" in said


def test_an_alert_that_comes_back_is_noise_but_no_new_incident(tx):
    tx.add_all([incident(1, returns=4), incident(2, title="Disk")])
    for number, key, name in [(1, "a", "Errors"), (2, "b", "Disk"), (2, "c", "Disk")]:
        alert = Alert(key=key, name=name, state="firing", labels={"app": "web"})
        tx.add(AlertRow(source="am", key=key, incident_id=number, state="firing", alert=alert))
    said = report(tx)
    assert "Errors: 5 of 7 firings, in 1 of 2 incidents" in said and "web: 2 of 2" in said


def test_tokens_are_those_of_these_days_and_a_fork_adds_none(tx):
    tx.add(session("old", NOW - 40 * DAY, input_tokens=1100, output_tokens=20))
    for seq, (at, read) in enumerate([(NOW - 35 * DAY, 1000), (START, 100)]):
        data = {"reply": {"usage": {"input_tokens": read, "output_tokens": 10}}}
        tx.add(Event(session_id="old", seq=seq, turn_id="t", kind="replied", data=data, at=at))
    tx.add(session("child", START, root="old", input_tokens=7))
    tx.add_all([session("fork", NOW), session("copy", START, root="fork", input_tokens=7)])
    tx.flush()
    assert Figures.of(tx, NOW, "service").tokens == [Tokens(107, 10, False)]
