"""Building the environments. Apart from the gateway's wiring, so that `sitrep diagnose` starts quickly."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from adapters.environments.base import BaseEnvironment
from adapters.environments.local import LocalEnvironment
from adapters.environments.sandbox import SandboxEnvironment
from adapters.environments.settings import SERVERS
from bot import data, folders
from bot.settings import Settings
from core.text.redaction import Redactor


def build_environments(
    settings: Settings, private_paths: Sequence[Path], redactor: Redactor | None = None
) -> dict[str, BaseEnvironment]:
    built: dict[str, BaseEnvironment] = {}
    redactor = redactor or Redactor(settings.secrets)
    folder, teams = settings.data_dir, folders.team_folders(settings)
    # Named apart from their folder, so that a hard link to one is known too.
    private_paths = [*private_paths, folder / data.STORE_FILE, folder / data.KEY_FILE]
    for name, own in settings.enabled_environments.items():
        each = own.model_copy(update={key: getattr(own, key) or getattr(settings, key) for key in SERVERS})
        match each.kind:
            case "local":
                workdir = folder / f"workdir-{quote(name, safe='')}"
                built[name] = LocalEnvironment(name, each, private_paths, workdir, teams, redactor)
            case "sandbox":
                built[name] = SandboxEnvironment(
                    name, each, private_paths, folder / "workspaces", teams, redactor
                )
            case "runner":
                from adapters.environments.runner.remote import RunnerEnvironment

                built[name] = RunnerEnvironment(name, each, redactor)
    return built
