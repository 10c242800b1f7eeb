"""Which MCP tools a turn has, and which of them need approval."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from adapters.mcp import oauth, search
from adapters.mcp.catalog import Tool, name_of
from adapters.mcp.server import KEY, NeedsGrant, Server
from adapters.mcp.settings import McpSettings
from core.contracts.tool_servers import ServerTools
from core.contracts.tools import (
    Arguments,
    Grant,
    Invocation,
    NotRun,
    Output,
    Scope,
    Toolset,
    ToolSpec,
    Verdict,
)
from core.sessions import rights
from core.store.database import Store
from core.store.vault import Vault
from core.text.redaction import Redactor

MANY_TOOLS, MANY_CHARS = 20, 24_000


def build(
    servers: Mapping[str, McpSettings], store: Store, secret_key: str, redactor: Redactor, public_url: str
) -> Toolset:
    vault = Vault(store, secret_key)
    for name, settings in servers.items():
        redactor.learn(name, settings.bare_secrets)
    built = {name: Server(name, each, vault, redactor, public_url) for name, each in servers.items()}
    return McpTools(built, vault, redactor)


class McpTools(ServerTools):
    servers: Mapping[str, Server]

    def __init__(self, servers: Mapping[str, Server], vault: Vault, redactor: Redactor) -> None:
        self.servers = servers
        self._vault = vault
        self._redactor = redactor

    async def start(self) -> None:
        kept = await self._vault.everything()
        for slot, value in kept.items():
            if slot.kind in (KEY, oauth.TOKENS):
                self._redactor.learn(slot, [value] if slot.kind == KEY else oauth.secrets_in(value))
        for server in self.servers.values():
            await server.start(kept)

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.servers.values()))

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        servers, tools = self._servers(scope), self._tools(scope)
        connecting = [_connecting(server) for server in servers if server.auth != "none"]
        if not _are_many(tools):
            return [*connecting, *tools]
        loaded = set(scope.names("tool"))
        finding = search.spec([_label(server) for server in servers if server.tools(scope.author.key)])
        return [*connecting, finding, *(each for each in tools if each.name in loaded)]

    async def review(self, invocation: Invocation, scope: Scope) -> Verdict:
        if invocation.tool == search.NAME:
            return Verdict(action="run")
        server, tool = self._find(invocation.tool, scope)
        where = f"mcp:{server.name}"
        if tool:
            await _check_arguments(tool, invocation)
        try:
            await server.check(scope.author.key)
        except NeedsGrant:
            grant = Grant(
                resource=server.name,
                kind="key" if server.auth == "key" else "oauth",
                help_url=server.page_url,
            )
            return Verdict(action="run", where=where, needs=grant)
        if (fresh := self._find(invocation.tool, scope)[1]) and fresh != tool:
            await _check_arguments(fresh, invocation)
        if tool is None or tool.own_name in server.settings.read_only:
            return Verdict(action="run", where=where)
        return Verdict(action="ask", changes=True, where=where, team=server.team)

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        tools = self._tools(scope)
        if invocation.tool == search.NAME:
            return await asyncio.to_thread(
                search.run, invocation.arguments["query"], tools, scope.names("tool")
            )
        server, tool = self._find(invocation.tool, scope)
        if tool:
            return await server.call(scope.author.key, tool, invocation)
        names = [each.name for each in tools if each.server == server.name]
        how = f"Load its tools with {search.NAME}" if _are_many(tools) else "Its tools"
        return Output(text=f"Connected. {how}: {', '.join(names[: search.MOST_NAMED]) or 'none here'}")

    def _servers(self, scope: Scope) -> list[Server]:
        """An alert or a schedule has no grant of its own, and borrows nobody's."""
        author = scope.author
        return [
            server
            for server in self.servers.values()
            if not author.outsider
            and server.team in (None, *scope.teams)
            and rights.may_use_tools(author, server.team)
            and (server.auth == "none" or not author.automatic)
            and (server.settings.read_only or not scope.read_only)
        ]

    def _tools(self, scope: Scope) -> list[Tool]:
        return [
            replace(tool, effect="reads") if tool.own_name in server.settings.read_only else tool
            for server in self._servers(scope)
            for tool in server.tools(scope.author.key)
            if tool.own_name in server.settings.read_only or not scope.read_only
        ]

    def _find(self, name: str, scope: Scope) -> tuple[Server, Tool | None]:
        """The tool is None for a server's connect tool."""
        for tool in self._tools(scope):
            if tool.name == name:
                return self.servers[tool.server], tool
        for server in self._servers(scope):
            if name_of(server.name, None) == name:
                return server, None
        raise NotRun("Its server no longer has that tool.")


def _are_many(tools: Sequence[Tool]) -> bool:
    return (
        len(tools) > MANY_TOOLS or sum(len(t.description) + len(t.shown_schema) for t in tools) > MANY_CHARS
    )


def _label(server: Server) -> str:
    return f"{server.name} ({server.settings.description})" if server.settings.description else server.name


def _connecting(server: Server) -> ToolSpec:
    about = (
        f"Get the tools of the MCP server {_label(server)}. If need be, Sitrep asks the person for access."
    )
    return ToolSpec(
        name_of(server.name, None), f"{about} Never ask for a key yourself.", Arguments, effect="loads"
    )


async def _check_arguments(tool: Tool, invocation: Invocation) -> None:
    try:
        problems = await asyncio.to_thread(tool.problems, invocation.arguments)
    except Exception as error:
        raise NotRun(f"The server's schema for this tool cannot be applied: {error}") from error
    if problems:
        raise NotRun(f"Mend the arguments and call again. {'; '.join(problems)}")
