"""Times, entries and patterns."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from adapters.environments.evidence.logs.entries import MOST_LINES, join_lines
from adapters.environments.evidence.logs.messages import ERROR, FATAL, INFO, WARNING, headline, severity
from adapters.environments.evidence.logs.patterns import ANY, MOST_PATTERNS, group
from adapters.environments.evidence.logs.quotes import QUOTE_CHARS, quote
from adapters.environments.evidence.logs.timestamps import TimeReader
from core.text.redaction import Redactor

AT = datetime(2026, 3, 4, 15, 6, 7, tzinfo=UTC).timestamp()
REDACT = Redactor(["correct-horse-42"]).redact


def grouped(*texts):
    return group([(AT + number, text) for number, text in enumerate(texts)], REDACT)


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-04T15:06:07Z ok",
        "2026-03-04T23:06:07.123456789+08:00 ok",
        "2026-03-04T10:06:07.123-0500\tINFO\tok",
        "2026-03-04 15:06:07,123 - app - INFO - ok",
        "2026-03-04 15:06:07.123 UTC [41] LOG:  ok",
        "2026-03-04 23:06:07.123 +08:00 [INF] ok",
        "2026-03-04 15:06:07 -50 left",
        "2026/03/04 15:06:07 [error] 7#7: ok",
        "[2026-03-04 15:06:07,123] INFO ok",
        "[2026-03-04 15:06:07,123: INFO/MainProcess] ok",
        "[2026-03-04T15:06:07,123][INFO ][o.e.n.Node] ok",
        "[INFO] 2026-03-04 15:06:07 ok",
        "INFO  [main] 2026-03-04 15:06:07,123 Server.java:12 - ok",
        "INFO:2026-03-04 15:06:07 ok",
        "I, [2026-03-04T15:06:07.123456 #41]  INFO -- : ok",
        "[GIN] 2026/03/04 - 15:06:07 | 200 | 1ms",
        "[Nest] 41  - 03/04/2026, 3:06:07 PM     LOG ok",
        "04.03.2026 15:06:07 ok",
        "04-Mar-2026 15:06:07.123 INFO [main] ok",
        "[04-Mar-2026 15:06:07 UTC] PHP Notice: ok",
        "1:M 04 Mar 2026 15:06:07.123 * Ready",
        "Mar  4 15:06:07 host app[41]: ok",
        "<34>Mar  4 15:06:07 host app[41]: ok",
        "<34>1 2026-03-04T15:06:07.003Z host app - - - ok",
        "Mar 04, 2026 3:06:07 PM org.app.Main run",
        "[Wed Mar 04 15:06:07.123456 2026] [core:error] ok",
        "Wed, 04 Mar 2026 15:06:07 GMT app ok",
        '10.0.0.1 - - [04/Mar/2026:23:06:07 +0800] "GET / HTTP/1.1" 200 5',
        "I0304 15:06:07.123456       1 main.go:12] ok",
        'level=info ts=2026-03-04T15:06:07.123Z msg="ok"',
        'time="2026-03-04T15:06:07Z" level=info msg=ok',
        '{"msg": "due 2020-01-01T00:00:00Z", "@timestamp": "2026-03-04T15:06:07.123Z"}',
        '{"t":{"$date":"2026-03-04T15:06:07.123+00:00"},"msg":"ok"}',
        '{"level":"info","ts":1772636767.123,"msg":"ok"}',
        '{"level":30,"time":1772636767123,"msg":"ok"}',
        '{"eventTime":"2026-03-04T15:06:07Z","msg":"ok"}',
        '{"instant":{"epochSecond":1772636767,"nanoOfSecond":1},"message":"ok"}',
        '{"log":"ok\\n","stream":"stdout","time":"2026-03-04T15:06:07.123456789Z"}',
        "1772636767.123 ok",
        "2026年03月04日 15:06:07 正常",
    ],
)
def test_a_time_is_read(line):
    assert TimeReader(AT + 60, UTC).read(line)[0] == pytest.approx(AT + 0.4, abs=0.5, rel=0)


@pytest.mark.parametrize(
    "line", ["ready", "2026-13-45 10:00:00 x", "Feb 30 10:00:00 x", "{", "\tat 2026-03-04 15:06:07"]
)
def test_no_time_is_made_up(line):
    assert TimeReader(AT, UTC).read(line) == (None, line)


def test_a_time_with_no_zone_or_year():
    assert TimeReader(AT, ZoneInfo("Asia/Shanghai")).read("2026-03-04 23:06:07 ok") == (AT, "ok")
    new_year = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
    assert TimeReader(new_year + 5, UTC).read("Dec 31 23:59:59 ok")[0] == new_year - 1


TRACES = {
    "java": (
        "ERROR charge failed\njava.lang.IllegalStateException: due 2020-01-01 00:00:00\n"
        "\tat a.B.c(B.java:1)\n"
        "Caused by: java.net.ConnectException: refused\n\tat d.E.f(E.java:2)\n\t... 12 more",
        "ERROR charge failed … java.net.ConnectException: refused",
    ),
    "python": (
        'ERROR charge failed\nTraceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\n'
        "KeyError: 'card'\nDuring handling of the above exception, another exception occurred:\n"
        'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    h()\napp.Declined: no card',
        "ERROR charge failed … app.Declined: no card",
    ),
    "go": (
        "panic: runtime error: nil map\ngoroutine 7 [running]:\nmain.(*Server).charge(0xc000, {0x1, 0x2})\n"
        "\t/app/main.go:12 +0x1d\ncreated by main.main in goroutine 1\n\t/app/main.go:30 +0x2f",
        "panic: runtime error: nil map",
    ),
    "node": (
        "TypeError: x is not a function\n    at charge (/app/a.js:1:2)\n    at run (/app/b.js:3:4) {\n"
        "  code: 'E'\n}",
        "TypeError: x is not a function",
    ),
    "dotnet": (
        "Unhandled exception. System.InvalidOperationException: no\n ---> System.IO.IOException: disk\n"
        "   at A.B() in /a.cs:line 1\n   --- End of inner exception stack trace ---\n"
        "--- End of stack trace from previous location ---\n   at C.D()",
        "Unhandled exception. System.InvalidOperationException: no … System.IO.IOException: disk",
    ),
}
STAMP = "2026-03-04T15:06:07.000Z"
WRITERS = {
    "file": lambda text: f"{STAMP} {text}".split("\n"),
    "cri": lambda text: [f"{STAMP} stderr F {line}" for line in text.split("\n")],
    "docker": lambda text: [
        json.dumps({"log": line + "\n", "stream": "stderr", "time": STAMP}, separators=(",", ":"))
        for line in text.split("\n")
    ],
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("language", TRACES)
def test_a_stack_trace_stays_whole(language, writer):
    trace, says = TRACES[language]
    texts = ["INFO before", trace, trace, " INFO after", "done"]
    lines = [line for text in texts for line in WRITERS[writer](text)]
    assert [text for _, text in join_lines(map(TimeReader(AT).read, lines))] == texts
    assert headline(trace) == says


def test_a_line_that_the_runtime_split_is_joined():
    lines = [f"{STAMP} stdout P pass", f"{STAMP} stdout F word=hunter2hunter2"]
    assert list(join_lines(map(TimeReader(AT).read, lines))) == [(AT, "password=hunter2hunter2")]


def test_an_endless_trace_keeps_both_ends():
    [(_, text)] = join_lines([(AT, "ERROR deep"), *((None, f"\tat f{n}") for n in range(5000))])
    assert text.startswith("ERROR deep\n\tat f0") and text.endswith("f4999") and "\n…\n" in text
    assert text.count("\n") < MOST_LINES


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("INFO sync done, errors=0", INFO),
        ("sync done with no errors", INFO),
        ("took 500 ms", INFO),
        ('1.2.3.4 "GET /error HTTP/1.1" 200 503', INFO),
        ('1.2.3.4 "GET / HTTP/1.1" 404 5', WARNING),
        ('1.2.3.4 "GET / HTTP/1.1" 502 5', ERROR),
        ("INFO could not reach the cache", WARNING),
        ("upstream timed out after 50 ms", ERROR),
        ("连接数据库失败", ERROR),
        ("E0304 15:06:07.1 1 a.go:1] no", ERROR),
        ('{"level":50,"msg":"no"}', ERROR),
        ('{"level":"info","msg":"served","http":{"status_code":503}}', ERROR),
        ('{"level":"info","msg":"served","error":null}', INFO),
        ('level=warn msg="slow"', WARNING),
        ("panic: nil map", FATAL),
        ("job failed with exit code 137", ERROR),
        ("shop.Ads get\nSEVERE: pool closed", ERROR),
    ],
)
def test_severity(text, level):
    assert severity(headline(text)) == level


def test_lines_are_grouped_by_what_they_say():
    users = [f"INFO user {name} signed in from 10.0.0.{n}" for n, name in enumerate(["ann", "bo", "cy"])]
    found = grouped(*users, "ERROR timed out after 50 ms", "ERROR timed out after 51.5 ms", "INFO bye")
    assert [(each.text, each.count, each.first - AT, each.last - AT, each.sample) for each in found] == [
        ("INFO user <*> signed in from <IP>", 3, 0, 2, users[0]),
        ("ERROR timed out after <N> ms", 2, 3, 4, "ERROR timed out after 50 ms"),
        ("INFO bye", 1, 5, 5, "INFO bye"),
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('"GET /pay HTTP/1.1" 200 12', '"GET /pay HTTP/1.1" 502 12'),
        ('{"level":30,"msg":"charge"}', '{"level":50,"msg":"charge"}'),
        ('{"msg":"served","status":200}', '{"msg":"served","status":500}'),
        (
            '{"level":30,"res":{"statusCode":200},"msg":"done"}',
            '{"level":30,"res":{"statusCode":500},"msg":"done"}',
        ),
        ("INFO load 17", "INFO load [17, 18, 19]"),
        ("订单1扣减库存成功", "订单1扣减库存失败"),
        ("ERROR charge failed: card declined", "ERROR charge failed: pool exhausted"),
        ("ERROR failed\na.BError: x\n\tat a(A.java:1)", "ERROR failed\na.COtherError: y\n\tat a(A.java:1)"),
    ],
)
def test_what_matters_is_not_masked(one, other):
    assert [each.count for each in grouped(one, other, one, other)] == [2, 2]


def test_a_word_of_a_short_line_varies_once_it_has_many_values():
    names = ["ann", "bo", "cy", "di", "eve", "flo"]
    found = grouped("INFO cache hit", "INFO cache miss", *(f"INFO hello {name}" for name in names))
    assert [(each.text, each.count) for each in found[:3]] == [
        ("INFO hello <*>", 3),
        ("INFO cache hit", 1),
        ("INFO cache miss", 1),
    ]


def test_patterns_are_bounded_and_every_entry_counts():
    words = [str(n).translate(str.maketrans("0123456789", "ghijklmnop")) for n in range(MOST_PATTERNS)]
    found = grouped(*words, "ERROR still seen")
    assert sum(each.count for each in found) == MOST_PATTERNS + 1 > len(found)
    assert found[0].text == ANY and "ERROR still seen" in [each.text for each in found]


KEY = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQCxXyZqWvUtSrQp", "kJhGfDsAzXcVbNmQwErTyUiOp=="]


@pytest.mark.parametrize(
    "lines",
    [
        ["ERROR login failed with correct-horse-42"],
        ["ERROR " + "x " * 1190 + "password=correct-horse"],
        ['{"level":"error","msg":"no","error":"postgres://app:horse-9@db/x"}'],
        ['{"password":"correct-horse","user":"ann"}'],
        ["ERROR token \x1b[1mcorrect-\x1b[0mhorse-42"],
        ["ERROR bad key -----BEGIN PRIVATE KEY-----", *KEY, "-----END PRIVATE KEY-----"],
        [f"ERROR {line}" for line in ["-----BEGIN PRIVATE KEY-----", *KEY, "-----END PRIVATE KEY-----"]],
        [*KEY, "-----END PRIVATE KEY-----"],
    ],
)
def test_no_part_of_a_secret_is_shown(lines):
    shown = str(group(join_lines((AT, line) for line in lines), REDACT))
    assert "[redacted]" in shown
    assert not any(part in shown for part in ("horse", "MIIEvQ", "kJhGfD"))


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("ERROR upstream timed out after 50 ms", "upstream timed out after <N> ms"),
        ("ERROR 41 --- [nio-8080-exec-1] c.e.PayService : pool is empty", "pool is empty"),
        ("- app.pay - ERROR - pool is empty request_id=9f2c41d07a", "pool is empty"),
        ("E0304 15:06:07.123456       1 pool.go:12] pool is empty", "pool is empty"),
        ("ERROR 3 replicas are down", "<N> replicas are down"),
        ("ERROR db.internal: connection refused", "db.internal: connection refused"),
        ('{"level":"error","msg":"charge failed","err":{"message":"EOF"}}', "charge failed … EOF"),
        ('1.2.3.4 - - [04/Mar/2026:23:06:07 +0800] "GET /a HTTP/1.1" 502 5', '"GET /a" 502 <N>'),
    ],
)
def test_a_quote_is_the_message(text, quoted):
    assert quote(grouped(text)[0].text) == quoted


def test_a_message_is_redacted_once_it_is_out_of_its_json():
    [found] = grouped(r'{"msg":"login correct\u002dhorse-42 failed","password":12345678}')
    assert found.text == "login [redacted] failed"


def test_a_long_quote_keeps_its_cause():
    quoted = quote(grouped("ERROR " + "so long " * 200 + "\nx.y.PoolError: empty\n\tat a(A.java:1)")[0].text)
    assert quoted.endswith("… PoolError: empty") and len(quoted) <= QUOTE_CHARS
