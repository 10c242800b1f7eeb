"""Reports, charts and files that the agent publishes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os.path import splitext

from pydantic import Field
from sqlmodel import func, select

from core.contracts import file_contents
from core.contracts.files import Artifact, FileSource
from core.contracts.tools import Arguments, Environment, Invocation, NotRun, Output, Scope, Toolset, ToolSpec
from core.features.files import names
from core.features.files.chart import ChartRequest, Charts
from core.sessions import records as sessions
from core.sessions import rights
from core.store.database import Store, Transaction
from core.store.tables import File
from core.text import formulas
from core.text.formats import new_id, one_line, size
from core.text.redaction import Redactor

MOST_A_TURN = 5
NOT_TEXT = {".pdf", ".png", ".jpg", ".jpeg", ".gif", ".docx", ".xlsx", ".pptx", ".doc", ".xls", ".zip", ".gz"}


class Publish(Arguments):
    title: str = ""
    name: str = Field(default="", description="such as report.md, .html or .csv")
    content: str = Field("", description="Markdown is best. HTML runs no scripts and loads nothing.")
    path: str = ""


class PublishOrChart(ChartRequest, Publish):
    pass


PUBLISH = ToolSpec(
    "publish_artifact",
    "When asked for one, give people a report (content) or a file (path).",
    Publish,
    takes_redacted=True,
    effect="writes",
)
PUBLISH_OR_CHART = ToolSpec(
    PUBLISH.name,
    "When asked for one, give people a report (content), a file (path) or a chart (service and signal, "
    "or a PromQL query).",
    PublishOrChart,
    takes_redacted=True,
    effect="writes",
)


@dataclass(frozen=True)
class NewFile:
    name: str
    content: bytes
    notes: Sequence[str] = ()  # for the model
    chart_title: str = ""


class ArtifactTools(Toolset):
    def __init__(self, store: Store, redactor: Redactor, charts: Charts) -> None:
        self._charts = charts
        self._store = store
        self._redactor = redactor

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        if scope.is_subagent or scope.author.outsider:
            return []
        return [PUBLISH_OR_CHART if scope.environment and scope.environment.metrics else PUBLISH]

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        asked, redact = PublishOrChart.model_validate(invocation.arguments), self._redactor.redact
        charted = asked.query + asked.service + asked.signal
        if sum(bool(each.strip()) for each in (asked.content, asked.path, charted)) != 1:
            raise NotRun("Give exactly one of content, path and a chart's signal or query.")
        if charted.strip():
            made = await self._chart(asked, _usable(scope))
        elif asked.path.strip():
            made = await self._file(asked, invocation, _usable(scope))
        else:
            made = await self._report(asked)
        name = names.tidy(redact(made.name))
        content = await asyncio.to_thread(formulas.without_formulas, name, made.content)
        artifact = Artifact(
            id=new_id("f"),
            name=name,
            title=one_line(made.chart_title or redact(asked.title), 120) or name,
            media_type=await asyncio.to_thread(file_contents.media_type, name, content),
            size=len(content),
            query=one_line(redact(asked.query), 300),
            is_chart=bool(made.chart_title),
        )
        await self._store.run_persistently(partial(_keep, scope, artifact, content))
        told = f"Published {name} ({size(artifact.size)}). People have it now, so write no link to it."
        if content != made.content:
            told += " A cell that a spreadsheet would run as a formula now starts with an apostrophe."
        return Output(text="\n".join([told, *made.notes]), artifact=artifact)

    async def _report(self, asked: Publish) -> NewFile:
        stem, suffix = splitext(asked.name.strip() or "report")
        if suffix.lower() in NOT_TEXT:
            raise NotRun(f"content is text, so it cannot be a {suffix} file. Name it .md, .html or .csv.")
        text = await asyncio.to_thread(self._redactor.redact, asked.content)
        return NewFile(stem + (suffix or ".md"), text.encode())

    async def _file(self, asked: Publish, invocation: Invocation, environment: Environment) -> NewFile:
        if not isinstance(environment, FileSource):
            raise NotRun(f"{environment.name} hands over no files.")
        reading = invocation.model_copy(update={"tool": "read_file", "arguments": {"path": asked.path}})
        content = await asyncio.to_thread(
            file_contents.without_secrets, await environment.whole_file(reading), self._redactor
        )
        return NewFile(asked.name.strip() or asked.path, content)

    async def _chart(self, asked: PublishOrChart, environment: Environment) -> NewFile:
        drawn = await self._charts.draw(asked, environment)
        return NewFile(
            splitext(asked.name.strip() or "chart")[0] + ".png", drawn.png, drawn.notes, drawn.title
        )


def _usable(scope: Scope) -> Environment:
    if scope.environment is None:
        raise NotRun("No environment is bound.")
    if not rights.may_use_tools(scope.author, scope.environment.team):
        raise NotRun(f"This person may not use tools in {scope.environment.name}.")
    return scope.environment


def _keep(scope: Scope, artifact: Artifact, content: bytes, tx: Transaction) -> None:
    if sessions.lock(tx, scope.session).turn_id != scope.turn:
        raise NotRun("The turn is over.")
    own = {"session_id": scope.session, "turn_id": scope.turn, "kind": "artifact"}
    if tx.exec(select(func.count()).select_from(File).filter_by(**own)).one() >= MOST_A_TURN:
        raise NotRun(f"A turn publishes at most {MOST_A_TURN} artifacts.")
    described = artifact.model_dump(include={"id", "name", "media_type", "size"})
    tx.insert(File, own | described | {"content": content})
