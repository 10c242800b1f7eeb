"""A server's tools in a form that both providers accept. One that would spoil a request is left out."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from mcp import types
from pydantic import ConfigDict
from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer
from referencing import Registry

from core.contracts.tools import Arguments, ToolSpec
from core.text.formats import one_line
from core.text.redaction import Redactor, storable

log = logging.getLogger(__name__)

Json = dict[str, Any]

MOST_TOOLS = 1000
DESCRIPTION_CHARS = 1000
SCHEMA_CHARS = 16_000

_LEGAL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PLAIN_SERVER = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")  # so that "__" shows where it ends
_LEGAL_ARGUMENT = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_NOT_AT_THE_TOP = ("$schema", "$id", "anyOf", "oneOf", "allOf", "not", "enum")


class AnyArguments(Arguments):
    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True, kw_only=True)
class Tool(ToolSpec):
    server: str
    own_name: str
    own_schema: str
    shown_schema: str

    def has_argument(self, name: str) -> bool:
        """A schema has many ways to declare one, so any mention counts."""
        return json.dumps(name) in self.own_schema

    def bare_schema(self) -> Json:
        return dict(json.loads(self.shown_schema))

    def problems(self, arguments: Json) -> list[str]:
        """Checks against the server's own schema. A `$ref` is never fetched."""
        schema = json.loads(self.own_schema)
        dialect = validators.validator_for(schema, default=Draft202012Validator)
        validator = validators.extend(dialect, {"pattern": _pattern})(schema, registry=Registry())  # type: ignore[no-untyped-call]
        return [
            f"{'.'.join(map(str, each.absolute_path)) or 'arguments'}: {one_line(each.message, 300)}"
            for each in islice(validator.iter_errors(arguments), 5)
        ]


@dataclass(frozen=True)
class Catalog:
    listing: str = ""  # the JSON that it was built from
    tools: Sequence[Tool] = ()
    left_out: Sequence[str] = ()


def name_of(server: str, tool: str | None) -> str:
    """Without `tool`, the name of the server's connect tool. Names are unique, also against Sitrep's own."""
    name = f"mcp_connect_{server}" if tool is None else f"mcp__{server}__{tool}"
    if _PLAIN_SERVER.fullmatch(server) and _LEGAL_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:12]
    return f"mcp_{digest}_" + re.sub(r"[^A-Za-z0-9_-]", "_", f"{server}_{tool or 'connect'}")[-47:]


def of(server: str, listed: Sequence[types.Tool], redactor: Redactor) -> Catalog:
    """A server may repeat its key anywhere, such as in an argument's default."""
    entries = {
        each.name: redactor.redact_value([each.description or "", each.input_schema], keys=False)
        for each in listed
    }
    return read(server, json.dumps(entries))


@lru_cache(maxsize=64)  # people who see the same tools share them
def read(server: str, listing: str) -> Catalog:
    """`listing` is a JSON object, from each tool's name to its description and schema."""
    tools, entries = list[Tool](), list(json.loads(listing).items())
    left_out = [name for name, _ in entries[MOST_TOOLS:]]
    for name, (description, schema) in entries[:MOST_TOOLS]:
        try:
            shown = _shown(schema)
        except Exception as error:
            log.warning("mcp.%s: %s is left out: %s", server, name, one_line(str(error), 200))
            left_out.append(name)
            continue
        tools.append(
            Tool(
                name_of(server, name),
                one_line(description, DESCRIPTION_CHARS) or one_line(name, 100),
                AnyArguments,
                effect="changes",  # unless the settings say that it only reads
                server=server,
                own_name=name,
                own_schema=json.dumps(schema),
                shown_schema=shown,
            )
        )
    return Catalog(listing, tools, left_out)


class _CompactSchema(InlineDefsJsonSchemaTransformer):
    def transform(self, schema: Json) -> Json:
        # Left out to save tokens, as for built-in tools. Arguments are still checked.
        for key in ("title", "minLength", "maxLength", "pattern"):
            schema.pop(key, None)
        if isinstance(description := schema.get("description"), str):
            schema["description"] = one_line(description, DESCRIPTION_CHARS)
        if schema.get("type") == "array":
            schema.setdefault("items", {})
        return schema


def _shown(own: Json) -> str:
    schema = {key: value for key, value in _CompactSchema(own).walk().items() if key not in _NOT_AT_THE_TOP}
    schema = {"properties": {}} | schema | {"type": "object"}
    if len(shown := storable(json.dumps(schema, ensure_ascii=False, allow_nan=False))) > SCHEMA_CHARS:
        raise ValueError(f"its schema is longer than {SCHEMA_CHARS} characters")
    Draft202012Validator.check_schema(schema, format_checker=FormatChecker(formats=()))
    if illegal := [name for name in schema["properties"] if not _LEGAL_ARGUMENT.fullmatch(name)]:
        raise ValueError(f"models take no argument named {illegal[0]!r}")
    return shown


def _pattern(_: object, pattern: str, value: object, __: object) -> Iterator[ValidationError]:
    r"""`re` knows no `\p{L}`, and cannot be timed out."""
    if isinstance(value, str) and not regex.search(pattern, value, timeout=1):
        yield ValidationError(f"{value!r} does not match {pattern!r}")
