"""The `sitrep` command. Each subcommand imports what it needs, so that `--help` is quick."""

import asyncio
import gc
import sys
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="The settings. Default: ./sitrep.toml, if there is one.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sitrep {version('sitrep')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """An SRE agent in your team's chat."""


@app.command()
def serve(config: ConfigFile = None) -> None:
    """Run the gateway."""
    gc.disable()  # imports make much to walk and little to free; `serve` turns it on again
    for unused in ("httpx._main", "h2"):  # httpx's optional command line and HTTP/2 take 4 MB
        sys.modules[unused] = None  # type: ignore[assignment]
    from bot import serve, settings

    asyncio.run(serve.serve(settings.load(config), config))


@app.command()
def init(
    config: Annotated[Path, typer.Option(help="The file to write.")] = Path("sitrep.toml"),
    platform: Annotated[
        list[str] | None, typer.Option(help="slack, feishu, dingtalk or wecom. Repeatable.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="openai (any Chat Completions server), anthropic or none.")
    ] = None,
    assign: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="As in model.name=qwen3. Repeatable."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file without asking.")] = False,
    no_input: Annotated[bool, typer.Option("--no-input", help="Ask nothing.")] = False,
) -> None:
    """Write a settings file. It asks for whatever the flags leave open."""
    from bot.setup import init

    # Flags with no terminal mean a script, which could not answer.
    scripted = no_input or (bool(platform or model or assign) and not sys.stdin.isatty())
    init.init(config, platform or [], model, assign or [], force=force, ask=not scripted)


@app.command()
def doctor(
    config: ConfigFile = None,
    live: Annotated[
        str | None, typer.Option(metavar="PLATFORM:CHAT", help="Make a round trip through this chat instead.")
    ] = None,
    wait: Annotated[float, typer.Option(min=1, help="Seconds that --live waits for your answers.")] = 120,
    drill: Annotated[bool, typer.Option("--drill", help="Send a test alert down a route instead.")] = False,
    route: Annotated[int, typer.Option(help="Which of the [[routes]] --drill takes, from 1.")] = 1,
) -> None:
    """Try every configured part. The exit status is 1 if one fails."""
    from bot import settings
    from bot.setup import doctor
    from bot.setup.live import round_trip

    loaded = settings.load(config)
    if live is not None:
        findings = round_trip(loaded, live, wait)
    else:
        findings = doctor.drill(loaded, route) if drill else doctor.examine(loaded, config)
    raise typer.Exit(0 if asyncio.run(doctor.show(findings, loaded)) else 1)


@app.command()
def login(
    name: Annotated[str, typer.Argument(help="A member, or admin if there are none.")],
    config: ConfigFile = None,
) -> None:
    """Print a one-use sign-in link."""
    from bot import login, settings

    print(asyncio.run(login.link_for(settings.load(config), name)))


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter("must look like 2026-03-01 or 2026-03-01T09:30+08:00") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@app.command()
def diagnose(
    config: ConfigFile = None,
    at: Annotated[
        float | None, typer.Option(min=0, max=1e11, metavar="UNIX_SECONDS", help="The onset. Default: now.")
    ] = None,
    service: Annotated[str, typer.Option(help="The component that alerts.")] = "",
    signal: Annotated[str, typer.Option(help="The signal that alerts.")] = "",
    namespace: Annotated[str, typer.Option(help="The Kubernetes namespace to read.")] = "",
    environment: Annotated[str | None, typer.Option(help="Whose sources to ask.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Rank what moved around an onset, with no model."""
    from bot import diagnose, settings

    onset = time.time() if at is None else at
    asyncio.run(diagnose.run(settings.load(config), onset, service, signal, namespace, environment, as_json))


@app.command()
def audit(
    config: ConfigFile = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=_moment, metavar="ISO_DATE", help="A date or time. UTC unless it has an offset."),
    ] = None,
    format: Annotated[Literal["ndjson", "csv"], typer.Option(case_sensitive=False)] = "ndjson",
) -> None:
    """Print who asked, who approved and what ran where."""
    from bot import audit, settings

    audit.export(settings.load(config), since, format)


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    config: ConfigFile = None,
) -> None:
    """Copy the store and the secret key. The gateway may be running."""
    from bot import backup, settings

    backup.back_up(settings.load(config), target)


@app.command()
def restore(
    source: Annotated[Path | None, typer.Argument(help="A folder that `sitrep backup` made.")] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="A snapshot has put the store back.")] = False,
    config: ConfigFile = None,
) -> None:
    """Put a backup into an empty store. None of its work runs twice."""
    from bot import backup, settings

    if in_place == (source is not None):
        raise typer.BadParameter("give either a backup's folder or --in-place")
    loaded = settings.load(config)
    backup.restore(loaded, source) if source else backup.restore_in_place(loaded)


