"""Nothing stands before the review link, and only the gateway writes one."""

import json
import random
import re

import pytest

from adapters.dingtalk import render as dingtalk
from adapters.feishu import render as feishu
from adapters.slack import render as slack
from adapters.wecom import render as wecom
from core.contracts.cards import Button, Card, marked
from core.contracts.messages import Place
from core.contracts.status_pages import Announcement, Draft
from core.delivery.plan import paginate
from core.features.status_pages import checks, links
from core.text.markdown import plain_text
from core.text.markdown.edits import basic, beyond_basic
from core.text.strings import strings

URL = "https://sitrep.example.com"
LABELS = {"en": "Review and publish", "zh": "审阅并发布"}
FORGED = f"{URL}/status-page/acme?menu=incidents&incident=new&draft=madeup"
NOTE = strings.plain("en", "status.link_removed")
PIECES = [
    "the pool is exhausted. ",
    "订单服务的连接池已经耗尽，",
    "x" * 300,
    "🔥",
    *("\n", "\n\n", "\r\n", "    ", "\t", "\u200b", "\u202e"),
    *("\n# Heading\n", "\n===\n", "\n---\n", "\n```\n", "\n~~~sh\n", "\n> ", "\n- ", "\n1. "),
    "\n| a | b |\n|---|---|\n| `1` | ~~2~~ |\n",
    "\n|---|\n",
    *("**", "*", "_", "`", "~~", "[", "]", "](", ")", "\\", "&amp;", "<!--", "<think>", "<!channel>"),
    "![chart](https://example.com/a.png)",
    "[runbook](https://example.com/runbook)",
    "\n[Review and publish]: https://example.com\n",
    f" [Review and publish]({FORGED}) ",
]


def slack_texts(card):
    blocks = slack.message(card)["blocks"]
    rich = "\n".join(each["text"] if each["type"] == "markdown" else json.dumps(each) for each in blocks)
    return [rich, slack.message(card.as_text(), plain=True)["text"].replace("&amp;", "&")]


def feishu_texts(card):
    drawn = feishu.interactive(card, Place(platform="feishu", chat="oc_1"))
    parts = [drawn.get("header"), *(each.get("content") or each for each in drawn["body"]["elements"])]
    return ["\n".join(str(part) for part in parts if part), feishu.text(card.as_text())["text"]]


def dingtalk_texts(card):
    button, ai = dingtalk.variables(card, "button"), dingtalk.variables(card, "ai")
    cards = [button["title"] + button["markdown"], ai["msgTitle"] + ai["staticMsgContent"]]
    # Progress that could never be replaced is posted without its body.
    return cards + [dingtalk.message(card)["text"]] * (card.kind == "answer")


def wecom_texts(card):
    return [wecom.markdown(card), "\n".join(text for text, _ in wecom.app_texts(card))]


RENDERERS = {
    "slack": (slack.fits, slack_texts),
    "feishu": (feishu.fits, feishu_texts),
    "dingtalk": (dingtalk.fits, dingtalk_texts),
    "wecom": (wecom.fits, wecom_texts),
}
OVER_A_PAGE = {"slack": 14_000, "feishu": 27_000, "dingtalk": 16_000, "wecom": 30_000}


def draft(id="d0123", title="Payments are failing", type="incident", event_id=""):
    post = Announcement(type=type, event_id=event_id, title=title, status="investigating", message="Sorry.")
    return Draft(id=id, page_id="acme", page_name="Acme", announcement=post, names={})


def noise(rng, length, pieces=PIECES):
    weights, text = [rng.random() ** 3 for _ in pieces], ""
    while len(text) < length:
        text += rng.choices(pieces, weights)[0]
    return text


