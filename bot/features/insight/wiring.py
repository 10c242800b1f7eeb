"""Builds the insight feature, and serves its page to anyone signed in."""

from functools import partial

from aiohttp import web

from bot.parts import Parts
from bot.web.auth import Auth
from bot.web.language import language_of
from bot.web.pages import page, render
from bot.web.routes import Site
from core.features.insight import feature
from core.store.database import Transaction

MOST_ON_PAGE = 10


def build(parts: Parts, settings: object) -> feature.InsightFeature:
    return feature.build(config=parts.config, store=parts.store, service_label=parts.diagnoser.settings.label)


def add_routes(site: Site, parts: Parts, built: feature.InsightFeature, settings: object) -> None:
    site.app.add_routes([web.get(feature.PATH, page(partial(_show, built.insight, site.auth)))])


async def _show(insight: feature.Insight, auth: Auth, request: web.Request) -> web.Response:
    caller, language = await auth.visitor(request), language_of(request)

    def read(tx: Transaction) -> dict[str, object]:
        report = insight.report(tx, language, MOST_ON_PAGE)
        return {
            "title": report.title,
            "lead": report.lead,
            "sections": report.sections(),
            "days": report.by_day(),
        }

    return render(request, "insight.html", caller, status=200, **await insight.store.read(read))
