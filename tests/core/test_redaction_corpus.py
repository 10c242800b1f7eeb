"""What the redactor must hide and what it must leave, whole and while it streams."""

import base64
import json
import random
import re
import textwrap
from pathlib import Path

import pytest

from core.text.redaction import Redactor, blank_likely_passwords, blank_private_keys

REDACTOR = Redactor(())


def sections(name):
    """Each heading's samples, as one case: a case for each sample would cost more than its check."""
    text = (Path(__file__).parent / "redaction_corpus" / f"{name}.txt").read_text()
    parts = [section.strip("\n").split("\n\n") for section in text.split("## ")]
    return [pytest.param(samples, id=heading) for heading, *samples in parts if samples]


def check(text, wanted, step=1):
    assert REDACTOR.redact(text) == wanted
    assert REDACTOR.redact(wanted) == wanted
    for size in range(0, len(text) + 1, step):
        assert wanted.startswith(REDACTOR.redact_partial(text[:size])), text[:size]


@pytest.mark.parametrize("samples", sections("secrets"))
def test_a_secret_is_hidden_whole(samples):
    for sample in samples:
        text, wanted = re.sub("[«»]", "", sample), re.sub("«.*?»", "[redacted]", sample)
        check(text, wanted)
        saved_on_windows, wanted = (f"start\n{each}\n\nend".replace("\n", "\r\n") for each in (text, wanted))
        assert REDACTOR.redact(saved_on_windows) == wanted


@pytest.mark.parametrize("samples", sections("evidence"))
def test_evidence_is_kept(samples):
    for sample in samples:
        for line in sample.splitlines():
            assert REDACTOR.redact(line) == line
        check(sample, sample, step=7)


def test_a_value_that_looks_like_a_password_is_hidden_under_any_name():
    assert blank_likely_passwords("login=Tr0ub4dor&3 Made_up-2024") == "login=[redacted] [redacted]"
    kept = "-Xmx2048m -XX:+UseZGC2024 2048Mi TLSv1.3 en_US.UTF-8 2026-01-01T10:00:00Z api-7d9f8c6b5d-x2x9z"
    assert blank_likely_passwords(kept) == kept


def test_prose_streams_without_waiting_for_its_line_to_end():
    text = "The token was rotated, so the password check fails and"
    assert REDACTOR.redact_partial(text) == text


def test_random_bytes_hold_no_secret_but_a_binary_file_can():
    noise = "\x06\ufffd(Pw=\ufffdy7\x11 a:b7@(\x02"
    assert REDACTOR.redact(noise) == noise
    assert "madeup" not in REDACTOR.redact(f"{noise}password=madeup\x01")


def test_a_nested_value_is_hidden_by_its_key():
    kept = {
        "max_tokens": 5,
        "page_token": "Ab12Cd34",
        "secret": "db-login",
        "token": "${TOKEN}",
        "pass": True,
    }
    hidden = {"password": 123456, "api_keys": ["a b"], "env": [{"name": "DB_PASS", "value": "swordfish"}]}
    assert REDACTOR.redact_value(kept | hidden) == kept | {
        "password": "[redacted]",
        "api_keys": ["[redacted]"],
        "env": [{"name": "DB_PASS", "value": "[redacted]"}],
    }


def body(width=64, size=217):
    return textwrap.wrap(base64.b64encode(random.Random(size).randbytes(size)).decode(), width)


def pem(label, lines, fields=()):
    return [f"-----BEGIN {label}-----", *fields, *lines, f"-----END {label}-----"]


