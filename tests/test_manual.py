"""The manual's links resolve, and it names every command, setting and source file as the code has them."""

import re
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from bot.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
PROSE = {page: re.sub(r"```.*?```", "", text, flags=re.DOTALL) for page, text in PAGES.items()}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PROSE[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def setting_names(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from setting_names(field.annotation)
    for each in get_args(kind):
        yield from setting_names(each)


def test_links_and_their_anchors_resolve():
    broken = []
    for page, text in PROSE.items():
        for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', text):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_source_files_that_it_names_exist():
    named = re.findall(r"`((?:core|adapters|bot|tests|deploy)/[a-z_/.-]+)`", "".join(PROSE.values()))
    assert named and [path for path in named if not (ROOT / path).exists()] == []


def test_the_table_of_commands_is_complete():
    helped = {name for file in ROOT.glob("core/**/help.toml") for name in tomllib.loads(file.read_text())}
    section = PROSE[ROOT / "docs/chat.md"].partition("\n## Commands\n")[2].partition("\n## ")[0]
    listed = set(re.findall(r"`/([a-z]+)[ `]", section))
    assert listed == helped


def test_every_setting_is_named():
    manual = "".join(text for page, text in PAGES.items() if page.parent.name == "docs")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", manual.replace("```", "`")))))
    assert set(setting_names(Settings)) - named == set()
