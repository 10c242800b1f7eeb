"""Reads a cluster's API as plain JSON. It knows no path to Secrets, and changes nothing."""

import asyncio
import json
import re
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from core.contracts.evidence import SourceFailed
from core.runtime.network import Json

if TYPE_CHECKING:
    from adapters.environments.evidence.apiserver.connection import Connection

MOST_OBJECTS = 5000  # of one kind, unless the caller asks for another limit
PAGE_ITEMS = 500
_AT_ONCE = 8
_JSON = "application/json"
_TABLE = f"{_JSON};as=Table;v=v1;g=meta.k8s.io,{_JSON}"
_METADATA = f"{_JSON};as=PartialObjectMetadataList;v=v1;g=meta.k8s.io,{_JSON}"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,252}")  # so that no name can leave its place in a path
_CAUSES = {401: "credentials refused", 403: "no access", 404: "not found", 429: "too busy"}


class Resource(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool = True


KINDS = {
    "Pod": Resource("v1", "pods"),
    "Service": Resource("v1", "services"),
    "Endpoints": Resource("v1", "endpoints"),
    "Event": Resource("v1", "events"),
    "ConfigMap": Resource("v1", "configmaps"),
    "ServiceAccount": Resource("v1", "serviceaccounts"),
    "ResourceQuota": Resource("v1", "resourcequotas"),
    "LimitRange": Resource("v1", "limitranges"),
    "PersistentVolumeClaim": Resource("v1", "persistentvolumeclaims"),
    "PersistentVolume": Resource("v1", "persistentvolumes", namespaced=False),
    "Node": Resource("v1", "nodes", namespaced=False),
    "Namespace": Resource("v1", "namespaces", namespaced=False),
    "Deployment": Resource("apps/v1", "deployments"),
    "ReplicaSet": Resource("apps/v1", "replicasets"),
    "StatefulSet": Resource("apps/v1", "statefulsets"),
    "DaemonSet": Resource("apps/v1", "daemonsets"),
    "ControllerRevision": Resource("apps/v1", "controllerrevisions"),
    "Job": Resource("batch/v1", "jobs"),
    "CronJob": Resource("batch/v1", "cronjobs"),
    "HorizontalPodAutoscaler": Resource("autoscaling/v2", "horizontalpodautoscalers"),
    "PodDisruptionBudget": Resource("policy/v1", "poddisruptionbudgets"),
    "EndpointSlice": Resource("discovery.k8s.io/v1", "endpointslices"),
    "Ingress": Resource("networking.k8s.io/v1", "ingresses"),
    "NetworkPolicy": Resource("networking.k8s.io/v1", "networkpolicies"),
    "StorageClass": Resource("storage.k8s.io/v1", "storageclasses", namespaced=False),
}


class Refused(SourceFailed):
    """The API server answered with an error. `detail` is its own sentence."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(_CAUSES.get(status, f"HTTP {status}"))
        self.status, self.detail = status, detail


class Listed(list[Json]):
    cut = False  # there are more than these
    columns: Sequence[Json] = ()  # of a table


class Cluster:
    """Cheap to make, and needs no closing. Every failure is a `SourceFailed`."""

    def __init__(self, context: str, pass_env: Sequence[str] = ()) -> None:
        self.context, self._pass_env = context, pass_env
        self._connecting: asyncio.Task[Connection] | None = None
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def default_namespace(self) -> str:
        return (await self._connection()).namespace

    async def list(
        self,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        limit: int = MOST_OBJECTS,
        metadata_only: bool = False,
    ) -> Listed:
        """With no namespace, those of all namespaces. `labels` and `fields` are selectors."""
        return await self._pages(
            kind, namespace, labels, fields, limit, _METADATA if metadata_only else _JSON
        )

    async def table(
        self, kind: str, namespace: str = "", *, labels: str = "", fields: str = "", limit: int = MOST_OBJECTS
    ) -> Listed:
        """Rows of `cells` and `object`, in kubectl's columns. A server with no tables gives objects."""
        return await self._pages(kind, namespace, labels, fields, limit, _TABLE)

    async def get(self, kind: str, name: str, namespace: str = "") -> Json:
        body = await self._read(await self._object_path(kind, name, namespace), {})
        return _tidied(await asyncio.to_thread(_parse, body), kind)

    async def log(
        self,
        pod: str,
        namespace: str = "",
        container: str = "",
        *,
        previous: bool = False,
        since: float | None = None,
        tail: int = 200,
        timestamps: bool = False,
        limit_bytes: int | None = None,
    ) -> str:
        """The last `tail` lines. With `timestamps`, each begins with an RFC 3339 time and a space.

        `limit_bytes` drops the newest of those lines, and may end in the middle of one.
        """
        query = {
            "container": container,
            "tailLines": str(tail),
            "sinceTime": f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}" if since else "",
            "limitBytes": str(limit_bytes or ""),
            "previous": "true" if previous else "",
            "timestamps": "true" if timestamps else "",
        }
        path = await self._object_path("Pod", pod, namespace)
        return (await self._read(f"{path}/log", query, "*/*")).decode(errors="replace")

    async def may_list_secrets(self) -> bool:
        """Asks the server about the permission, which stores nothing and reads no Secret."""
        connection = await self._connection()
        about = {"verb": "list", "resource": "secrets", "namespace": connection.namespace}
        status, body = await connection.review_access(about)
        return status < 300 and _parse(body).get("status", {}).get("allowed") is True

    async def _pages(
        self, kind: str, namespace: str, labels: str, fields: str, limit: int, form: str
    ) -> Listed:
        path, listed, token = _path(kind, namespace), Listed(), ""
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": str(min(PAGE_ITEMS, limit))}
        while True:
            body = await self._read(path, query | {"continue": token}, form)
            page, items = await asyncio.to_thread(_page, body, kind)
            listed += items
            listed.columns = listed.columns or page.get("columnDefinitions") or ()
            token = (page.get("metadata") or {}).get("continue") or ""
            if not token or len(listed) >= limit:
                listed.cut = bool(token) or len(listed) > limit
                del listed[limit:]
                return listed

    async def _object_path(self, kind: str, name: str, namespace: str) -> str:
        return f"{_path(kind, namespace or await self.default_namespace())}/{_checked(name)}"

    async def _read(self, path: str, query: Mapping[str, str], form: str = _JSON) -> bytes:
        query = {name: value for name, value in query.items() if value}
        async with self._slots:
            connection = await self._connection()
            status, body = await connection.get(path, query, form)
            if status == 401:  # the token may have been replaced
                connection.good_until = 0
                status, body = await (await self._connection()).get(path, query, form)
        if status != 200:
            raise Refused(status, _reason(body))
        return body

    async def _connection(self) -> "Connection":
        """Calls at one time share one attempt, so a credential plugin runs once."""
        task = self._connecting
        if task is None or (task.done() and not _is_usable(task)):
            task = self._connecting = asyncio.create_task(asyncio.to_thread(self._connect))
            task.add_done_callback(_is_usable)  # takes the error, in case every caller has given up
        return await asyncio.shield(task)

    def _connect(self) -> "Connection":
        from adapters.environments.evidence.apiserver.kubeconfig import connect  # slow to import

        return connect(self.context, self._pass_env)


