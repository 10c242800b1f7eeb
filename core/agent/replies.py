"""A model's reply, made fit for the log."""

import json
import re

from core.contracts.model import Reply, Thought, ToolCall
from core.sessions.events import ModelReplied
from core.text.markdown import cut_before_address
from core.text.redaction import Redactor, storable

_ENCODED = re.compile(r'"[\w+/=-]*"', re.ASCII)  # a JSON string of base64, or an id


def redacted(reply: Reply, redactor: Redactor) -> ModelReplied:
    """The reply as the log may hold it, noting the calls that this has altered."""
    calls = tuple(_call(call, redactor) for call in reply.calls)
    text = redactor.redact(reply.text)
    update = {
        "text": cut_before_address(text, len(text)) if reply.truncated else text,
        "calls": calls,
        "thoughts": tuple(_thought(thought, redactor) for thought in reply.thoughts),
        "extra": _extra(reply.extra, redactor),
        "stop_reason": redactor.redact(reply.stop_reason),
    }
    return ModelReplied(
        reply=reply.model_copy(update=update),
        redacted_calls=tuple(i for i, call in enumerate(reply.calls) if calls[i].arguments != call.arguments),
    )


def _call(call: ToolCall, redactor: Redactor) -> ToolCall:
    return ToolCall(
        id=_opaque(call.id, redactor) or redactor.redact(call.id),
        name=redactor.redact(call.name),
        arguments=_arguments(call.arguments, redactor),
        extra=_extra(call.extra, redactor),
    )


def _thought(thought: Thought, redactor: Redactor) -> Thought:
    text, signature = redactor.redact(thought.text), _opaque(thought.signature, redactor)
    if thought.signature and not signature:  # with no provider, it is not sent back
        return Thought(text=text)
    return Thought(
        text=text,
        id=_opaque(thought.id, redactor),
        signature=signature,
        provider=thought.provider,
        extra=_extra(thought.extra, redactor),
        altered=text != thought.text,
    )


def _opaque(value: str | None, redactor: Redactor) -> str | None:
    return value if value and value == storable(value) and _extra(json.dumps(value), redactor) else None


def _extra(encoded: str | None, redactor: Redactor) -> str | None:
    """A provider's own JSON is kept whole or not at all, since a signature with a part redacted is refused.

    Base64 looks like a token now and then, so it is searched only for the secrets that Sitrep knows.
    """
    if not encoded or redactor.knows_secret_in(encoded):
        return None
    rest = _ENCODED.sub('""', encoded)
    return encoded if redactor.redact(rest) == rest else None


def _arguments(arguments: str, redactor: Redactor) -> str:
    """String by string, since JSON's escapes would hide a secret from a search of the whole."""
    try:
        parsed = json.loads(arguments)
        clean = redactor.redact_value(parsed)
    except (ValueError, RecursionError):
        return redactor.redact(arguments)
    return arguments if clean == parsed else json.dumps(clean, ensure_ascii=False)
