"""Atlassian Statuspage, after its OpenAPI description."""

import time
from datetime import UTC, datetime

from aiohttp import web

from tests.standins.statuspage_base import KEY, HostedPage, require

PAGE = "kc3g7b2xq9d1"
REALTIME = ("investigating", "identified", "monitoring", "resolved")
SCHEDULED = ("scheduled", "in_progress", "verifying", "completed")
COMPONENT_STATES = (
    "operational",
    "under_maintenance",
    "degraded_performance",
    "partial_outage",
    "major_outage",
)
LISTINGS = {"unresolved": REALTIME[:3], "upcoming": SCHEDULED[:1], "active_maintenance": SCHEDULED[1:3]}


class StatuspageStandin(HostedPage):
    rate_status = 420

    def __init__(self):
        super().__init__()
        self.components = {}
        self.incidents = []  # the newest first
        self.calls = []
        self.add_component("eu", "Europe", group=True)
        self.add_component("api", "API", group_id="eu")
        self.add_component("web", "Website")

    def add_component(self, id, name, group=False, group_id=None):
        self.components[id] = {"id": id, "name": name, "status": "operational"}
        self.components[id] |= {"group": group, "group_id": group_id}

    def config(self):
        return {"provider": "statuspage", "api_key": KEY, "api_url": f"{self.url}/v1", "page": PAGE}

    def texts(self):
        return [u["body"] for each in self.incidents for u in each["incident_updates"]][::-1]

    def error(self, status, reason):
        return {"error": [reason] if status == 422 else reason}

    def admit(self, request):
        require(request.headers.get("Authorization") == f"OAuth {KEY}", 401, "Could not authenticate")
        self.calls = [at for at in self.calls if at > time.monotonic() - 60] + [time.monotonic()]
        require(len(self.calls) <= 60, 420, "Too many requests")
        require(request.match_info.get("page") == PAGE, 404, "The requested resource could not be found.")

    def routes(self):
        root = "/v1/pages/{page}"
        return [
            web.get(root, self._page),
            web.get(root + "/components", self._components),
            web.get(root + "/incidents", self._incidents),
            web.get(root + "/incidents/{id}", self._incidents),
            web.post(root + "/incidents", self._create),
            web.patch(root + "/incidents/{id}", self._update),
        ]

    async def _page(self, _):
        return web.json_response({"id": PAGE, "name": "Acme", "subdomain": "acme"})

    async def _components(self, request):
        return paged(request, list(self.components.values()), "per_page")

    async def _incidents(self, request):
        if (id := request.match_info.get("id")) is None:
            return paged(request, self.incidents, "limit")
        if id in LISTINGS:
            return paged(request, [e for e in self.incidents if e["status"] in LISTINGS[id]], "per_page")
        return web.json_response(self._incident(id))

    def _incident(self, id):
        found = [each for each in self.incidents if each["id"] == id]
        require(found, 404, "The requested resource could not be found.")
        return found[0]

    async def _create(self, request):
        given = (await request.json())["incident"]
        require(0 < len(given.get("name", "")) <= 255, 422, "Name is too long or blank")
        if given["status"] in SCHEDULED:
            start, end = (datetime.fromisoformat(given[f"scheduled_{each}"]) for each in ("for", "until"))
            require(start < end, 422, "Scheduled until must be after scheduled for")
        id = f"inc{len(self.incidents):09}"
        incident = {"id": id, "name": given["name"], "status": given["status"], "created_at": now()}
        incident |= {"shortlink": f"https://stspg.io/{id}", "components": [], "incident_updates": []}
        self._apply(incident, given)
        self.incidents.insert(0, incident)
        return web.json_response(incident, status=201)

    async def _update(self, request):
        self._apply(incident := self._incident(request.match_info["id"]), (await request.json())["incident"])
        return web.json_response(incident)

    def _apply(self, incident, given):
        states, ids = given.get("components", {}), given.get("component_ids", [])
        allowed = SCHEDULED if incident["status"] in SCHEDULED else REALTIME
        require(given["status"] in allowed, 422, "Status is not included in the list")
        require(len(given["body"]) <= 25_000, 422, "Body is too long")
        require({*ids, *states} <= self.components.keys(), 422, "Component not found")
        require(set(states.values()) <= set(COMPONENT_STATES), 400, "components does not have a valid value")
        changes = []
        for id in ids:
            old = self.components[id]["status"]
            self.components[id]["status"] = new = states.get(id, old)
            changes.append({"code": id, "old_status": old, "new_status": new})
        if ids:
            incident["components"] = [self.components[id] for id in ids]
        incident["status"] = given["status"]
        incident |= {name: value for name, value in given.items() if name.startswith(("scheduled_", "auto_"))}
        update = {"status": given["status"], "body": given["body"], "created_at": now()}
        incident["incident_updates"].insert(0, update | {"affected_components": changes or None})
        if given.get("deliver_notifications", True):
            self.notified.append(given["body"])


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def paged(request, rows, size_name):
    size, page = min(int(request.query.get(size_name, 100)), 100), int(request.query.get("page", 1))
    return web.json_response(rows[(page - 1) * size : page * size])
