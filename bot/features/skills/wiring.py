"""Builds the skills feature, gives its skills to the `skill` tool, and serves its page and routes."""

from aiohttp import web

from adapters.environments.skills.document import parse
from adapters.environments.skills.toolset import Skills
from bot.features.skills.api import SkillRoutes
from bot.parts import Parts
from bot.settings import Settings
from bot.web.pages import page, render
from bot.web.routes import Site
from core.features.skills import feature
from core.features.skills.installed import InstalledSkills


def build(parts: Parts, settings: Settings) -> feature.SkillsFeature:
    tool = next(each for each in parts.toolsets if isinstance(each, Skills))
    installed = InstalledSkills(
        parts.config, parts.store, parts.background, parts.redactor, parse, tool.is_in_folder
    )
    tool.store = installed
    return feature.build(installed)


def add_routes(site: Site, parts: Parts, built: feature.SkillsFeature, settings: Settings) -> None:
    async def index(request: web.Request) -> web.Response:
        return render(request, "skill_list.html", await site.auth.visitor(request))

    site.app.router.add_get("/skills", page(index))
    site.app.add_routes(site.api.routes(SkillRoutes(built.installed)))
