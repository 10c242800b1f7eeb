import json
from functools import cache
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.text.redaction import Redactor, storable

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)

SECRET = 'Q7 "Z/Q7+密'
BODY = "Q7Z9" * 10
REDACTOR = Redactor([SECRET, "abc", ""])
snapshot = cache(REDACTOR.redact_partial)  # many examples start alike
# Each is (what stays before, the secret, what stays after). Only secrets hold a Q or a Z.
CASES = [
    *(("", form, "") for form in (SECRET, quote(SECRET), quote_plus(SECRET), json.dumps(SECRET)[1:-1])),
    *(("", start + BODY, "") for start in ("xoxb-1-", "xapp-1-", "sk-", "sk-ant-api03-", "sk-proj-", "ghp_")),
    *(("", start + BODY, "") for start in ("github_pat_", "glpat-", "AKIA", "LTAI", "AIza")),
    ("", f"eyJ{BODY}.eyJ{BODY}.{BODY}", ""),
    ("", "sitrep_link_" + "7f" * 24, ""),
    ("", "sitrep_browser_" + "7f" * 24, ""),
    ("https://", f"hooks.slack.com/services/T1/B1/{BODY}", ""),
    ("-----BEGIN RSA PRIVATE KEY-----\n", BODY, "\n-----END RSA PRIVATE KEY-----"),
    ("Authorization: Basic ", "Q7Z9==", ""),
    ('{"authorization": "Bearer ', "Q7Z9", '"}'),
    ("Bearer ", BODY, ""),
    ("postgresql://app:", "Q7@Z#9", "@db:5432/app"),
    ("redis://:", "Q7/Z9", "@cache"),
    ("/gettoken?corpid=1&corpsecret=", "Q7Z9", "&a=b"),
    ("wss://a.example/connect?ticket=", "Q7-Z9", ""),
    ("access_token=", "Q7Z9", ""),
]


@pytest.mark.parametrize(("before", "secret", "after"), CASES)
def test_secrets_are_redacted_even_where_chinese_touches_them(before, secret, after):
    assert REDACTOR.redact(f"密钥是{before}{secret}{after}请保管") == f"密钥是{before}[redacted]{after}请保管"


@pytest.mark.parametrize(
    "text",
    [
        "task-runner-7d9f8c6b5d-x2x9z and disk-usage-exporter-6c9f8d7b5d-abcde",
        "task-0123456789abcdef0123456789abcdef sk-runner-7d9f8c6b5d-x2x9z",
        "sha256:" + "9f" * 32 + " 123e4567-e89b-12d3-a456-426614174000",
        "http://db:8080/users/@ann http://db:8080，联系@张三 git@host:team/repo.git",
        "Basic checks pass; Bearer authentication failed; ticket=INC-12 max_tokens=5 abc",
        'curl -H "Authorization: Bearer $TOKEN" -d password=$PASSWORD',
    ],
)
def test_ordinary_text_is_kept(text):
    assert REDACTOR.redact(text) == text
    assert REDACTOR.redact_partial(text + "\n") == text + "\n"


def test_nested_values_are_redacted_and_keep_their_shape():
    value = {SECRET: [1, None, (f"is {SECRET}", b"x")]}
    assert REDACTOR.redact_value(value) == {"[redacted]": [1, None, ("is [redacted]", b"x")]}


def test_overlapping_secrets_leave_nothing():
    assert Redactor(["abcdefgh", "efghijkl"]).redact("x abcdefghijkl y") == "x [redacted] y"


def test_rows_that_look_like_headings_do_not_take_a_round_each():
    assert REDACTOR.redact("a,token\n" + "a,token,b\n" * 50).count("[redacted]") == 1


def test_a_secret_that_resembles_the_mark_does_not_grow_it():
    assert Redactor(["redacted", "hunter22", "ted] x"]).redact("hunter22 x x") == "[redacted]"


@seeded
@given(
    st.lists(
        st.tuples(st.sampled_from(CASES), st.sampled_from([" ", "\n", "中", " so ", "\n\n- "])), max_size=3
    )
)
def test_no_snapshot_of_a_stream_shows_part_of_a_secret(parts):
    text = "".join("".join(case) + gap for case, gap in parts)
    final = REDACTOR.redact(text)
    assert not {"Q", "Z"} & set(final)
    for size in range(len(text) + 1):
        assert final.startswith(snapshot(text[:size]))


@seeded
@given(
    st.lists(st.sampled_from([piece for case in CASES for piece in case] + ["[redacted]", " "]), max_size=6)
)
def test_redacting_twice_changes_nothing(pieces):
    once = REDACTOR.redact("".join(pieces))
    assert REDACTOR.redact(once) == once


def test_unstorable_characters_are_replaced():
    assert storable("a\0b\ud800😀") == REDACTOR.redact("a\0b\ud800😀") == "a\ufffdb\ufffd😀"
