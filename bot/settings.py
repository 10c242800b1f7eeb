"""All settings: the file, overridden by the environment."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import (
    ValidationError,
)
from pydantic_settings import (
    EnvSettingsSource,
    SettingsError,
)

from bot import features, settings_file, settings_mistakes
from bot.secret_files import BadSecretFile, SecretFiles
from bot.settings_common import PREFIX as PREFIX
from bot.settings_common import CommonSettings
from bot.settings_common import LogSettings as LogSettings
from bot.settings_common import ServerSettings as ServerSettings
from bot.settings_file import BadSettings as BadSettings

DEFAULT_FILE = Path("sitrep.toml")
DATABASE_FILE = "database_url_file"  # the one secret outside a table

if TYPE_CHECKING:
    Settings = CommonSettings
else:

    class Settings(*(each.FeatureSettings for each in features.modules("settings").values()), CommonSettings):
        """The common settings, and the tables that features add."""


def load(file: Path | None) -> Settings:
    _check_variables()
    written = settings_file.read(file or DEFAULT_FILE) if file or DEFAULT_FILE.exists() else {}
    # BaseSettings would take a leading underscore for one of its own options.
    if unknown := [key for key in written if key not in (*Settings.model_fields, DATABASE_FILE)]:
        raise BadSettings(f"{unknown[0]}: unknown setting{_suggestion(unknown[0])}")
    files = SecretFiles()
    try:
        variables = files.fill(_variables(), Settings)
        settings_mistakes.check(written, variables)
        settings = Settings(**_merged(files.fill(written, Settings), variables))
    except BadSecretFile as error:
        raise BadSettings(error) from None
    except ValidationError as error:
        raise BadSettings(settings_mistakes.explain(error, Settings)) from None
    except SettingsError as error:
        raise BadSettings(f"{error}; a list or table in a variable is written as JSON") from None
    settings.secret_files.extend(files.paths)
    return settings


def _variables() -> dict[str, Any]:
    if not any(name.upper().startswith(PREFIX) for name in os.environ):
        return {}
    source = EnvSettingsSource(Settings)
    path = source.env_vars.get(PREFIX.lower() + DATABASE_FILE)
    return source() | ({DATABASE_FILE: path} if path else {})


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), each) for key, each in over.items()}


def _check_variables() -> None:
    """Other `SITREP_` names pass: Kubernetes, for one, sets `SITREP_PORT` by itself."""
    for variable in os.environ:
        name = variable.upper().removeprefix(PREFIX).lower()
        table, nested, _ = name.partition("__")
        if not variable.upper().startswith(PREFIX) or table in (*Settings.model_fields, DATABASE_FILE):
            continue
        if meant := next((known for known in Settings.model_fields if name.startswith(f"{known}_")), None):
            raise BadSettings(f"{variable}: unknown setting; two underscores follow {PREFIX}{meant.upper()}")
        if nested:
            raise BadSettings(f"{variable}: unknown setting{_suggestion(table)}")


def _suggestion(name: str) -> str:
    return settings_mistakes.suggestion(name, Settings)
