"""Every sentence that Sitrep itself writes, in each language.

A catalog is a folder of TOML files, one for each subject, with the languages side by side:
`stopped.en` in `turn.toml` is the English of the key `turn.stopped`. Each package of the core keeps
its own in a folder called `wording`. A feature can add to the end of another package's sentences
in an `endings.toml`, which has a table for each subject.
"""

import tomllib
from pathlib import Path
from typing import Literal

from core.text.markdown import literal

Language = Literal["en", "zh"]


class Markdown(str):
    """A value that is Markdown already, and so is not escaped."""


class Catalog:
    def __init__(self, *folders: Path) -> None:
        self.entries: dict[str, dict[Language, str]] = {
            f"{file.stem}.{key}": translations
            for folder in folders
            for file in folder.glob("*.toml")
            for key, translations in tomllib.loads(file.read_text(encoding="utf-8")).items()
        }

    def add_endings(self, *files: Path) -> None:
        for file in files:
            for subject, endings in tomllib.loads(file.read_text(encoding="utf-8")).items():
                for key, translations in endings.items():
                    for language, ending in translations.items():
                        self.entries[f"{subject}.{key}"][language] += ending

    def plain(self, language: Language, key: str, /, **values: object) -> str:
        return self.entries[key][language].format(**values)

    def markdown(self, language: Language, key: str, /, **values: object) -> Markdown:
        """The sentence is Markdown, and the values stay text inside it."""
        safe = {name: v if isinstance(v, Markdown) else literal(str(v)) for name, v in values.items()}
        return Markdown(self.plain(language, key, **safe))


_CORE = Path(__file__).parents[1]
strings = Catalog(*_CORE.glob("**/wording"))
strings.add_endings(*_CORE.glob("features/*/endings.toml"))
