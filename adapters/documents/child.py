"""The child process. In and out, it speaks one line of JSON and then bytes."""

import json
import resource
import signal
import sys
import time
from collections.abc import Iterable
from dataclasses import replace

from adapters.documents import formats
from adapters.documents.reading import Flawed, Label, Limits, Result


def main() -> None:
    name, numbers = json.loads(sys.stdin.buffer.readline())
    limits = Limits(*numbers)
    _confine(limits)
    head: dict[str, object]
    body = b""
    try:
        result = read(name, sys.stdin.buffer.read(), limits)
        head = {"media_type": result.media_type, "partial": result.partial, "note": result.note}
        body = result.body
    except Flawed as error:
        head = {"flaw": error.flaw}
    except (MemoryError, RecursionError):
        head = {"flaw": "too_complex"}
    except Exception as error:  # the libraries raise nearly anything at a broken file
        head = {"flaw": "damaged", "cause": type(error).__name__}
    sys.stdout.buffer.writelines([json.dumps(head).encode(), b"\n", body])


def _confine(limits: Limits) -> None:
    signal.setitimer(signal.ITIMER_REAL, limits.seconds)  # ends it even if the gateway was killed
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_AS, (limits.memory_bytes, limits.memory_bytes))


def read(name: str, content: bytes, limits: Limits) -> Result:
    content, is_cut = formats.unpacked(content, limits.text_bytes)
    if image_format := formats.image_format(content):
        from adapters.documents import images

        return images.read(content, image_format)
    if document := formats.document(content):
        if is_cut:
            raise Flawed("too_complex" if len(content) == limits.text_bytes else "damaged")
        return _collect(*document, limits)
    from adapters.documents import plain

    text, note = plain.read(content)
    return replace(_collect(formats.text_type(name), [text], limits, is_cut=is_cut), note=note)


def _collect(media_type: str, lines: Iterable[str], limits: Limits, *, is_cut: bool = False) -> Result:
    """Stops early enough that a long document gives its beginning instead of a time-out."""
    deadline = time.monotonic() + limits.seconds * 2 / 3
    body, has_text, partial = bytearray(), False, False
    for line in lines:
        if partial := len(body) > limits.text_bytes or time.monotonic() > deadline:
            break
        body += line.encode(errors="surrogateescape") + b"\n"
        has_text = has_text or (bool(line.strip()) and not isinstance(line, Label))
    del body[-1:]
    if is_cut or len(body) > limits.text_bytes:
        # Between words, since half a secret escapes redaction.
        del body[max(0, *(body.rfind(gap, 0, limits.text_bytes + 1) for gap in b"\n ,")) :]
        partial = True
    if not (has_text and body):
        raise Flawed("too_complex" if partial else "no_text")
    return Result(media_type, bytes(body), partial)


if __name__ == "__main__":
    main()
