"""Sources of evidence that only a runner reaches."""

import subprocess
import time

from core.diagnosis.diagnose import gather
from tests.adapters.test_bash import call
from tests.adapters.test_log_servers import ONSET, documents, inquiry, loki, routine, search
from tests.adapters.test_log_tools import line
from tests.adapters.test_runner import TOKEN, end, online, rig
from tests.standins.base import until

__all__ = ["loki", "rig", "search"]

KEY = "runner-only-4711-0815"


async def test_each_is_examined_there_redacted_and_not_seen_while_offline(
    rig, loki, search, tmp_path_factory, monkeypatch
):
    lines = routine() + [(ONSET + n, f"ERROR {KEY} and {TOKEN} refused") for n in range(30)]
    loki.push({"app": "a"}, lines)
    await search.load("logs", documents({"b": lines}))
    folder = tmp_path_factory.mktemp("elsewhere")
    (folder / "c.log").write_text("".join(line(at - ONSET, text) for at, text in sorted(lines)))
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, f"{ONSET - 60} +0000")
    git = ["git", "-C", folder, "-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", f"Use {KEY}"], check=True)
    monkeypatch.setenv("SITREP_RUNNER_ELASTICSEARCH_API_KEY", KEY)

    far, asked = await rig.listen(), inquiry(now=time.time())
    [offline] = await gather(far.evidence, asked)
    assert "offline" in offline.not_seen[0].reason and not offline.examined

    process = await rig.start(
        *("--loki", loki.url, "--elasticsearch", search.url, "--elasticsearch-index", "logs"),
        *("--log-file", f"c={folder}/*.log", "--repository", f"d={folder}"),
    )
    await online(far)
    findings = [each for answer in await gather(far.evidence, asked) for each in answer.findings]
    errors = {each.component for each in findings if each.quote == "[redacted] and [redacted] refused"}
    assert errors == set("abc")
    assert any(each.component == "d" and "Use [redacted]" in each.text for each in findings)
    found = await far.run(call("elasticsearch_search", words="refused", since=str(ONSET)))
    assert "ERROR [redacted] and" in found.text
    assert (await far.run(call("search_files", pattern="refused"))).text.startswith("30 matching")

    await end(process)
    await until(lambda: far.problem, 60, "the runner to go")
    answers = await gather(far.evidence, asked)
    assert len(answers) == 4 and all("offline" in each.not_seen[0].reason for each in answers)
