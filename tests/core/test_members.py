"""What people type after /member, and whose word counts in the directory."""

import pytest

from core.contracts.config import Access, Member
from core.contracts.messages import Sender
from core.contracts.people import LOCAL_ADMIN, Directory, Person
from core.contracts.values import Invalid
from core.features.members.cards import ask_button, asked_by
from core.features.members.commands import Typed, parse
from core.features.members.rights import Rights

TEAMS = ["payments", "支付", "admin"]
PAYMENTS = Rights("responder", ["payments"])


def mention(name):
    return [Sender(id="U1", name=name)]


@pytest.mark.parametrize(
    ("typed", "mentioned", "meant"),
    [
        ("", [], Typed("list")),
        ("Bob Smith Responder PAYMENTS", [], Typed("set", "Bob Smith", PAYMENTS)),
        (
            "slack： U1 响应人 支付、payments",
            [],
            Typed("set", "slack:U1", Rights("responder", ["支付", "payments"])),
        ),
        ("@Eve admin responder payments", mention("Eve admin"), Typed("set", "", PAYMENTS)),
        ("responder payments @bob", mention("bob"), Typed("set", "", PAYMENTS)),
        ("responder payments", mention(""), Typed("set", "", PAYMENTS)),
        ("@Eve admin\u2005responder payments", mention(""), Typed("set", "", PAYMENTS)),
        ("@bob member admin", mention("bob"), Typed("set", "", Rights("member", ["admin"]))),
        ("@bob responder payments", [], Typed("set", "@bob", PAYMENTS)),
        ("bob none", [], Typed("set", "bob", Rights(None, []))),
        ("remove @bob", mention("bob"), Typed("set", "", Rights(None, []))),
        ("ask responder payments", [], Typed("ask", "", PAYMENTS)),
        ("grant `slack:U1`", [], Typed("grant", "slack:U1")),
    ],
)
def test_the_command_as_people_type_it(typed, mentioned, meant):
    assert parse(typed, mentioned, TEAMS) == meant


@pytest.mark.parametrize(
    ("typed", "mentioned"),
    [
        ("bob", []),
        ("responder payments", []),
        ("bob responder paymets", []),
        ("bob remove payments", []),
        ("@Eve admin", mention("Eve admin")),
        ("pam @bob responder", mention("bob")),
        ("@a @b responder", [*mention("a"), *mention("b")]),
        ("ask @bob responder", mention("bob")),
    ],
)
def test_what_is_in_doubt_changes_nothing(typed, mentioned):
    with pytest.raises(Invalid):
        parse(typed, mentioned, TEAMS)


def test_a_button_names_any_team_in_ascii():
    button = ask_button(wanted := Rights("member", ["支付"]), "en")
    assert button.action.isascii() and asked_by(button.action, TEAMS) == wanted


def test_the_settings_win_and_the_local_admin_stays():
    stored = [Person(key=key, name=key, role="admin") for key in ("slack:U1", "slack:U2", "gone:U3")]
    listed = Directory([Member("ann", "member", ids={"slack": "U1"})], {"slack": Access(members_only=True)})
    empty = Directory([], {"slack": Access()})
    for directory in (listed, empty):
        directory.replace_stored(stored)
    assert [(each.key, each.role) for each in listed.listed()] == [
        ("member:ann", "member"),
        ("slack:U2", "admin"),
    ]
    assert listed.person("slack:U1").role == "member" and listed.person("slack:U9") is None
    assert empty.person(LOCAL_ADMIN).role == "admin" and empty.person("slack:U9").role is None
