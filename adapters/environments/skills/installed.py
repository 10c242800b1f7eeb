"""A skill that is kept in the store, and reading its other files."""

from collections.abc import Mapping
from dataclasses import dataclass
from posixpath import normpath

from core.contracts.tools import NotRun
from core.text.formats import one_line


@dataclass(frozen=True)
class Installed:
    name: str
    team: str | None
    description: str
    problem: str = ""  # it has none: it was checked when it was installed


def page(texts: Mapping[str, str | None], path: str, start_line: int, skip_chars: int, chars: int) -> str:
    """Part of a file, or the files in a folder."""
    path = normpath(path.replace("\\", "/")).strip("/")
    if path not in texts:
        if inside := [each for each in texts if path in ("", ".") or each.startswith(f"{path}/")]:
            text = "\n".join(inside)
        else:
            raise NotRun(f"The skill has no such file. It has: {one_line(', '.join(texts), 400)}")
    elif (found := texts[path]) is None:
        raise NotRun(f"{path} is not UTF-8 text.")
    else:
        text = found
    first, skip = max(start_line, 1), max(skip_chars, 0)
    rest = "\n".join(text.splitlines()[first - 1 :])[skip:]
    more = f"\n[cut: go on with start_line={first}, skip_chars={skip + chars}]"
    return f"{path}, from line {first}\n{rest[:chars]}" + more * (len(rest) > chars)
