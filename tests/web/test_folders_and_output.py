"""Attaching a folder, and following a command's output, in real Chromium."""

from tests.api import client
from tests.flows.test_attachments import without_child
from tests.standins.model import Call, Calls, Say
from tests.web.browser import MARKUP, button, expect, fits, say, visit, without_a_chat

pytestmark = without_a_chat


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return str(path)


async def drop(page, path):
    """A script cannot make a folder's entry, so the browser itself drops it."""
    devtools = await page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [path], "dragOperationsMask": 1}
        await devtools.send("Input.dispatchDragEvent", {"type": step, "x": 150, "y": 300, "data": data})


async def test_a_folder_goes_in_and_a_commands_output_comes_out_as_it_runs(page, world, monkeypatch):
    without_child(world, monkeypatch)
    await client.start(world, local={"allow": ["bash job", "true"]})
    inside = {
        "web/app.log": "disk full",
        "数据库.log": "slow",
        "none.log": "",
        ".env": "x",
        "node_modules/a": "x",
    }
    logs = folder(world.folder / "logs", inside)
    many = folder(world.folder / "many", {f"{n % 3}/{n}": "x" for n in range(51)})
    job = "seq 80; until [ -e go ]; do sleep 0.1; done; cat go; sleep 60"
    (world.folder / "local" / "job").write_text(job)
    chips, problems, side = (page.locator(each) for each in ("#attached .gist", "#file-problem", "#side"))

    await visit(page, world, await client.Client(world, "ann").new())
    async with page.expect_file_chooser() as chooser:
        await button(page, "Attach a folder").press("Enter")
    await (await chooser.value).set_files(logs)
    await expect(problems).to_contain_text("logs/none.log was not attached. It is empty.")
    await expect(problems).to_contain_text(".env")
    await drop(page, many)
    await expect(problems).to_contain_text("many was not attached. A folder takes at most 50 files.")
    await drop(page, logs)
    await expect(chips).to_have_text(["logs/", "logs (2)/"])
    assert await fits(page)

    work = [
        Call("bash", {"command": "bash job", "run_in_background": True}),
        Call("monitor", {"description": "Errors", "command": "true", "repeat": True}),
    ]
    await say(page, world.model.script(Calls(work), Say("Started.")))
    await page.locator(".attached-folder summary").last.press("Enter")
    await expect(page.locator(".attached-folder[open] .files b")).to_have_count(2)
    await expect(page.locator(".task-row").last).to_contain_text("Hits: 1")
    assert world.model.saw("logs (2)/web/app.log") and world.model.saw("logs/数据库.log")

    await page.locator(".task-row").first.click()
    output = side.locator(".output pre")
    await expect(output).to_contain_text("79\n80")
    await output.focus()
    (world.folder / "local" / "next").write_text(f"{MARKUP}\n")
    (world.folder / "local" / "next").rename(world.folder / "local" / "go")
    await expect(output).to_contain_text(MARKUP)
    await expect(output).to_be_focused()
    assert await output.evaluate("pre => pre.scrollTop > 0") and await fits(page)
    await button(side, "Stop task").click()
    await expect(output).to_contain_text("stopped: on request")
    assert (await output.inner_text()).count(MARKUP) == 1
