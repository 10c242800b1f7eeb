"""Reading a call's arguments as the model wrote them."""

import json

from pydantic import TypeAdapter, ValidationError

from core.contracts.tools import Arguments, Explanation, NotRun, ToolSpec
from core.contracts.values import Json

_OBJECT = TypeAdapter(Json)
_TEXTS = TypeAdapter(dict[str, str | None])


def parsed(spec: ToolSpec, written: str) -> tuple[Arguments, Explanation]:
    """The tool's own arguments, and apart from them the agent's words on a change. Raises `NotRun`."""
    written, texts = written.strip() or "{}", {}
    try:
        if spec.explaining:
            given = _OBJECT.validate_json(written)
            texts = _TEXTS.validate_python(
                {name: given.pop(name) for name in spec.explaining.values() if name in given}
            )
            written = json.dumps(given)
        said = {what: (texts.get(name) or "").strip() for what, name in spec.explaining.items()}
        return spec.arguments.model_validate_json(written), Explanation(**said, arguments=tuple(texts))
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc'])) or 'arguments'}: {each['msg']}" for each in error.errors()
        ]
        raise NotRun(f"Mend the arguments and call again. {'; '.join(problems[:5])}") from error
