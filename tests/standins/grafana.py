"""Grafana's alerting API, from its source in pkg/services/ngalert/api.

Grafana embeds Alertmanager, so this stands in front of a real one. It adds the path, the service account's
token, its own answers to a write, and the state of each rule's instances.
"""

import aiohttp
from aiohttp import web

TOKEN = "glsa_standin0123456789abcdef"


class Grafana:
    def __init__(self, alertmanager_url):
        self._behind = alertmanager_url
        self.instances = []  # labels and state, such as "Normal" or "Normal (MissingSeries)"
        self.may_write, self.loses_answers, self.posts = True, False, 0
        self.app = web.Application(middlewares=[self._signed_in])
        self.app.router.add_route("*", "/api/alertmanager/grafana/api/v2/{path:.*}", self._alertmanager)
        self.app.router.add_get("/api/prometheus/grafana/api/v1/alerts", self._states)

    @web.middleware
    async def _signed_in(self, request, handler):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"message": "Unauthorized"}, status=401)
        if request.method != "GET" and not self.may_write:
            return web.json_response({"message": "Access denied"}, status=403)
        return await handler(request)

    async def _alertmanager(self, request):
        url = f"{self._behind}/api/v2/{request.match_info['path']}"
        body = await request.json() if request.can_read_body else None
        async with aiohttp.request(request.method, url, json=body) as response:
            answer = {"message": "silence deleted"} if request.method == "DELETE" else await response.json()
        if request.method != "POST" or not response.ok:
            return web.json_response(answer, status=response.status)
        self.posts += 1
        if self.loses_answers:
            request.transport.abort()
        return web.json_response(answer, status=202)

    async def _states(self, request):
        internal = request.query.get("includeInternalLabels") == "true"
        alerts = [
            {
                "labels": {k: v for k, v in labels.items() if internal or not k.startswith("__")},
                "state": state,
            }
            for labels, state in self.instances
        ]
        return web.json_response({"status": "success", "data": {"alerts": alerts}})
