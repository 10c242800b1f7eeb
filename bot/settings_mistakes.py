"""Mistakes in a settings file that is valid TOML. No message shows a value, which may be a secret."""

import difflib
import os
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.secret_files import inner_type, member_types
from bot.settings_file import BadSettings, odd_character

Where = tuple[str | int, ...]

_VARIABLE = re.compile(
    r"\$\{(?:env:)?([A-Za-z_]\w*)(?::?[-?=][^}]*)?\}|(?:^|(?<=Bearer ))\$([A-Z]+(?:_[A-Z0-9]+)*)(?=/|$)"
    r"|^%([A-Z_]{3,})%|^\$\(.+\)$|^\$?\{\{.+\}\}$|^(?:env:|os\.environ/)[A-Z_][A-Z0-9_]+$"
)
_PATTERN = re.compile(r"[|｜]|\.[*+]|\*$|^\*(?!\.)|^\^|^(?:=~|!=|!~|~|!)")
_FREE_TEXT = {"prompt", "description", "allow", "components", "options", "diagnosis"}
_LISTS_OF_NAMES = {"chats", "external_chats", "group_by", "new_room", "read_only"}
_ADDRESS = re.compile(r"(?:^|_)(?:url|host|id|token|key|secret)$|^(?:slack|feishu|dingtalk|wecom)$")


def check(written: dict[str, Any], overrides: dict[str, Any]) -> None:
    """Refuses a value that would be taken literally, and so fail later or never match."""
    for where, value in _texts(written, overrides, ()):
        if mistake := _mistake(where, value.strip(), written):
            raise BadSettings(f"{_dotted(where)}: {mistake}")


def explain(error: ValidationError, settings: type[BaseModel]) -> str:
    """A misspelt key comes before the gap that it leaves."""
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    where, kind, given = problem["loc"], problem["type"], problem["input"]
    name, what = _dotted(where), problem["msg"].removeprefix("Value error, ")
    table = _dotted(tuple(each for each in where if isinstance(each, str)))
    if kind == "extra_forbidden":
        what = "unknown setting" + _meant(where, settings)
    elif kind == "missing":
        what = "is required"
    elif kind == "tuple_type" and isinstance(given, dict):
        what = f"is a list of tables; write [[{table}]], with two brackets"
    elif kind == "tuple_type":
        what = 'must be a list, as in ["a"]'
    elif kind in ("model_type", "dict_type"):
        what = _as_table(where, given, settings)
    elif kind == "string_type" and isinstance(given, list):
        what = "takes one value, not a list" + "; write one [[routes]] for each" * ("match" in where)
    return ": ".join(filter(None, [name, " ".join(what.split())]))


def suggestion(name: str, table: type[BaseModel]) -> str:
    close = difflib.get_close_matches(name.lower(), table.model_fields, 1)
    return f"; did you mean {close[0]}?" if close else ""


def _as_table(where: Where, given: object, settings: type[BaseModel]) -> str:
    has_names = not _tables_at(where, settings) and _tables_at((*where, ""), settings)
    header = f"[{_dotted(where)}{'.NAME' if has_names else ''}]"
    if isinstance(given, list) and given and isinstance(given[0], dict):
        return f"is one table; write {header}, with one bracket and not two"
    if len(where) == 2 and any(where[1] in each.model_fields for each in _tables_at(where, settings)):
        return f"its table needs a name; write [{where[0]}.NAME]"
    if any(isinstance(each, int) for each in where):
        return 'must be a table, as in { name = "value" }'
    return f"must be a table; write {header} on a line of its own, with its settings below"


def _meant(where: Where, settings: type[BaseModel]) -> str:
    key = str(where[-1])
    if key in settings.model_fields:
        if _tables_at((key,), settings) or _tables_at((key, ""), settings):
            return f" here; {key} is a table of its own"
        return " here; move it to the top of the file, above the first table"
    return next((suggestion(key, each) for each in _tables_at(where[:-1], settings)), "")


def _tables_at(where: Where, settings: type[BaseModel]) -> list[type[BaseModel]]:
    annotation: object = settings
    for key in where:
        annotation = inner_type(annotation, str(key))
    return [
        each for each in member_types(annotation) if isinstance(each, type) and issubclass(each, BaseModel)
    ]


def _texts(value: object, override: object, where: Where) -> Iterator[tuple[Where, str]]:
    """Those that count: the environment wins over the file."""
    if isinstance(value, dict):
        over = override if isinstance(override, dict) else {}
        for key, each in value.items():
            yield from _texts(each, over.get(key), (*where, key))
    elif override is None and isinstance(value, list):
        for number, each in enumerate(value):
            yield from _texts(each, None, (*where, number))
    elif override is None and isinstance(value, str):
        yield where, value


def _mistake(where: Where, value: str, written: dict[str, Any]) -> str:
    keys = [each for each in where if isinstance(each, str)]
    if (
        _FREE_TEXT & {keys[0], keys[-1], *keys[2:]}
        or keys[:2] == ["model", "options"]
        or os.path.exists(value)
    ):
        return ""
    if (variable := _VARIABLE.search(value)) and not _program_fills_in(where, variable, written):
        # A variable's name cannot reach into a list.
        own = "__".join(keys).upper() if len(keys) == len(where) else ""
        remedy = f"write the value itself{f', or set SITREP_{own} in the environment' if own else ''}"
        return f"a variable such as ${{NAME}} is taken literally, not filled in; {remedy}"
    if re.fullmatch("[“‘].*[”’]", value):
        return "has curly quotes within its straight ones; remove them"
    is_match = keys[:2] == ["routes", "match"]
    if is_match and (_PATTERN.search(value) or (keys[-1] == "severity" and re.search("[,，、]", value))):
        return (
            'is compared literally, so a pattern such as "a|b" or "a*" never matches; '
            "write one [[routes]] for each value"
        )
    if keys[-1] in _LISTS_OF_NAMES and re.search("[,，、|]", value):
        return 'is taken literally, as one name; write each in quotes of its own, as in ["a", "b"]'
    if keys[-1] == "read_paths" and "*" in value:
        return "is taken literally, so * matches nothing; name the folder, and all below it is readable"
    is_address = _ADDRESS.search(keys[-1]) and keys[-1] not in ("database_url", "secret_key") and not is_match
    odd = odd_character(value if is_address else "".join(re.findall("[\u00a0\u200b\u2060\ufeff]", value)))
    return f"holds {odd}" if odd and keys[-1] != "name" else ""


def _program_fills_in(where: Where, variable: re.Match[str], written: dict[str, Any]) -> bool:
    """A shell does in its arguments, and so do some MCP servers, from their own variables."""
    if len(where) != 4 or (where[0], where[2]) != ("mcp", "args") or not isinstance(where[1], str):
        return False
    server = written["mcp"][where[1]]
    is_script = any(re.fullmatch(r"-[a-z]*[ce]", str(each)) for each in server["args"])
    return is_script or bool(server.get("env")) or variable[1] == server.get("key_env", "")


def _dotted(where: Where) -> str:
    return ".".join(map(str, where))
