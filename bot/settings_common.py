"""The settings that belong to no feature. A feature adds its own in a subclass."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    PrivateAttr,
    SecretStr,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    SettingsConfigDict,
)
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from adapters.agents.settings import ModelSettings
from adapters.dingtalk.settings import DingTalkSettings
from adapters.environments.evidence.settings import ElasticsearchSettings, LokiSettings, SourceSettings
from adapters.environments.settings import EnvironmentSettings
from adapters.feishu.settings import FeishuSettings
from adapters.mcp.settings import McpSettings
from adapters.slack.settings import SlackSettings
from adapters.wecom.settings import WeComSettings
from core.contracts.config import (
    Access,
    AskLimits,
    Compaction,
    Config,
    Limits,
    Location,
    Member,
    Progress,
    Retention,
    Role,
    Secret,
    Section,
    Team,
    ZoneName,
)
from core.contracts.messages import Place
from core.diagnosis.settings import Diagnosis
from core.text.strings import Language

PREFIX = "SITREP_"

Token = Annotated[SecretStr, Field(min_length=16)]
ANY_CASE = BeforeValidator(lambda value: str(value).strip().lower())


def _origin(url: str) -> str:
    parsed = HttpUrl(url)
    if parsed.path not in (None, "/") or parsed.query or parsed.fragment or parsed.username:
        raise ValueError(
            "must be a scheme and a host with nothing after it, such as https://sitrep.example.com"
        )
    return str(parsed).rstrip("/")


Origin = Annotated[str, AfterValidator(_origin)]


def _postgresql(url: SecretStr) -> SecretStr:
    try:
        scheme = make_url(url.get_secret_value()).get_backend_name()
    except (ArgumentError, ValueError):
        scheme = ""
    if scheme not in ("postgresql", "postgres"):
        raise ValueError("must look like postgresql://user:password@host/database; leave it out for SQLite")
    return url


class ServerSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8470, ge=1, le=65535)
    public_url: Origin | None = None
    api_token: Token | None = None
    secret_key: Token | None = None

    @property
    def local_url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


class LogSettings(Section):
    format: Annotated[Literal["text", "json"], ANY_CASE] = "text"
    level: Annotated[Literal["debug", "info", "warning", "error"], ANY_CASE] = "info"


class MemberSettings(Section):
    role: Annotated[Role, ANY_CASE] = "member"
    teams: tuple[str, ...] = ()
    api_token: Token | None = None
    slack: str | None = None
    feishu: str | None = None
    dingtalk: str | None = None
    wecom: str | None = None

    @property
    def ids(self) -> dict[str, str]:
        return self.model_dump(exclude={"role", "teams", "api_token"}, exclude_none=True)


class CommonSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, defer_build=True
    )

    language: Annotated[Language, ANY_CASE] = "en"
    timezone: ZoneName = "UTC"
    data_dir: Location = Path("sitrep-data")
    database_url: Annotated[Secret, AfterValidator(_postgresql)] | None = None
    server: ServerSettings = ServerSettings()
    log: LogSettings = LogSettings()
    limits: Limits = Limits()
    compaction: Compaction = Compaction()
    progress: Progress = Progress()
    asks: AskLimits = AskLimits()
    retention: Retention = Retention()
    model: ModelSettings | None = None
    slack: SlackSettings | None = None
    feishu: FeishuSettings | None = None
    dingtalk: DingTalkSettings | None = None
    wecom: WeComSettings | None = None
    members: dict[str, MemberSettings] = {}
    teams: dict[str, Team] = {}
    environments: dict[str, EnvironmentSettings] = {}
    knowledge: Location | None = None
    skills: Location | None = None
    mcp: dict[str, McpSettings] = {}
    prometheus: SourceSettings | None = None
    loki: LokiSettings | None = None
    elasticsearch: ElasticsearchSettings | None = None
    diagnosis: Diagnosis = Diagnosis()
    _secret_files: list[Path] = PrivateAttr(default_factory=list)

    def __init__(self, /, **values: Any) -> None:
        """From these values alone: `load` adds the environment, once it has read the secrets' files."""
        BaseModel.__init__(self, **values)

    def check_team(self, setting: str, team: str | None) -> None:
        if team and team not in self.teams:
            raise ValueError(f"{setting}: there is no [teams.{team}]")

    def check_destination(
        self, setting: str, team: str | None, environment: str | None, places: Iterable[Place]
    ) -> None:
        """For an entry that starts sessions: its team, environment and chats must exist and fit together."""
        self.check_team(f"{setting}.team", team)
        for place in places:
            if place.platform not in self.platforms:
                raise ValueError(f"{setting}.chats: there is no [{place.platform}]")
        if environment and environment not in self.enabled_environments:
            raise ValueError(f"{setting}.environment: there is no [environments.{environment}]")
        owner = environment and self.enabled_environments[environment].team
        if owner and team not in (None, owner):
            raise ValueError(f"{setting}.environment: it belongs to {owner}, not to {team}")

    @model_validator(mode="after")
    def _check_teams_and_members(self) -> Self:
        for name, member in self.members.items():
            for team in member.teams:
                self.check_team(f"members.{name}.teams", team)
        for table in ("environments", "mcp"):
            for name, each in getattr(self, table).items():
                self.check_team(f"{table}.{name}.team", each.team)
        if "api" in self.members:
            raise ValueError("members.api: that name belongs to server.api_token")
        owners: dict[tuple[str, object], str] = {("api_token", self.server.api_token): "server"}
        for name, member in self.members.items():
            for key, value in (member.ids | {"api_token": member.api_token}).items():
                if (
                    value
                    and (first := owners.setdefault((key, value), f"members.{name}")) != f"members.{name}"
                ):
                    raise ValueError(f"members.{name}.{key}: the same as {first}.{key}")
        return self

    @model_validator(mode="after")
    def _check_letter_case(self) -> Self:
        """`/env` and `/scope` take them in any letter case."""
        for table, names in (("teams", self.teams), ("environments", self.enabled_environments)):
            seen: dict[str, str] = {}
            for name in names:
                if (first := seen.setdefault(name.casefold(), name)) != name:
                    raise ValueError(f"{table}.{name}: differs from {table}.{first} only in letter case")
                if table == "teams" and name.casefold() == "personal":
                    raise ValueError(f"teams.{name}: that name belongs to `/scope personal`")
        return self

    @model_validator(mode="after")
    def _check_secrets_differ(self) -> Self:
        secrets = self.secrets if self.environments else []
        for name, each in self.environments.items():
            if each.token and secrets.count(each.token.get_secret_value()) > 1:
                raise ValueError(f"environments.{name}.token: the same as another secret; give it its own")
            for variable in each.pass_env:
                if os.environ.get(variable, "").strip() in secrets:
                    raise ValueError(f"environments.{name}.pass_env: {variable} holds a secret of Sitrep's")
        return self

    @property
    def platforms(self) -> dict[str, Access]:
        return {name: section for name, section in self if isinstance(section, Access)}

    @property
    def enabled_environments(self) -> dict[str, EnvironmentSettings]:
        every = {"local": EnvironmentSettings()} | self.environments
        return {name: each for name, each in every.items() if each.enabled}

    @property
    def listed_members(self) -> list[Member]:
        return [Member(name, each.role, each.teams, each.ids) for name, each in self.members.items()]

    @property
    def api_tokens(self) -> dict[str, str]:
        """The key of the person that each token acts as."""
        tokens = {"api": self.server.api_token} | {
            name: each.api_token for name, each in self.members.items()
        }
        return {token.get_secret_value(): f"member:{name}" for name, token in tokens.items() if token}

    @property
    def secrets(self) -> list[str]:
        password = self.database_url and make_url(self.database_url.get_secret_value()).password
        return [*_secrets_in(self), *([password] if password else [])]

    @property
    def secret_files(self) -> list[Path]:
        return self._secret_files

    @property
    def config(self) -> Config:
        # A team's environment is never the default: binding it takes a responder of that team.
        open_to_all = [name for name, each in self.enabled_environments.items() if each.team is None]
        return Config(
            language=self.language,
            timezone=ZoneInfo(self.timezone),
            public_url=self.server.public_url or self.server.local_url,
            limits=self.limits,
            compaction=self.compaction,
            progress=self.progress,
            asks=self.asks,
            retention=self.retention,
            workspaces=self.data_dir / "workspaces",
            teams=self.teams,
            default_environment=next(iter(open_to_all), ""),
        )


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        yield from _secrets_in(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _secrets_in(each)
