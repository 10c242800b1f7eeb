"""Tasks, subagents, files, skills and remote agents, in real Chromium."""

import asyncio
import io

from PIL import Image

from bot import lifecycle
from tests.adapters.test_skills import write
from tests.api import client
from tests.flows.asking import TOUCH
from tests.standins.agent import DONE, Agent, waits, writes
from tests.standins.mcp_server import OverHttp
from tests.standins.model import Call, Calls, Say
from tests.web.browser import (
    MARKUP,
    button,
    expect,
    fits,
    on_a_desktop,
    say,
    set_cookie,
    visit,
    without_a_chat,
)

pytestmark = without_a_chat

HAND_OVER = """(box, [kind, files]) => {
  const [data, megabyte] = [new DataTransfer(), new Blob(["x".repeat(1 << 20)])];
  const parts = (size) => [...Array(size >> 20).fill(megabyte), megabyte.slice(0, size % (1 << 20))];
  for (const [name, size] of files) data.items.add(new File(parts(size), name));
  const given = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, given));
}"""


def picture():
    Image.new("RGB", (40, 30), "teal").save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


async def test_tasks_and_a_subagent_from_their_rows_to_a_share_link(page, world, monkeypatch):
    monkeypatch.setattr(lifecycle, "CHECK_SECONDS", 0.2)
    await client.start(world, local={"allow": ["false", "echo *"]}, compaction={"keep_turns": 1})
    ann, side = client.Client(world, "ann"), page.locator("#side")
    work = [
        Call("monitor", {"description": MARKUP, "command": "false", "every_seconds": 1}),
        Call("bash", {"command": "echo 42zq", "run_in_background": True}),
        Call("agent_dispatch", {"title": "Dig", "task": world.model.script(TOUCH, Say("Dug **deep**."))}),
    ]
    await ann.ask(session := await ann.new(), Calls(work), Say("All done."))
    world.model.script(Say("Woken."), key="A background task has ended")
    await visit(page, world, session)
    await expect(page.locator(".task-row .badge")).to_have_text(["Running", "Finished", "Needs you"])
    await expect(page.locator("#queue li")).to_contain_text("News from a task")
    await expect(page.locator("#queue li button")).to_have_count(0)
    await button(page, "Tasks: 2 open").click()
    await expect(side.locator("h3")).to_have_text(["Needs you · 1", "Running · 1", "Ended · 1"])
    await side.get_by_text("echo 42zq").click()
    await expect(side.locator("pre").last).to_contain_text("42zq")
    await button(side, "Back").click()
    await side.get_by_text("Dig").click()
    await button(side, "Go to its ask").click()
    await button(page, "Allow").click()
    await expect(page.locator(".answer").last).to_contain_text("Woken.")
    await expect(page.locator(".news")).to_contain_text("Command finished")
    await expect(page.locator(".message")).to_have_count(1)
    await page.click("#open-sidebar")
    await expect(page.locator("#sessions .standing")).to_have_attribute("aria-label", "Background tasks: 1")
    await page.click("#close-sidebar")

    await page.locator(".task-row").first.click()
    await expect(side.locator(".standing h3")).to_have_text(MARKUP)
    await expect(side.locator(".timeline li").first).to_contain_text("Not yet")
    await expect(side.locator("dl")).to_contain_text("Deadline")
    assert await fits(page)
    await button(side, "Stop task").click()
    await expect(side.locator(".standing .badge")).to_have_text("Stopped")
    await page.keyboard.press("Escape")
    await expect(page.locator(".task-row").first).to_be_focused()
    await say(page, "/compact")
    await page.get_by_text("a summary stands for").click()
    await expect(page.locator(".compaction pre")).to_contain_text("A short summary")
    await expect(page.locator("#fill")).to_contain_text("%")

    await page.goto("about:blank")
    await set_cookie(page, world, "bob")
    await page.goto((await ann("share", session))["share_url"])
    await page.locator(".task-row").last.click()
    await expect(side.locator("strong")).to_have_text("deep")
    await side.get_by_role("link", name="Open its session").click()
    await expect(page.locator(".message")).to_contain_text("Task from the parent session")
    await expect(page.locator("#composer:visible, [data-fork]:visible, .fork:visible")).to_have_count(0)
    await page.get_by_role("link", name="Back to its parent").click()
    await expect(page.locator(".answer").first).to_contain_text("All done.")
    await ann("unshare", session)
    await expect(page.get_by_role("alert")).to_contain_text("not yours to read")
    await expect(page.locator(".answer")).to_have_count(0)