def _is_usable(task: "asyncio.Task[Connection]") -> bool:
    return not task.cancelled() and not task.exception() and time.time() < task.result().good_until


def _path(kind: str, namespace: str) -> str:
    if kind not in KINDS:
        raise SourceFailed(f"{kind} objects are never read")
    version, plural, namespaced = KINDS[kind]
    scope = f"/namespaces/{_checked(namespace)}" if namespaced and namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}"


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise SourceFailed("not a valid Kubernetes name")
    return name


def _parse(body: bytes) -> Json:
    try:
        # The hook releases the GIL between objects, so that the event loop keeps running.
        parsed = json.loads(body, object_hook=lambda each: each)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict) or "kind" not in parsed:
        raise SourceFailed("the answer is not from a Kubernetes API")
    return parsed


def _page(body: bytes, kind: str) -> tuple[Json, list[Json]]:
    page = _parse(body)
    if page["kind"] != "Table":
        return page, [_tidied(item, kind) for item in page.get("items") or ()]
    rows = page.get("rows") or ()
    return page, [{"cells": row["cells"], "object": _tidied(row.get("object") or {}, kind)} for row in rows]


def _tidied(item: Json, kind: str) -> Json:
    """A list's items come with no kind. What is dropped is bulky, and repeats the object."""
    item["kind"] = kind
    metadata = item.setdefault("metadata", {})
    for edit in metadata.get("managedFields") or ():
        edit.pop("fieldsV1", None)
    (metadata.get("annotations") or {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return item


def _reason(body: bytes) -> str:
    try:
        return str(_parse(body).get("message", ""))
    except SourceFailed:
        return ""
