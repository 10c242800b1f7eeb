"""A note's text, and its form for the model."""

import json
from datetime import datetime, tzinfo

import regex

from core.features.memory import scopes
from core.features.memory.tables import Note

NOTE_CHARS = 500

_INVISIBLE = regex.compile(r"(?!\s)[\p{C}\p{Default_Ignorable_Code_Point}\u2800]")


def cleaned(text: str) -> str:
    """Only what a reader sees: no invisible character, and no blank space to push words out of view."""
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", text).splitlines())
    return "\n".join(filter(None, lines))


def day(at: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%Y-%m-%d}"


def for_model(note: Note, zone: tzinfo) -> str:
    """JSON with no closing tag in it, so that a note can neither end its block nor pose as another."""
    fields = {
        "note": note.id,
        "scope": scopes.label(note.scope, "en"),
        "by": note.editor or note.author,
        "on": day(note.edited_at or note.created_at, zone),
        "text": note.text,
    }
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).replace("</", "<\\/")
