"""The model adapter, through the real SDKs, against the scripted model."""

import asyncio
import json

import pytest

from adapters.agents import failures
from adapters.agents.model import build_model
from adapters.agents.settings import ModelSettings
from core.contracts.model import ModelFailed, Prompt, Reply, Request, ToolCall, ToolResult
from core.contracts.tools import Arguments, ToolSpec
from tests.standins.base import until
from tests.standins.model import Break, Call, Calls, Model, Refuse, Say


class Todo(Arguments):
    content: str


class Todos(Arguments):
    todos: list[Todo] = []  # noqa: RUF012


TOOLS = [ToolSpec("write_todos", "Plan.", Todos)]


class Rig:
    def __init__(self, provider):
        self.provider = provider
        self.server, self.spare = Model(), Model()
        self.shown = []
        self.models = []

    def build(self, with_fallback=False, **settings):
        if with_fallback:
            settings["fallback"] = {**self.spare.config(), "name": "spare"}
        self.models.append(build_model(ModelSettings(**{**self.server.config(self.provider), **settings})))

    async def ask(self, *steps, then=(), **options):
        for server in (self.server, self.spare):
            server.script(*steps, key="question")
        if not self.models:
            self.build()
        request = Request("Be brief.", [Prompt(text="question"), *then], TOOLS, **options)
        return await self.models[-1].reply(request, self.shown.append)

    async def failure(self, step=None):
        with pytest.raises(ModelFailed) as raised:
            await self.ask(step or Say("never seen whole", pieces=4))
        return raised.value

    @property
    def sent(self):
        return self.server.received[-1][1]


@pytest.fixture(params=["openai", "anthropic"])
async def rig(request, monkeypatch):
    monkeypatch.setattr("adapters.agents.model.FIRST_PAUSE", 0.001)
    monkeypatch.setattr(failures, "RATE_LIMIT_PAUSE", 0.001)
    rig = Rig(request.param)
    await rig.server.start()
    await rig.spare.start()
    yield rig
    for model in rig.models:
        await model.close()
    await rig.server.stop()
    await rig.spare.stop()


only_chat = pytest.mark.parametrize("rig", ["openai"], indirect=True)
only_anthropic = pytest.mark.parametrize("rig", ["anthropic"], indirect=True)


async def test_streams_all_the_text_so_far(rig):
    reply = await rig.ask(Say("磁盘 is full", pieces=2))
    assert rig.shown == ["磁盘 is", "磁盘 is full"]
    assert (reply.text, reply.model, reply.truncated) == ("磁盘 is full", "scripted", False)
    assert reply.usage.input_tokens > 0 and reply.usage.output_tokens > 0
    assert rig.server.saw("Be brief.", "system")


async def test_tools_are_described_plainly(rig):
    await rig.ask(Say("ok"))
    described = json.dumps(rig.sent["tools"])
    assert "content" in described and "$ref" not in described and "strict" not in described


async def test_an_empty_reply_is_tried_once_more(rig):
    reply = await rig.ask(Say(""))
    assert (reply.text, reply.calls, len(rig.server.received)) == ("", (), 2)


async def test_a_reply_that_calls_without_end_is_cut_after_whole_calls(rig):
    written = [f'{{"todos": [], "n": {n}}}' for n in range(40)]
    reply = await rig.ask(Calls([Call("write_todos", each) for each in written]))
    assert [call.arguments for call in reply.calls] == written[:8]
    assert len(rig.server.received) == 1


async def test_output_limit(rig):
    rig.build(max_output_tokens=50)
    assert (await rig.ask(Say("half", truncated=True))).truncated
    assert rig.sent["max_tokens"] == 50


async def test_calls_come_as_written_and_go_back_valid(rig):
    written = ['{"todos": []}', '{"todos": [', "[1]"]
    script = Calls([Call("write_todos", each, id="same") for each in written], text="Looking."), Say("done")
    reply = await rig.ask(*script)
    assert (reply.text, [call.arguments for call in reply.calls]) == ("Looking.", written)
    results = [ToolResult(call=call, text=f"result {call.arguments}") for call in reply.calls]
    assert (await rig.ask(*script, then=[reply, *reversed(results)])).text == "done"


async def test_an_untidy_history_makes_a_valid_request_with_a_stable_prefix(rig):
    history = [Prompt(text="and this"), Reply(), Prompt(text=" ")]
    for key in ("", "a", "a", "functions.x:0", "call00005", ""):
        call = ToolCall(id=key, name="no such tool", arguments="")
        history += [Reply(calls=(call,)), ToolResult(call=call, text="")]
    await rig.ask(Say("ok"), then=history[:-4])
    assert (await rig.ask(Say("ok"), then=history)).text == "ok"
    shorter, longer = (request["messages"] for request in rig.server.requests)
    assert longer[: len(shorter) - 1] == shorter[:-1]
    assert [message["role"] for message in longer[:5]] == ["system", "user", "assistant", "user", "assistant"]


async def test_tools_stay_described_when_they_are_off(rig):
    reply = await rig.ask(Call("write_todos"), may_call=False)
    assert reply.text and not reply.calls
    assert rig.sent["tools"] and rig.server.requests[-1]["tool_choice"] == "none"


async def test_reasoning_is_hidden_and_goes_back_only_to_its_own_server(rig):
    rig.build(with_fallback=True)
    script = Calls([Call("write_todos")], reasoning="private musing"), Say("done", reasoning="more")
    reply = await rig.ask(*script)
    assert [thought.text for thought in reply.thoughts] == ["private musing"]
    rig.server.fail(Refuse(500))
    await rig.ask(*script, then=[reply, ToolResult(call=reply.calls[0], text="ok")])
    assert rig.shown == ["done"]
    assistant = next(message for message in rig.sent["messages"] if message["role"] == "assistant")
    if rig.provider == "openai":
        assert assistant["reasoning_content"] == "private musing"
    else:
        assert assistant["content"][0]["signature"] == "scripted-signature"
    assert "musing" not in json.dumps(rig.spare.received[-1][1])


