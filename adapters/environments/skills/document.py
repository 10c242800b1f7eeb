"""Reading one SKILL.md."""

import re
from pathlib import Path
from textwrap import dedent

from adapters.environments.tools.reach import OutOfReach, Reach
from adapters.environments.tools.reading import open_regular
from adapters.environments.tools.tool import ToolFailed
from core.contracts.skills import SkillDocument
from core.text.decoding import decode
from core.text.formats import fold
from core.text.syntax import COMMAND_NAMES, NAME

MOST_BYTES = 64 * 1024
NAME_CHARS = 64

_PARTS = re.compile(r"\s*-{3,}[^\S\n]*\n(.*?)^-{3,}[^\S\n]*$(.*)", re.DOTALL | re.MULTILINE)
_ANY_CASE = re.MULTILINE | re.IGNORECASE
# A wrapped line may well begin with "Note:" or "https:", and is no field.
_NEXT_FIELD = re.compile(
    r"""^["']?(?:[a-z_][\w-]*|(?i:name|version|author|license|tags|metadata|compatibility|\w+-tools))"""
    r"""["']?[ \t]*[:：](?!//)""",
    re.MULTILINE | re.ASCII,
)
_COMMENT = re.compile(r"#(?:\s|$|[\w-]+:)")
_BLOCK = re.compile(r"[|>][+\-\d]{0,2}(?:[ \t]+#.*)?(?:\s|$)")


class BadSkill(Exception):
    """One line that names the file and the cause."""


def read(file: Path, reach: Reach) -> SkillDocument:
    """Blocks, and raises `BadSkill`."""
    try:
        with open_regular(reach.resolve(file.name)) as opened:
            return parse(opened.read(MOST_BYTES + 1), file.parent.name)
    except OutOfReach:
        raise BadSkill(f"{file}: it leads out of its folder, or into Sitrep's own data") from None
    except OSError as error:
        raise BadSkill(f"{file}: {error.strerror}") from None
    except (ValueError, ToolFailed) as error:
        raise BadSkill(f"{file}: {error}") from None


def parse(data: bytes, folder: str) -> SkillDocument:
    """Raises `ValueError`."""
    if len(data) > MOST_BYTES:
        raise ValueError(f"it is over {MOST_BYTES // 1024} KiB; move the detail to other files in its folder")
    if (decoded := decode(data)).replaced:
        raise ValueError("save it as UTF-8")
    if not (parts := _PARTS.fullmatch("\n".join(decoded.text.splitlines()))):
        raise ValueError("it must start with a name and a description between two lines of ---")
    front = dedent(parts[1])
    name, description = fold(_field(front, "name") or folder), _field(front, "description")
    if len(name) > NAME_CHARS or not NAME.fullmatch(name):
        raise ValueError(f"its name must be up to {NAME_CHARS} letters a-z, digits and hyphens")
    if name in COMMAND_NAMES:
        raise ValueError(f"its name clashes with the command /{name}; give it another")
    if not description:
        raise ValueError("it has no description, by which the agent would know when to use it")
    if not (body := parts[2].strip()):
        raise ValueError("it has no instructions after the second ---")
    return SkillDocument(name, description, body)


def _field(front: str, key: str) -> str:
    """Each field is parsed alone, so that a typo in a field that Sitrep does not use costs nothing."""
    if not (
        found := re.search(rf"^[\"']?{key}[\"']?[^\S\n]*[:：](.*(?:\n(?:[^\S\n].*|$))*)", front, _ANY_CASE)
    ):
        return ""
    value = found[1].strip()
    if key == "description":
        return " ".join(_description(value, front[found.end() :]).split())
    return " ".join(_yaml(key, value.strip("“”‘’")).split())


def _description(value: str, after: str) -> str:
    """YAML wants wrapped lines indented. In bare prose it would refuse ": " and drop all after " #"."""
    wrapped = _NEXT_FIELD.split(after, 1)[0].split("\n")
    value = "\n ".join([value, *(line for line in wrapped if not _COMMENT.match(line))]).strip()
    if block := _BLOCK.match(value):
        return value[block.end() :]
    if not value.startswith(("'", '"')):
        return value[1:-1] if re.fullmatch("“[^“”]*”", value) else value
    try:
        return _yaml("description", value)
    except ValueError:
        if value.count(value[0]) < 2:
            raise
    # Quotes within quotes, or prose that only begins with a quotation.
    return value[1:-1] if value.endswith(value[0]) else value


def _yaml(key: str, written: str) -> str:
    import yaml  # most gateways have no skill

    try:
        value = yaml.load(f"{key}: {written}", yaml.BaseLoader)[key]
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"its {key} is not valid YAML: {getattr(error, 'problem', error)}") from None
    if not isinstance(value, str):
        raise ValueError(f"its {key} must be text")
    return value
