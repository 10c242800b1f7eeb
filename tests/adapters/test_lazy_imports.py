"""A large library is loaded only when it is used. One new interpreter takes the steps in turn."""

import subprocess
import sys

import pytest

STEPS = {
    "runner": "import bot.cli, bot.runner",
    "unused": (
        "import adapters.agents.settings, adapters.documents.extractor, adapters.feishu.settings, "
        "adapters.wecom.platform, core.diagnosis.diagnose"
    ),
    "feishu": """
import adapters.feishu.platform
from adapters.feishu import sdk
frame = sdk.Frame(SeqID=0, LogID=0, service=7, method=sdk.FrameType.CONTROL.value)
assert sdk.Frame.FromString(frame.SerializeToString()).service == 7
assert sdk.MessageEvent({"event": {"message": {"chat_id": "oc_1"}}}).event.message.chat_id == "oc_1"
""",
    "openai": """
from adapters.agents.model import build_model
build_model(adapters.agents.settings.ModelSettings(name="a", base_url="http://127.0.0.1/v1"))
""",
}
MODELS = {"pydantic_ai", "openai", "anthropic"}
READERS = {"PIL", "docx", "lxml", "openpyxl", "pptx", "pypdfium2"}


@pytest.fixture(scope="module")
def loaded():
    """The modules after each step."""
    steps = "".join(f"{step}\nprint(*sys.modules, flush=True)\n" for step in STEPS.values())
    script = f"import gc, os, sys\ngc.disable()\n{steps}os._exit(0)"  # it need not tidy up
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stderr == ""
    return {name: set(line.split()) for name, line in zip(STEPS, done.stdout.splitlines(), strict=True)}


def test_a_runner_imports_none_of_the_gateway(loaded):
    assert "adapters.environments.local" in loaded["runner"]
    assert not loaded["runner"] & {*MODELS, "dbos", "sqlalchemy", "adapters.slack"}


def test_a_library_is_not_imported_before_it_is_used(loaded):
    assert not loaded["unused"] & {*MODELS, *READERS, "lark_oapi", "wechatpy", "promql_parser"}


def test_only_a_few_modules_of_feishus_sdk_are_imported(loaded):
    assert 0 < sum(name.startswith("lark_oapi") for name in loaded["feishu"]) < 100


def test_only_the_configured_models_sdk_is_imported(loaded):
    assert loaded["openai"] & {"openai", "anthropic"} == {"openai"}