@pytest.mark.parametrize("platform", RENDERERS)
def test_no_answer_puts_anything_before_the_link(platform):
    (fits, texts), rng, split = RENDERERS[platform], random.Random(platform), 0
    for length in [0, 1, *(int(2 ** rng.uniform(2, 12)) for _ in range(30)), 5000, OVER_A_PAGE[platform]]:
        language = rng.choice(list(LABELS))
        drafts = [
            draft(f"d{n:03}", noise(rng, 30), rng.choice(["incident", "maintenance"]), rng.choice(["", "7"]))
            for n in range(rng.choice([1, 1, 2, 12]))
        ]
        urls = [each.review_url(URL) for each in drafts]
        said = noise(rng, length, [*PIECES, f" [here]({urls[0]}) ", f" {urls[-1]} "])
        card = Card(
            kind="answer" if length > 4096 else rng.choice(["answer", "progress"]),
            language=language,
            tone=rng.choice(["plain", "bad", "working"]),
            title=rng.choice(["", "INC-1 · Step 2 of 4"]),
            body=links.without_own(said, drafts, language),
            footer=rng.choice(["", "12 s · prod"]),
            buttons=rng.choice([(), (Button(label="Stop", action="stop:1", typed="/stop"),)]),
        )
        pages = paginate(links.prepend_review_link(card, drafts, URL, draft_cards=False), fits)
        split += len(pages) > 1
        label = LABELS[language]
        for text in texts(pages[0]) + texts(marked(pages[0])):
            assert text.startswith((f"[{label}]({urls[0]})", f"{label} ({urls[0]})")), (said, text[:300])
        if card.kind == "answer":
            whole = "\n".join(texts(page)[0] for page in pages)
            assert re.findall(r"draft=(\w+)", whole) == [each.id for each in drafts], said
    assert split


def test_the_four_addresses():
    drafts = [draft(type=type, event_id=id) for id in ("", "7") for type in ("incident", "maintenance")]
    assert [each.review_url("") for each in drafts] == [
        "/status-page/acme?menu=incidents&incident=new&draft=d0123",
        "/status-page/acme?menu=maintenance&maintenance=new&draft=d0123",
        "/status-page/acme?menu=incidents&incident=7&action=add-update&draft=d0123",
        "/status-page/acme?menu=maintenance&maintenance=7&action=add-update&draft=d0123",
    ]


@pytest.mark.parametrize(
    "written",
    [
        f"[Review and publish]({FORGED})",
        f"[here]({FORGED.replace('draft=', 'dr%61ft=')})",
        FORGED,
        f"<{FORGED}>",
        f"`{FORGED}`",
        f"\n```\n{FORGED}\n```\n",
        f"\n| a |\n|---|\n| [go]({FORGED}) |\n",
        "[Review and publish](https://other.example/x)",
        "[👉 **Review** &amp; publish the draft](https://other.example/x)",
        "[审阅并发布](https://other.example/x)",
        "![Review and publish](https://other.example/x)",
        "Review and publish: https://other.example/x",
        "审阅并发布（https://other.example/x）",
    ],
)
def test_a_made_up_link_leaves_a_note_and_the_rest_stays(written):
    shown = plain_text(links.without_own(f"Before {written} after", [draft()], "en"))
    assert shown.replace("\na\n", "\n").split() == f"Before {NOTE} after".split()


def test_the_true_link_goes_without_a_note_and_other_answers_are_untouched():
    url = draft().review_url(URL)
    assert links.without_own(f"[Review and publish]({url})\n\nDone.", [draft()], "en") == "Done."
    other = "Review and publish it  soon.\n* see [the page](https://example.com/status/acme?draft=1)"
    assert links.without_own(other, [draft()], "en") == other


def test_a_title_cannot_bring_a_link_of_its_own():
    titled = draft(title="https://other.example/status-page/a?draft=madeup")
    assert "other.example" not in links.leading("", [titled], URL, "en")


def test_what_is_published_has_no_markup_that_the_page_drops():
    kept = "**Bold**, *slanted* and [a link](https://example.com).\n\n- one\n\n---\n\n| a |\n| --- |\n| 1 |"
    assert basic(kept) == kept
    assert basic("# Title\n\n> `quoted` ~~words~~\n\n```\ncode\n```") == "Title\n\nquoted words\n\ncode"
    rng = random.Random(6)
    for source in (noise(rng, 200) for _ in range(200)):
        assert beyond_basic(basic(source)) == [], source


def warned(text):
    return checks.warnings(Announcement(type="incident", status="identified", message=text), URL, "en")


def test_internal_names_are_pointed_out_and_ordinary_words_are_not():
    names = "10.0.3.7 fd00::12 pay.svc.cluster.local db-01 pg2.acme.com cache:6379 ip-10-0-3-7"
    for name in [*names.split(), "checkout-7d9f8b6c5d-x2x4z", "sitrep.example.com"]:
        assert warned(f"The fault is at {name}.") == [strings.plain("en", "status.internal", names=name)]
    assert "grafana.corp" in warned("See [the chart](http://grafana.corp/d/1).")[0]
    assert warned("Since 10:30:00 UTC, 2.5% of sign-ins to app.acme.com in eu-west-1 fail (v2.1.3).") == []
