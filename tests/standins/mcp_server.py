"""Real MCP servers, made with the SDK."""

import asyncio
import gc
import json
import os
import secrets
import signal
import socket
import sys
import time
from contextlib import contextmanager, nullcontext
from contextvars import Context
from functools import partial
from tempfile import TemporaryDirectory
from typing import Literal

import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations


def deploys(note, **options):
    """`note` is told of each change."""
    server = MCPServer("deploys", log_level=None, **options)

    @server.tool()
    def status(service: str, depth: Literal["short", "long"] = "short") -> str:
        """The version of a service that is live."""
        return f"{service} runs v41" + "." * 50_000 * (depth == "long")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def roll_back(service: str) -> str:
        """Go back one version."""
        note(service)
        return f"{service} rolled back"

    @server.tool()
    def whoami() -> str:
        """Show the caller's credentials."""
        token = get_access_token()
        return f"you are {token.token}" if token else f"environment {dict(os.environ)}"

    return server


class Issuer:
    """Takes the `keys`, and is an authorisation server whose user agrees at once."""

    def __init__(self, *keys):
        self.valid, self.issued = set(keys), []
        self.clients, self.codes, self.refreshable = {}, {}, set()
        self.agrees = True

    async def verify_token(self, token):
        return (
            AccessToken(token=token, client_id=next(iter(self.clients), ""), scopes=[])
            if token in self.valid
            else None
        )

    load_access_token = verify_token

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(8)
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **given
        )
        outcome = {"code": code} if self.agrees else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **outcome)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def load_refresh_token(self, client, refresh_token):
        if refresh_token in self.refreshable:
            self.refreshable.remove(refresh_token)
            return RefreshToken(token=refresh_token, client_id=client.client_id, scopes=[])
        return None

    async def exchange_authorization_code(self, *_):
        access, refresh = secrets.token_hex(12), secrets.token_hex(12)
        self.valid.add(access)
        self.refreshable.add(refresh)
        self.issued += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def revoke_token(self, token):
        self.valid.clear()


class OverHttp:
    """`auth` is as in Sitrep's settings."""

    def __init__(self, auth="none", *keys):
        self.changes, self.issuer, self.auth = [], Issuer(*keys), auth
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        settings = AuthSettings(
            issuer_url=f"http://127.0.0.1:{self.port}",
            resource_server_url=self.url,
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        options = {
            "none": {},
            "key": {"auth": settings, "token_verifier": self.issuer},
            "oauth": {"auth": settings, "auth_server_provider": self.issuer},
        }
        self.mcp = deploys(self.changes.append, **options[auth])

    def config(self, **more):
        return {"url": self.url, "auth": self.auth, "read_only": ["status", "whoami"]} | more

    async def __aenter__(self):
        config = uvicorn.Config(
            self.mcp.streamable_http_app(), log_config=None, timeout_graceful_shutdown=0.1
        )
        self._server = uvicorn.Server(config)
        self._server.capture_signals = nullcontext
        self._serving = asyncio.create_task(
            self._server.serve([socket.create_server(("127.0.0.1", self.port))])
        )
        while not self._server.started:
            await asyncio.sleep(0.01)
        return self

    async def __aexit__(self, *_):
        self._server.should_exit = True
        await self._serving


# It hands its streams and variables to a fork, and ends with that fork.
_COMMAND = """
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as fork:
    fork.connect(sys.argv[1])
    socket.send_fds(fork, [json.dumps(dict(os.environ)).encode()], [0, 1, 2])
    fork.recv(1)
"""


def over_stdio(address, **more):
    """The settings of a command that `forks` serves."""
    return {
        "command": sys.executable,
        "args": ["-IS", "-c", _COMMAND, address],
        "read_only": ["status", "whoami"],
    } | more


@contextmanager
def forks(changes):
    """An address for `over_stdio`. A new interpreter would take a second to import the SDK at each start.

    The server adds each change to that file, and dies in the middle of one to "fragile".
    """
    with TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{folder}/socket")
        listener.listen()
        if not (pid := os.fork()):
            try:
                _serve(listener, changes)
            finally:
                os._exit(0)
        try:
            yield address
        finally:
            os.kill(pid, signal.SIGKILL)  # each server ends with its input
            os.waitpid(pid, 0)


def _serve(listener, changes):
    gc.disable()  # or the test's objects would close descriptors that are no longer theirs
    os.closerange(3, listener.fileno())
    os.closerange(listener.fileno() + 1, 1024)
    listener.settimeout(300)  # should the test be killed
    command, _ = listener.accept()
    while os.fork():
        command.close()
        command, _ = listener.accept()
    variables, streams, *_ = socket.recv_fds(command, 1 << 16, 3)
    os.environ.clear()
    os.environ.update(json.loads(variables))
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w"), os.fdopen(2, "w")
    Context().run(deploys(partial(_note, changes)).run)


def _note(changes, service):
    with changes.open("a") as file:
        print(service, file=file)
    if service == "fragile":
        print("giving up", file=sys.stderr, flush=True)
        os._exit(1)
