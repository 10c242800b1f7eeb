"""What `sitrep doctor` checks of each knowledge folder."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from typing import Literal

from bot.features.knowledge import wiring
from bot.settings import BadSettings, Settings
from core.contracts.platform import Check, Platform
from core.text.redaction import Redactor

MOST_PROBLEMS = 10


async def examine(
    settings: Settings, platforms: Mapping[str, Platform], is_running: bool
) -> AsyncIterator[Check]:
    try:
        private_paths = [settings.data_dir, *settings.secret_files]
        folders = wiring.build_folders(settings, private_paths, Redactor(settings.secrets))
    except BadSettings as error:
        yield Check("failed", "knowledge", str(error))
        return
    for folder in folders.values():
        documents = (await asyncio.to_thread(folder.scan)).values()
        problems = [each for each in documents if each.problem]
        yield Check("ok", "knowledge", f"{folder.path}: {len(documents) - len(problems)} files read whole")
        for each in problems[:MOST_PROBLEMS]:
            state: Literal["failed", "untested"] = "failed" if each.is_duty else "untested"
            yield Check(state, "knowledge", f"{folder.path / each.name}: {each.problem_in('en')}")