KEYS = {
    "PKCS8": (pem("PRIVATE KEY", body()), body()),
    "EC": (pem("EC PRIVATE KEY", body(size=121)), body(size=121)),
    "encrypted": (pem("RSA PRIVATE KEY", body(), ["Proc-Type: 4,ENCRYPTED", "DEK-Info: DES,0F", ""]), body()),
    "OpenSSH": (pem("OPENSSH PRIVATE KEY", body(70)), body(70)),
    "PGP": (pem("PGP PRIVATE KEY BLOCK", [*body(), "=Ab1c"], ["Version: 2", ""]), body()),
    "PuTTY": (["Private-Lines: 5", *body(), "Private-MAC: " + "9f" * 20], body()),
}
LAYOUTS = {
    "plain": "\n".join,
    "Windows": "\r\n".join,
    "indented": lambda lines: "\n".join(f"    {line}" for line in lines),
    "numbered": lambda lines: "\n".join(f"{n}: {line}" for n, line in enumerate(lines, 9)),
    "grep": lambda lines: "\n".join(f"/etc/tls.txt:{n}:{line}" for n, line in enumerate(lines, 9)),
    "diff": lambda lines: "\n".join(f"+{line}" for line in lines),
    "logged": lambda lines: "\n".join(f"2025-06-01T10:00:00Z INFO [main] {line}" for line in lines),
    "JSON": lambda lines: json.dumps({"pem": "\n".join(lines)}),
    "JSON in JSON": lambda lines: json.dumps(json.dumps("\n".join(lines))),
    "JSON log": lambda lines: "\n".join(json.dumps({"log": f"{line}\n", "on": "stdout"}) for line in lines),
    "echoed": " ".join,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KEYS)
def test_a_private_key_is_hidden_in_any_excerpt(kind, layout):
    lines, secret = KEYS[kind]
    for first in range(len(lines)):
        for last in range(first + 1, len(lines) + 1):
            excerpt = lines[first:last]
            if not set(excerpt) & set(secret[:-1]) and "END PRIVATE" not in excerpt[-1]:
                continue  # nothing says what a short line is
            text = f"before\n{LAYOUTS[layout](excerpt)}\n10:59 FATAL disk full"
            redacted = REDACTOR.redact(text)
            assert not any(line[:12] in redacted for line in secret), redacted
            assert redacted.startswith("before\n") and redacted.endswith("\n10:59 FATAL disk full")
            assert redacted.count("\n") == text.count("\n")


@pytest.mark.parametrize("layout", ["plain", "numbered", "JSON"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_private_key_does_not_show_while_it_streams(layout, first):
    lines, secret = KEYS["PKCS8"]
    text = LAYOUTS[layout](lines[first:]) + "\nThen reload."
    for size in range(len(text)):
        shown = REDACTOR.redact_partial(text[:size])
        assert not any(line[:6] in shown for line in secret)
    assert REDACTOR.redact_partial(text).endswith("Then reload.")


@pytest.mark.parametrize("width", [16, 24, 32, 48, 76, 2000])
def test_a_whole_key_is_hidden_however_it_is_wrapped(width):
    lines = body(width, size=1214)
    blanked = blank_private_keys("\n".join(pem("PRIVATE KEY", lines)))
    assert blanked.splitlines() == pem("PRIVATE KEY", ["[redacted]"] * len(lines))


def test_a_key_that_is_cut_inside_a_line_is_hidden():
    assert set(blank_private_keys("\n".join(body())[35:]).splitlines()) == {"[redacted]"}


def test_a_key_in_a_kubernetes_secret_is_hidden_and_its_certificate_is_not():
    key, certificate = (
        base64.b64encode("\n".join(pem(label, body())).encode()).decode()
        for label in ("RSA PRIVATE KEY", "CERTIFICATE")
    )
    assert REDACTOR.redact(f"a: {certificate}\nb: {key}\n") == f"a: {certificate}\nb: [redacted]\n"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_certificate_beside_a_key_is_kept(layout):
    certificate = pem("CERTIFICATE", body(size=300))
    for kept in (certificate, certificate[:-1], certificate[2:]):
        blanked = blank_private_keys(LAYOUTS[layout]([*KEYS["PKCS8"][0], *kept]))
        assert all(line in blanked for line in kept) and not any(line in blanked for line in body())


@pytest.mark.parametrize(
    "text",
    [
        'expected "-----BEGIN PRIVATE KEY-----" header\nFATAL disk full\n' + "9f" * 32,
        "-----BEGIN RSA PRIVATE KEY-----\nOOMKilled\nDo NOT restart it.",
        "It starts with -----BEGIN PRIVATE KEY----- and ends with -----END PRIVATE KEY-----",
        "```\n-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\n```",
        f"{'9f' * 32}\n{'A0' * 32}\nintegrity sha384-{body()[0]}",
        "/var/lib/kubelet/pods/volumes/kubernetes/projected/MyApp/config1",
    ],
)
def test_a_lone_header_and_hashes_are_kept(text):
    assert REDACTOR.redact(text) == text
