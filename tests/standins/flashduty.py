"""Flashduty's status page API, after the field notes in its own command-line client."""

import time

from aiohttp import web

from tests.standins.statuspage_base import KEY, HostedPage, require

PAGE = 4100000000007
STATES = {
    "incident": ("investigating", "identified", "monitoring", "resolved"),
    "maintenance": ("scheduled", "ongoing", "completed"),
}
COMPONENT_STATES = {
    "incident": ("operational", "degraded", "partial_outage", "full_outage"),
    "maintenance": ("operational", "under_maintenance"),
}
CODES = {400: "InvalidParameter", 401: "Unauthorized", 429: "RequestTooFrequently"}
COMPONENTS = {
    "api": {"component_id": "api", "name": "API", "section_id": "eu"},
    "web": {"component_id": "web", "name": "Website"},
}


class FlashdutyStandin(HostedPage):
    def __init__(self):
        super().__init__()
        self.changes = []
        self.calls = []

    def config(self):
        return {"provider": "flashduty", "api_key": KEY, "api_url": self.url, "page": str(PAGE)}

    def texts(self):
        return [update["description"] for change in self.changes for update in change["updates"]]

    def error(self, status, reason):
        return {"request_id": "r1", "error": {"code": CODES.get(status, "InternalError"), "message": reason}}

    def admit(self, request):
        key = request.query.get("app_key")
        require(key == KEY, 401, f"app_key {key} is not valid")  # the worst that it could say
        self.calls = [at for at in self.calls if at > time.monotonic() - 60] + [time.monotonic()]
        require(len(self.calls) <= 1000, 429, "too frequent")

    def routes(self):
        return [
            web.get("/status-page/list", self._pages),
            web.get("/status-page/change/active/list", self._active),
            web.get("/status-page/change/list", self._list),
            web.get("/status-page/change/info", self._info),
            web.post("/status-page/change/create", self._create),
            web.post("/status-page/change/timeline/create", self._append),
        ]

    async def _pages(self, _):
        page = {"page_id": PAGE, "name": "Acme", "url_name": "acme", "custom_domain": "status.example.com"}
        page |= {
            "components": list(COMPONENTS.values()),
            "sections": [{"section_id": "eu", "name": "Europe"}],
        }
        other = {"page_id": 1, "name": "Staff", "url_name": "staff", "components": [], "sections": []}
        return answer({"items": [other, page]})

    async def _active(self, request):
        return answer({"items": self._having(request, STATES[request.query["type"]][:-1])})

    async def _list(self, request):
        require(request.query.get("status") in STATES[request.query["type"]], 400, "status is required")
        after = int(request.query.get("start_at_seconds", 0))
        found = self._having(request, [request.query["status"]])
        return answer({"items": [each for each in found if each.get("close_at_seconds", after) >= after]})

    def _having(self, request, states):
        require(request.query["page_id"] == str(PAGE), 400, "page not found")
        return [sparse(each) for each in self.changes if each["status"] in states]

    async def _info(self, request):
        return answer(sparse(self._change(int(request.query["page_id"]), int(request.query["change_id"]))))

    def _change(self, page, id):
        found = [each for each in self.changes if (each["page_id"], each["change_id"]) == (page, id)]
        require(found, 400, "change not found")
        return found[0]

    async def _create(self, request):
        given = await request.json()
        require(given["page_id"] == PAGE, 400, "page not found")
        require(0 < len(given["title"]) <= 255 and given["description"], 400, "bad title or description")
        require(
            any(u.get("component_changes") for u in given["updates"]), 400, "component_changes is required"
        )
        if given.get("auto_update_by_schedule"):
            is_near = given["close_at_seconds"] <= time.time() + 30 * 86400
            require(is_near, 400, "close_at_seconds must be within 30 days")
        change = given | {"change_id": 5000 + len(self.changes), "updates": [], "affected_components": []}
        for update in given["updates"]:
            self._apply(change, update)
        change["start_at_seconds"] = change["updates"][0]["at_seconds"]
        self.changes.append(change)
        return answer({"change_id": change["change_id"], "change_name": change["title"]})

    async def _append(self, request):
        given = await request.json()
        return answer({"update_id": self._apply(self._change(given["page_id"], given["change_id"]), given)})

    def _apply(self, change, given):
        kind, at = change["type"], given.get("at_seconds") or int(time.time())
        states = {e["component_id"]: e["status"] for e in change["affected_components"]}
        states |= {e["component_id"]: e["status"] for e in given.get("component_changes", [])}
        require(given["status"] in STATES[kind] and given["description"], 400, "bad status or description")
        require(states.keys() <= COMPONENTS.keys(), 400, "Component not found")
        require(set(states.values()) <= set(COMPONENT_STATES[kind]), 400, "bad component status")
        is_in_order = all(each["at_seconds"] <= at for each in change["updates"])
        require(is_in_order, 400, "at must be greater than or equal to previous timeline update time")
        if given["status"] == STATES[kind][-1]:
            require(set(states.values()) == {"operational"}, 400, "all components must be operational")
            change["close_at_seconds"] = at
        change["status"] = given["status"]
        change["affected_components"] = [COMPONENTS[id] | {"status": state} for id, state in states.items()]
        update = {"update_id": f"u{len(self.texts())}", "at_seconds": at, "status": given["status"]}
        change["updates"].append(update | {"description": given["description"]})
        if change.get("notify_subscribers"):
            self.notified.append(given["description"])
        return update["update_id"]


def sparse(change):
    return {name: value for name, value in change.items() if value}


def answer(data):
    return web.json_response({"request_id": "r1", "data": data})
