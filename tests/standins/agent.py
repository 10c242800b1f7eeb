"""A remote agent on a2a-sdk's own server. A message that names a script sets it going."""

import asyncio
import secrets
import socket
from contextlib import nullcontext

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part
from a2a.utils.errors import TaskNotCancelableError
from starlette.applications import Starlette
from starlette.responses import Response

from tests.standins.base import until

TOKEN = "outside-agent-token-0123456789"


def says(state, text=""):
    """A step that moves the task on. `state` names a method of the SDK's `TaskUpdater`."""
    return lambda task: getattr(task, state)(task.new_agent_message([Part(text=text)]) if text else None)


def writes(*parts, append=False):
    parts = [Part(text=each) if isinstance(each, str) else each for each in parts]
    return lambda task: task.add_artifact(parts, artifact_id="report", append=append)


def waits(event):
    return lambda _: event.wait()


def asks(text):
    """The rest of the script runs when the answer comes."""
    step = says("requires_input", text)
    step.pauses = True
    return step


DONE = says("complete")


class Agent(AgentExecutor):
    def __init__(self, *, streaming=True, binding="JSONRPC", version="1.0"):
        self.heard = []  # messages
        self.cancelled = []  # ids of tasks
        self.refuses_cancel = False
        self.status = None  # answers every call with this, if it is set
        self.refused = 0
        self.confirming = asyncio.Event()  # while it is clear, messages are taken in and not confirmed
        self.confirming.set()
        self._scripts, self._rest = {}, {}
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.card = AgentCard(
            name="Desk",
            description="A scripted agent",
            version="1",
            capabilities=AgentCapabilities(streaming=streaming),
            supported_interfaces=[
                AgentInterface(url=f"{self.url}/a2a", protocol_binding=binding, protocol_version=version)
            ],
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[AgentSkill(id="any", name="Any", description="Follows its script", tags=["test"])],
        )

    def config(self, **more):
        return {"url": self.url, "token": TOKEN, "description": "Knows the databases"} | more

    def script(self, *steps):
        self._scripts[key := f"errand{secrets.token_hex(3)}"] = steps
        return key

    @property
    def texts(self):
        return [message.parts[0].text for message in self.heard]

    async def execute(self, context, event_queue):
        self.heard.append(context.message)
        await self.confirming.wait()
        text = context.get_user_input()
        steps = self._rest.pop(context.task_id, None) or self._scripts.get(text.split()[0])
        if steps is None:
            await event_queue.enqueue_event(
                new_text_message(f"echo {text.splitlines()[0]}", context_id=context.context_id)
            )
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        for place, step in enumerate(steps, 1):
            await step(task)
            if hasattr(step, "pauses"):
                self._rest[context.task_id] = steps[place:]
                return

    async def cancel(self, context, event_queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def __aenter__(self):
        handler = self._handler = DefaultRequestHandler(self, InMemoryTaskStore(), self.card)
        cancel = handler.on_cancel_task

        async def cancel_unless_refusing(*arguments):
            if self.refuses_cancel:
                raise TaskNotCancelableError
            return await cancel(*arguments)

        handler.on_cancel_task = cancel_unless_refusing
        self._app = Starlette(
            routes=[
                *create_agent_card_routes(self.card),
                *create_jsonrpc_routes(handler, "/a2a", enable_v0_3_compat=True),
                *create_rest_routes(handler, path_prefix="/a2a"),
            ]
        )
        options = {"lifespan": "off", "ws": "none", "interface": "asgi3", "timeout_graceful_shutdown": 0.1}
        self._server = uvicorn.Server(uvicorn.Config(self._serve, log_config=None, **options))
        self._server.capture_signals = nullcontext
        self._serving = asyncio.create_task(self._server.serve([self._socket]))
        await until(lambda: self._server.started)
        return self

    async def __aexit__(self, *_):
        await self._handler.aclose()
        self._server.should_exit = True
        await self._serving

    async def _serve(self, scope, receive, send):
        signed_in = (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
        status = self.status or (None if signed_in else 401)
        self.refused += bool(status)
        await (Response(status_code=status) if status else self._app)(scope, receive, send)