deliveries_app = typer.Typer(rich_markup_mode=None)
app.add_typer(deliveries_app, name="deliveries")


@deliveries_app.callback(invoke_without_command=True)
def deliveries(context: typer.Context, config: ConfigFile = None) -> None:
    """List the messages that could not be delivered."""
    from bot import deliveries, settings

    context.obj = config
    if context.invoked_subcommand is None:
        asyncio.run(deliveries.show(settings.load(config)))


@deliveries_app.command()
def retry(
    context: typer.Context,
    id: Annotated[int | None, typer.Argument(help="From `sitrep deliveries`.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every one that has failed.")] = False,
    config: ConfigFile = None,
) -> None:
    """Have the gateway send them again."""
    from bot import deliveries, settings

    if every == (id is not None):
        raise typer.BadParameter("give either an ID or --all")
    asyncio.run(deliveries.retry(settings.load(config or context.obj), id))


@app.command()
def runner(
    url: Annotated[str, typer.Option(help="The gateway, such as https://sitrep.example.com.")],
    name: Annotated[str, typer.Option(help="This environment's name in the gateway's settings.")],
    allow: Annotated[list[str] | None, typer.Option(help="A command that runs unasked. Repeatable.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Run no commands at all.")] = False,
    workdir: Annotated[str | None, typer.Option(help="Readable too. Default: a new, empty one.")] = None,
    read_path: Annotated[list[str] | None, typer.Option(help="More that may be read. Repeatable.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Of files and output. Default: UTF-8.")] = None,
    probe_host: Annotated[list[str] | None, typer.Option(help="A host to probe unasked. Repeatable.")] = None,
    pass_env: Annotated[list[str] | None, typer.Option(help="A variable for commands. Repeatable.")] = None,
    prometheus: Annotated[str | None, typer.Option(metavar="URL", help="Queried from this machine.")] = None,
    loki: Annotated[str | None, typer.Option(metavar="URL", help="Queried from this machine.")] = None,
    elasticsearch: Annotated[str | None, typer.Option(metavar="URL", help="Or OpenSearch. Likewise.")] = None,
    elasticsearch_index: Annotated[str | None, typer.Option(help="Such as logs-*. Default: all.")] = None,
    kube_context: Annotated[str | None, typer.Option(help="A context in this machine's kubeconfig.")] = None,
    log_file: Annotated[
        list[str] | None, typer.Option(metavar="COMPONENT=GLOB", help="A component's logs. Repeatable.")
    ] = None,
    repository: Annotated[
        list[str] | None, typer.Option(metavar="COMPONENT=PATH", help="Its git checkout. Repeatable.")
    ] = None,
    plain_http: Annotated[bool, typer.Option("--plain-http", help="Accept http to another machine.")] = False,
) -> None:
    """Run tools on this machine for a gateway. The token comes from SITREP_RUNNER_TOKEN[_FILE]."""
    from bot import runner, secret_files

    try:
        secret_files.fill_runner_variables([*filter(None, [workdir]), *(read_path or [])])
    except secret_files.BadSecretFile as error:
        sys.exit(f"sitrep: {error}")
    options = {
        "allow": allow,
        "read_only": read_only,
        "workdir": workdir,
        "read_paths": read_path,
        "encoding": encoding,
        "probe_hosts": probe_host,
        "pass_env": pass_env,
        "prometheus": prometheus,
        "loki": loki,
        "elasticsearch": elasticsearch,
        "elasticsearch_index": elasticsearch_index,
        "kube_context": kube_context,
        "log_files": log_file,
        "repositories": repository,
    }
    runner.run(url, name, plain_http, options)


def main() -> None:
    try:
        app()
    except Exception as error:
        from bot.settings import BadSettings
        from core.store.database import StoreError

        if isinstance(error, BadSettings):
            sys.exit(f"sitrep: {error}")
        if isinstance(error, StoreError):
            sys.exit(f"sitrep: the store cannot be used (see data_dir and database_url): {error}")
        raise
