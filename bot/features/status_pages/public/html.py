"""Fills the public page's templates."""

import time
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

from markupsafe import Markup

from adapters.statuspages.events import Event, Post
from bot.web.pages import templates_in
from core.contracts.status_pages import Announcement, PageState, StatusPage
from core.text.formats import utc_offset
from core.text.markdown import to_html
from core.text.strings import Catalog, Language, strings

STYLESHEET = "/status/public.css"
"""A dot keeps it apart from every page's name. Its rules reach only what is inside `.public`."""

wording = Catalog(Path(__file__).with_name("wording"))


def render(template: str, language: Language, zone: tzinfo, **values: object) -> Markup:
    found = templates_in(Path(__file__).with_name("templates")).get_template(template)
    html = found.render(
        language=language,
        stylesheet=STYLESHEET,
        say=lambda key, **facts: wording.plain(language, f"public.{key}", **facts),
        state_name=partial(state_name, language),
        when=partial(_when, language, zone),
        markdown=lambda source: Markup(to_html(source, link_addresses=True)),
        **values,
    )
    return Markup(html)


def preview(post: Announcement, page: StatusPage, state: PageState, language: Language) -> Markup:
    """Give it what `Review.prepared` returns, and link `STYLESHEET`. It parses Markdown: use a thread.

    It is the built-in page's own template. A hosted page shows the same words in its own look.
    """
    dated = post if post.start_at else state.event(post.event_id) or post
    event = Event(
        id=0,
        posts=(Post(at=time.time(), **post.model_dump(include={"status", "message", "components"})),),
        type=post.type,
        title=post.title,
        start_at=dated.start_at,
        end_at=dated.end_at,
    )
    names = {each.id: each.name for each in state.components}
    return render("preview.html", language, page.zone, event=event, names=names)


def state_name(language: Language, state: str) -> str:
    return strings.plain(language, f"status.state_{state}")


def _when(language: Language, zone: tzinfo, at: float) -> Markup:
    moment = datetime.fromtimestamp(int(at), zone)
    text = wording.plain(language, "public.time", at=moment, zone=utc_offset(at, zone))
    return Markup('<time datetime="{}">{}</time>').format(moment.isoformat(), text)
