"""Where text is cut short, a link is shown whole or not at all."""

import json
import re

import pytest

from adapters.dingtalk import render as dingtalk
from adapters.feishu import render as feishu
from adapters.slack import render as slack
from adapters.wecom import controls
from core.agent import replies
from core.contracts.cards import Button, Card
from core.contracts.messages import Place
from core.contracts.model import Reply
from core.features.status_pages import links
from core.text.formats import shorten
from core.text.markdown import tail
from core.text.redaction import Redactor
from tests.core.test_review_link import draft

URL = "https://grafana.example.com/d/abc123/checkout?from=now-1h&to=now&var-pod=checkout-7f9c"
SHORT_FORMS = {
    "wecom": lambda card: [controls.template(card, "t"), controls.closed(card, "t")["sub_title_text"]],
    "slack": lambda card: slack.message(card)["text"].replace("&amp;", "&"),
    "feishu": lambda card: feishu.interactive(card, Place(platform="feishu", chat="oc_1"))["config"],
    "dingtalk": dingtalk.summary,
}


def addresses(shown):
    return set(re.findall(r"https?:[^\s\"()，]*", json.dumps(shown, ensure_ascii=False)))


@pytest.mark.parametrize("platform", SHORT_FORMS)
def test_a_cards_short_form_cuts_no_link(platform):
    card = Card(kind="answer", body="The pool is full.", buttons=(Button(label="Yes", action="y"),))
    site, drafts = "https://sitrep.example.com", [draft("d_" + "0" * 20), draft("d_" + "1" * 20)]
    led = links.prepend_review_link(card, drafts, site, draft_cards=False)
    assert not addresses(SHORT_FORMS[platform](led))
    assert "Review and publish · Payments are failing" in str(SHORT_FORMS[platform](led))
    for lead in range(0, 160, 20):
        for field in ("body", "summary", "title"):
            other = card.model_copy(update={field: f"{'x' * lead} {URL} and so on" + " and on" * 20})
            assert addresses(SHORT_FORMS[platform](other)) <= {URL}


@pytest.mark.parametrize("form", ["See {} now", "See [it]({}) now", "{}, so", "请看{}，然后重启"])
def test_no_cut_falls_inside_an_address(form):
    text = form.format(URL) + " and so on"
    for most in range(1, len(text)):
        assert len(short := shorten(text, most)) <= most
        assert {each.rstrip(",") for each in addresses(short)} <= {URL}
        assert "7f9c" not in (end := tail(text, most)) or URL in end


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"instance={URL}", "instance=grafana.example.com…"),
        (f"The dashboard ({URL})", "The dashboard…"),
        ("Please write to the.on.call@example.com today", "Please write to…"),
    ],
)
def test_what_stands_for_an_address_that_does_not_fit(text, shown):
    assert shorten(text, 38) == shown


def test_a_reply_that_ends_early_does_not_end_in_half_a_link():
    reply = Reply(text=f"See {URL[:40]}", truncated=True)
    assert replies.redacted(reply, Redactor(())).reply.text == "See"
    assert replies.redacted(Reply(text=f"See {URL}"), Redactor(())).reply.text == f"See {URL}"