@on_a_desktop
async def test_files_go_in_with_a_message_and_artifacts_come_out_harmless(page, world, ann):
    calls = []
    elsewhere = await asyncio.start_server(
        lambda _, writer: (calls.append(1), writer.close()), "127.0.0.1", 0
    )
    url = f"http://127.0.0.1:{elsewhere.sockets[0].getsockname()[1]}"
    html = (
        f'<link rel=preconnect href="{url}"><meta http-equiv=refresh content="0;{url}">'
        f'<style>h1 {{ color: rgb(1, 2, 3); background: url({url}) }}</style><h1>Calm</h1><img src="{url}">'
        f'<script>document.querySelector("h1").remove(); fetch("{url}")</script>'
    )
    (world.folder / "local" / "chart.png").write_bytes(picture())
    made = [
        {"name": "page.html", "content": html},
        {"content": f"# Cause\n\n{MARKUP}"},
        {"path": "chart.png"},
    ]
    key = world.model.script(Calls([Call("publish_artifact", each) for each in made]), Say("Published."))
    chips, side = page.locator("#attached .gist"), page.locator("#side")

    await visit(page, world)
    chosen = {"app.log": b"disk full\r\n", "shot.png": picture(), "broken.pdf": b"%PDF-1.7"}
    await page.set_input_files(
        "#chooser", [{"name": n, "buffer": b, "mimeType": ""} for n, b in chosen.items()]
    )
    large = [["huge", 21 << 20], ["a", 20 << 20], ["b", 20 << 20], ["c", 20 << 20], ["none", 0]]
    await page.locator("#text").evaluate(HAND_OVER, ["drop", large])
    await expect(page.locator("#file-problem div")).to_contain_text(["20 MB", "50 MB", "empty"])
    await page.locator("#text").evaluate(HAND_OVER, ["paste", [[name, 1] for name in "defgh"]])
    await expect(page.locator("#file-problem")).to_contain_text(
        "h was not attached. A message takes at most 9"
    )
    for name in "abdefg":
        await button(page, f"Remove {name}").click()
    await page.route("**/file/upload?*shot.png", lambda route: route.abort(), times=1)
    await say(page, key)
    await expect(page.locator("#refusal")).to_contain_text("shot.png was not uploaded")
    await expect(page.locator("#text")).to_have_value(key)
    await expect(chips).to_have_text(list(chosen))
    await button(page, "Send").click()
    await expect(page.locator(".answer")).to_contain_text("Published.")
    await expect(page.locator(".files small")).to_contain_text(["11 B", "B", "damaged"])
    await expect(page.locator(".files img")).to_have_js_property("naturalWidth", 40)
    assert world.model.saw("disk full", "user")
    (session,) = await ann.listed()

    await page.locator("#text").evaluate(HAND_OVER, ["paste", [["alone.txt", 3]]])
    await page.route("**/file/upload?*", lambda route: route.abort(), times=1)
    await button(page, "Send").click()
    await expect(page.locator("#file-problem")).to_contain_text("alone.txt was not uploaded")
    await button(page, "Send").click()
    await page.locator(".files").get_by_text("alone.txt").click()
    await expect(side.locator("pre")).to_have_text(["1", "xxx"])
    await expect(chips).to_have_count(0)

    page_id, report_id, _ = (each["id"] for each in (await ann("artifact/list", session))["artifacts"])
    await page.goto("about:blank")
    await page.goto(f"{world.gateway.url}/sessions/{session}#artifact={report_id}")
    await expect(side.locator("h1")).to_have_text("Cause")
    await expect(side.locator(".body p")).to_have_text(MARKUP)
    await button(side, "Source").click()
    await expect(side.locator(".numbers")).to_have_text("1\n2\n3")

    await page.goto("about:blank")
    await set_cookie(page, world, "bob")
    await page.goto((await ann("share", session))["share_url"])
    await button(page, "Artifacts").click()
    await side.get_by_text("chart.png").click()
    await expect(side.locator(".preview img")).to_have_js_property("naturalWidth", 40)
    await button(side, "Back").click()
    await side.get_by_text("page.html").click()
    await expect(side.frame_locator("iframe").locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    async with page.expect_download() as download:
        await side.get_by_role("link", name="Download").click()
    saved = await download.value
    assert (saved.suggested_filename, (await saved.path()).read_text()) == ("page.html", html)
    await page.goto(await side.locator("iframe").evaluate("frame => frame.src"))  # also outside its frame
    await expect(page.locator("h1")).to_have_text("Calm")
    assert page_id in page.url and await page.evaluate("origin") == "null" and not calls
    elsewhere.close()


async def test_home_shows_agents_and_servers_and_a_session_its_skills_grants_and_agent(page, world):
    write(skills := world.folder / "skills", "k8s-check", MARKUP, "Count the pods.")
    write(own := world.folder / "payments", "k8s-refund", "Refund", "Pay it back.")
    async with Agent() as desk, OverHttp("key", "first-key-0123456789") as deploys:
        agents = {
            "desk": desk.config(),
            "locked": desk.config(token="wrong"),
            "odd": desk.config(url=f"{desk.url}/nowhere"),
        }
        teams = {"payments": {"skills": str(own)}, "search": {}}
        await client.start(
            world, agents=agents, mcp={"deploys": deploys.config()}, skills=str(skills), teams=teams
        )
        await visit(page, world)
        await expect(page.locator("#agents .badge")).to_have_text(["Ready", "Unreachable", "Incompatible"])
        await expect(page.locator("#mcp-servers .badge")).to_have_text("Not used yet")
        assert await fits(page)
        await page.fill("#text", "/k8")
        await expect(page.locator("#suggestions span")).to_have_text([MARKUP])
        await page.select_option("[name=team]", "payments")
        await page.fill("#text", "/k8s-r")
        await page.get_by_role("option", name="/k8s-refund").click()
        await page.keyboard.type(world.model.script(Call("mcp_connect_deploys"), Say("Skipped.")))
        await page.keyboard.press("Control+Enter")
        await page.wait_for_url("**/sessions/*")
        link = page.get_by_role("link", name="Enter it in the console")
        await expect(link).to_have_attribute("href", f"{world.gateway.url}/grants/deploys")
        assert world.model.saw("Pay it back.")
        await button(page, "Skip").click()
        await expect(page.locator(".answer")).to_contain_text("Skipped.")

        await say(page, "/agent desk")
        await expect(page.locator("#standing")).to_contain_text("Remote agent desk")
        await say(page, desk.script(writes("So far."), waits(finish := asyncio.Event()), DONE))
        await expect(page.locator(".stream")).to_contain_text("Remote agent desk")
        finish.set()
        await expect(page.locator(".answer").last).to_contain_text("From the remote agent")
