"""The library and its previews, in real Chromium."""

from tests.api.test_library import SKILL, publish
from tests.web.browser import MARKUP, button, expect, fits, visit, without_a_chat

pytestmark = without_a_chat

CODE = f"def drain(node):\n    return '{MARKUP}'"
REPORT = f"""# 磁盘已满

```mermaid
flowchart LR
  A[网关 gateway] --> B["checkout<br>service"] --> C[(orders db)] --> D[replica]
```

```python
{CODE}
```

```mermaid
flowchart ???
```
"""
IS_INKED = "c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean)"


async def test_an_artifact_is_found_shown_saved_renamed_installed_and_deleted(page, world, ann):
    (world.folder / "local" / "disk.skill").write_bytes(SKILL)
    session, fetched = await ann.new(team="payments"), []
    made = [
        {"title": MARKUP, "content": REPORT},
        {"name": "calls.mmd", "content": "sequenceDiagram\n  Ann->>Sitrep: 重启 nginx"},
        {"name": "drain.py", "content": CODE},
        {"path": "disk.skill"},
        {"name": "map.html", "content": '<![x]><pre class="a mermaid">graph LR\n A[a<br/>b] --&gt; B</pre>'},
    ]
    await ann.answered(session, publish(*made))
    page.on("request", lambda request: fetched.append(request.url))
    rows, side, dialog = page.locator("#artifacts li"), page.locator("#side"), page.locator("#form-dialog")

    await visit(page, world, session, "ada")
    await button(page, "Artifacts").click()
    assert not any("/vendor/" in url for url in fetched)
    await side.get_by_text("drain.py").click()
    await expect(side.locator(".hljs-string")).to_have_text(f"'{MARKUP}'")
    assert not any("mermaid" in url for url in fetched)
    await button(side, "Back").click()
    await side.get_by_text("calls.mmd").click()
    assert await side.locator("canvas").evaluate(IS_INKED)
    await button(side, "Back").click()
    await side.get_by_text("map.html").click()
    await button(side, "Diagrams").click()
    assert await side.locator("canvas").evaluate(IS_INKED) and await fits(page)
    await button(side, "Back").click()
    await side.get_by_text("disk.skill").click()
    await button(side, "sizes.md").click()
    await expect(side.locator(".source")).to_contain_text("Logs take 4 GB.")
    await button(side, "Install").press("Enter")
    await button(dialog, "Install").press("Enter")
    await expect(page.locator("#toast")).to_contain_text("/disk-full")
    await button(side, "Install").click()
    await button(dialog, "Install").click()
    await button(dialog, "Replace").click()
    await expect(dialog).to_be_hidden()

    await page.goto(f"{world.gateway.url}/artifacts")
    await expect(rows).to_have_count(5)
    await page.get_by_label("Search titles and text").fill("磁盘")
    await expect(rows.locator("b")).to_have_text([MARKUP])
    assert await fits(page)
    await rows.get_by_role("link").first.press("Enter")
    await expect(page.locator(".drawing .problem")).to_contain_text("could not be drawn")
    await expect(page.locator(".hljs-keyword").first).to_have_text("def")
    assert await page.locator("canvas").evaluate(IS_INKED) and await fits(page)
    await button(page, "Save as knowledge").click()
    await expect(dialog.get_by_label("Text")).to_have_value(REPORT)
    await button(dialog, "Save").click()
    await expect(page.locator("#toast")).to_contain_text("Saved")
    assert (
        "flowchart LR"
        in (await ann.raw("/knowledge/document", {"team": "payments", "name": "report"}, "GET"))[1]
    )
    await button(page, "Rename").click()
    await dialog.get_by_label("Title").fill("Disk report")
    await page.keyboard.press("Enter")
    await expect(page.locator("#artifact-title")).to_have_text("Disk report")
    await page.go_back()
    await expect(rows.locator("b")).to_have_text(["Disk report"])
    await button(rows, "Delete").click()
    await button(dialog, "Delete").click()
    await expect(page.locator("#artifact-count")).to_contain_text("No artifact matches")

    await ann(
        "artifact/rename",
        session,
        file_id=(await ann("artifact/list", session))["artifacts"][0]["id"],
        title="Calls",
    )
    await page.goto(f"{world.gateway.url}/sessions/{session}")
    await expect(page.locator("#entries .artifact:disabled small")).to_have_text("Deleted")
    await expect(page.locator("#entries .artifact b").nth(1)).to_have_text("Calls")

    await page.goto(f"{world.gateway.url}/skills")
    await page.get_by_text("Files", exact=True).click()
    await expect(page.locator(".source")).to_contain_text("Compare with")
    assert await fits(page)
    await button(page, "Remove").click()
    await button(dialog, "Remove").click()
    await expect(page.locator("#no-skills")).to_be_visible()

    await page.context.add_cookies([{"name": "sitrep_language", "value": "zh", "url": world.gateway.url}])
    await visit(page, world, name="meg", path="/artifacts?layout=cards")
    await expect(rows).to_have_count(4)
    await rows.get_by_text("drain.py").click()
    await button(page, "保存为知识").click()
    await button(dialog, "请响应人批准").click()
    await expect(page.locator(".card[data-kind=ask]")).to_contain_text("def drain(node):")
    assert all(url.startswith((world.gateway.url, "data:")) for url in fetched)