@only_chat
@pytest.mark.parametrize("pieces", [1, 3, 100])
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>zzz</think>\n\nAll well", "All well"),
        ("\n<think>zzz</think>All well", "All well"),
        ("All <think>zzz</think>well", "All well"),
        ("<thought>zzz</thought>All well", "All well"),
        ("<think>zzz", ""),
        ("It logs `<think>` and 1 <", "It logs `<think>` and 1 <"),
    ],
)
async def test_think_tags_never_show(rig, text, answer, pieces):
    reply = await rig.ask(Say(text, pieces=pieces))
    assert reply.text == answer
    assert all(answer.startswith(shown) for shown in rig.shown)
    assert [thought.text for thought in reply.thoughts] == ["zzz"] * ("zzz" in text)


@only_chat
async def test_a_model_that_sends_only_the_closing_tag_is_held_back_once_known(rig):
    step = Say("zzz</think>All well", pieces=100)
    assert (await rig.ask(step)).text == "All well"
    rig.shown.clear()
    await rig.ask(step)
    assert rig.shown[-1] == "All well" and not any("z" in shown for shown in rig.shown)


@only_anthropic
async def test_prompt_caching(rig):
    usage = (await rig.ask(Say("ok"))).usage
    for block in (rig.sent["tools"][-1], rig.sent["system"][-1], rig.sent["messages"][-1]["content"][-1]):
        assert block["cache_control"]["type"] == "ephemeral"
    assert (usage.cache_read, usage.cache_creation) == (7, 3)


@pytest.mark.parametrize("fault", [Refuse(429, retry_after=0.01), Refuse(500), Refuse(529)], ids=str)
async def test_a_passing_refusal_is_retried(rig, fault):
    rig.server.fail(fault, fault)
    assert (await rig.ask(Say("ok"))).text == "ok"
    assert len(rig.server.received) == 3


@pytest.mark.parametrize("with_fallback", [False, True])
@pytest.mark.parametrize("how", ["cut", "end", "stall"])
async def test_a_broken_stream_starts_over(rig, how, with_fallback):
    rig.build(with_fallback, stall_seconds=0.5)
    rig.server.fail(Break(how))
    reply = await rig.ask(Say("one,two.", pieces=2))
    assert rig.shown == ["one,", "", "one,", "one,two."]
    assert reply.model == ("spare" if with_fallback else "scripted")


@pytest.mark.parametrize(
    ("fault", "failure", "attempts"),
    [
        (Refuse(503), "unavailable", 3),
        (Refuse(429), "rate_limited", 3),
        (Refuse(401, "Bad key scripted-model-key"), "credentials", 1),
        (Refuse(404, "no such model " * 100), "rejected", 1),
        (Break("end"), "unavailable", 3),
    ],
)
async def test_a_lasting_fault_is_named(rig, fault, failure, attempts):
    rig.server.fail(*[fault] * 5)
    failed = await rig.failure()
    assert (failed.failure, len(rig.server.received)) == (failure, attempts)
    assert len(str(failed)) < 400 and "scripted-model-key" not in str(failed)


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
        "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
        "prompt is too long: 210000 tokens > 200000 maximum",
    ],
)
async def test_a_full_context_is_named(rig, message):
    rig.server.fail(Refuse(400, message))
    assert (await rig.failure()).failure == "context_full"


async def test_an_outage_of_both_models_names_both(rig):
    rig.build(with_fallback=True)
    await rig.server.stop()
    rig.spare.down = True
    failed = await rig.failure()
    assert failed.failure == "unavailable"
    assert "scripted: " in str(failed) and "spare: HTTP 503: overloaded" in str(failed)


async def test_a_silent_model_names_the_setting(rig):
    rig.build(first_token_seconds=0.1)
    failed = await rig.failure(Say("late", delay=600))
    assert failed.failure == "timeout" and "first_token_seconds" in str(failed)


async def test_cancelling_closes_the_stream(rig):
    asking = asyncio.create_task(rig.ask(Say("one two", pieces=2, gap=600)))
    await until(lambda: rig.shown)
    assert rig.server.open_requests == 1
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    await until(lambda: rig.server.open_requests == 0)


async def test_the_sdks_variables_have_no_effect_and_loopback_takes_no_proxy(rig, monkeypatch):
    spare = rig.spare.config()["base_url"]
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, spare)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
    rig.build(api_key=None)
    await rig.ask(Say("ok"))
    assert "ambient" not in str(rig.server.received[0][0]) and not rig.spare.received


@pytest.mark.parametrize("ending", ["/", "/chat/completions", "/messages/ "])
async def test_base_url_as_people_paste_it(rig, ending):
    rig.build(base_url=rig.server.config()["base_url"] + ending)
    assert (await rig.ask(Say("ok"))).text == "ok"


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "base_url is required"),
        ({"base_url": "localhost:11434"}, "http://"),
        ({"base_url": "http://localhost:port"}, "base_url"),
        ({"base_url": "http://localhost", "api_key": "密钥"}, "ASCII"),
        ({"provider": "Anthropic"}, "api_key is required"),
        ({"base_url": "http://localhost", "fallback": {"name": "b"}}, "fallback"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(ValueError, match=named):
        ModelSettings(name="a", **settings)
