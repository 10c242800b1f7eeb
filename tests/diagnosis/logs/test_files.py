"""`log_files`, on real files."""

import gzip
import json
import os
import subprocess
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from adapters.environments.evidence.logs import files
from adapters.environments.evidence.logs.rotation import matching_files
from adapters.environments.settings import EnvironmentSettings
from core.contracts.evidence import Inquiry
from core.text.redaction import Redactor

ONSET = 1772636400
NOW = ONSET + 300


def plain(at, level, message):
    return f"{datetime.fromtimestamp(at, UTC).isoformat()} {level} {message}\n"


def text(start=-4300, end=300, every=10, line=plain, error="库存 timed out after 50 ms"):
    return "".join(
        line(ONSET + at, "INFO", f"served order {at - start}")
        + (line(ONSET + at, "ERROR", error) if at >= 0 else "")
        for at in range(start, end, every)
    )


def write(path, content, at=NOW):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (at, at))
    return path


async def examine(glob, encoding="", **inquiry):
    settings = EnvironmentSettings(log_files={"pay": str(glob)}, encoding=encoding)
    [source] = files.evidence(settings, Redactor(["correct-horse-42"]).redact)
    return await source.examine(Inquiry(at=ONSET, now=NOW, **{"seconds": 600} | inquiry))


def is_found(evidence, count=30):
    [finding] = evidence.findings
    assert (finding.quote, finding.at, evidence.not_seen) == ("库存 timed out after <N> ms", ONSET, ())
    return f" {count} times" in finding.text


def as_json(at, level, message):
    return json.dumps({"level": level.lower(), "ts": at, "msg": message}) + "\n"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (text(), ""),
        (text().rstrip(), ""),
        (text(line=as_json), ""),
        (text().replace("\n", "\r\n").encode("utf-8-sig"), ""),
        (text().replace("\n", "\r\n").encode("utf-16"), ""),
        (text().encode("gbk"), "gbk"),
        (text().replace("2026", "\x1b[2m2026").replace("ERROR", "\x1b[31mERROR\x1b[0m"), ""),
        ("\0" * 5000 + text(), ""),
        (gzip.compress(text().encode()), ""),
    ],
    ids=["plain", "unended", "json", "crlf", "utf-16", "gbk", "colours", "emptied", "gzip"],
)
async def test_however_it_is_saved(tmp_path, content, encoding):
    assert is_found(await examine(write(tmp_path / "app.log", content), encoding))


@pytest.mark.parametrize("glob", ["app.log", "*.log", "app.log*", "**/*.log", "**", ""])
async def test_rotated_files_are_read_once(tmp_path, glob):
    write(tmp_path / "app.log-20260304.gz", gzip.compress(text(end=-2000).encode()), ONSET - 2000)
    write(tmp_path / "app.log.1", text(-2000, 100), ONSET + 100)
    write(tmp_path / "app.log", text(100))
    (tmp_path / "current.log").symlink_to("app.log")
    found = await examine(tmp_path / glob)
    assert is_found(found)
    assert (
        "after 50 ms"
        in subprocess.run(found.findings[0].check, shell=True, capture_output=True, text=True).stdout
    )


def test_which_names_are_rotations(tmp_path):
    rotated = [
        "app.log.2.gz",
        "app.log.2026-03-04",
        "app.2026-03-04.0.log.gz",
        "app-2026-03-04T10-00-00.000.log",
    ]
    for name in [*rotated, "app.log.1", "app.log.1.gz", "app-2.log", "apple.log", "app.log.pos"]:
        write(tmp_path / name, "")
    os.mkfifo(tmp_path / "app.log.3")
    assert {path.name for path in matching_files([str(tmp_path / "app.log")])} == {*rotated, "app.log.1"}


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/Chicago", "UTC"])
@pytest.mark.parametrize("setting", ["machine", "inquiry"])
async def test_times_with_no_zone(tmp_path, monkeypatch, zone, setting):
    def line(at, level, message):
        return f"{datetime.fromtimestamp(at, ZoneInfo(zone)):%F %T} {level} {message}\n"

    write(tmp_path / "app.log.1.gz", gzip.compress(text(end=100, line=line).encode()), ONSET + 100)
    path = write(tmp_path / "app.log", text(100, line=line) if zone != "UTC" else "")
    if zone == "UTC":  # just rotated
        write(tmp_path / "app.log.1.gz", gzip.compress(text(line=line).encode()), NOW - 1)
    zones = {"machine": "Europe/Berlin", "inquiry": "Asia/Kolkata", setting: zone}
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zones["machine"])
        time.tzset()
        found = await examine(path, timezone=zones["inquiry"])
    time.tzset()
    assert is_found(found)


async def test_only_the_windows_of_a_large_file_are_read(tmp_path, monkeypatch):
    path, read, original = write(tmp_path / "app.log", text(-800_000)), [], os.pread
    monkeypatch.setattr(os, "pread", lambda *given: read.append(given[1]) or original(*given))
    assert is_found(await examine(path))
    assert 0 < sum(read) < path.stat().st_size / 10


async def test_a_large_file_that_is_out_of_order(tmp_path):
    assert is_found(await examine(write(tmp_path / "app.log", text(-9000, every=1) * 2)), 600)


async def test_a_configured_secret_is_redacted_before_it_is_masked(tmp_path):
    found = await examine(write(tmp_path / "app.log", text(error="bad login correct-horse-42")))
    assert found.findings[0].quote == "bad login [redacted]" and "horse" not in found.model_dump_json()


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("other.txt", text(), "no file matches for pay"),
        ("app.log", "ready\nserving\n", "no readable times for pay"),
        ("app.log", bytes(range(256)) * 99, "no readable times for pay"),
        ("app.log", "", "no lines around that time for pay"),
        ("app.log", text(-90000, -80000), "no lines around that time for pay"),
        ("app.log", text(0), "no earlier lines to compare for pay"),
        ("app.log.gz", b"\x1f\x8bnot really", "a file of pay is damaged or cannot be read"),
    ],
    ids=["missing", "timeless", "binary", "empty", "old", "young", "damaged"],
)
async def test_what_is_not_seen(tmp_path, name, content, reason):
    write(tmp_path / name, content)
    found = await examine(tmp_path / "app.log")
    assert ([each.reason for each in found.not_seen], found.examined, found.findings) == ([reason], 0, ())


async def test_a_cut_archive_is_read_up_to_there(tmp_path):
    found = await examine(write(tmp_path / "app.log.gz", gzip.compress(text().encode())[:-8]))
    assert "30 or more times" in found.findings[0].text and "damaged" in found.not_seen[0].reason


async def test_a_line_that_damage_cut_is_not_shown(tmp_path):
    content = (text() + plain(NOW, "FATAL", "bad login correct-horse-42")).encode()
    found = await examine(write(tmp_path / "app.log.gz", gzip.compress(content, 0)[:-12]))
    assert found.findings and "horse" not in found.model_dump_json()


async def test_the_deadline_is_kept_and_named(tmp_path):
    found = await examine(write(tmp_path / "app.log", text()), seconds=0)
    assert [each.reason for each in found.not_seen] == ["only a part read in 0 s for pay"]
