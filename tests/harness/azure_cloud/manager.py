"""Resource Manager: it checks a request, throttles, pages, and runs asynchronous operations."""

import itertools
import json
import re
import threading
import time
import uuid
from urllib.parse import urlencode

from harness.azure_cloud import catalog, description
from harness.azure_cloud.access import ROLES
from harness.azure_cloud.servers import SERVERS
from harness.azure_cloud.store import GROUP, REGION, SUBSCRIPTION, Refusal, check_tags, kind_of, merged
from harness.azure_cloud.tokens import ADMIN

OPERATIONS = f"{SUBSCRIPTION}/providers/Microsoft.Compute/locations/{REGION}/operations"
TAGS = "/providers/Microsoft.Resources/tags/default"
PAGE = 2
THROTTLES_ONE_IN = 11
OPERATION_SECONDS = 1.5
VERBS = {"GET": "read", "PUT": "write", "PATCH": "write", "DELETE": "delete"}


class What(str):
    is_write = False


class Manager:
    """The provider is spared the throttling, the small pages and the waits, since it is not what is tested."""

    def __init__(self, cloud):
        self._cloud, self._store, self._servers = cloud, cloud.store, cloud.virtual_machines
        self._operations, self._not_before, self._count = {}, {}, itertools.count(1)

    def answer(self, request):
        try:
            return self._answer(request)
        except Refusal as refusal:
            return refusal.status, {"error": refusal.error}, refusal.headers

    def _answer(self, request):
        cloud, is_muster = self._cloud, _is_musters(request)
        principal, audience = cloud.tokens.issued.get(request.headers.get("authorization", "")[7:], (None, None))
        if audience != request.base:
            raise Refusal(401, "InvalidAuthenticationToken", "The access token is invalid, or for another audience.")
        body = json.loads(request.body) if request.body else None
        what = self._check(request, body, is_muster)
        if is_muster:
            self._throttle(request, principal)
        intercept = cloud.intercept if principal != ADMIN else None
        if intercept:
            intercept("before", what)
        try:
            with cloud.lock:
                self._authorise(request, principal, body)
                reply = self._read(request, principal) if request.method == "GET" else self._write(request, body)
                cloud.sync()
                if is_muster and what in cloud.loses:
                    cloud.loses.remove(what)
                    raise Refusal(504, "GatewayTimeout", "The gateway did not receive a response in time.")
                return reply
        finally:
            if intercept:
                intercept("after", what)

    def _check(self, request, body, is_muster):
        if request.method == "POST" and "content-length" not in request.headers:
            raise self._violation(request, Refusal(411, "LengthRequired", "The request must have a content length."))
        # Its link is opaque, and in no description.
        if request.path in self._operations:
            return What("get_operation")
        query = {name: it for name, it in request.query.items() if name != "$skiptoken"}
        try:
            what = What(description.check(request.method, request.path, query, request.headers, body, is_muster))
        except description.Mismatch as mismatch:
            raise self._violation(request, Refusal(400, "InvalidRequestContent", str(mismatch))) from None
        what.is_write = request.method != "GET"
        return what

    def _violation(self, request, refusal):
        self._cloud.violations.append(f"{request.method} {request.path}: {refusal}")
        return refusal

    def _throttle(self, request, principal):
        key, now = (principal, request.method, request.path), time.monotonic()
        with self._cloud.lock:
            if now < self._not_before.get(key, 0):
                self._cloud.seen["impatient"] += 1
            elif next(self._count) % THROTTLES_ONE_IN:
                return
            self._cloud.seen["throttled"] += 1
            self._not_before[key] = now + 1
        raise Refusal(429, "OperationNotAllowed", "Too many requests have been received.", {"Retry-After": "1"})

    def _authorise(self, request, principal, body):
        # The subscription's list of servers shows each caller what it may read.
        if principal == ADMIN or request.path == f"{SUBSCRIPTION}/providers/{SERVERS}":
            return
        scope = request.path.removesuffix(TAGS)
        action = f"{kind_of(request.path)}/{VERBS.get(request.method, 'action')}"
        if scope.startswith(OPERATIONS):
            # It takes the right on the resource group of the operation's resource.
            scope = self._operations[scope][0]
        refusal = self._cloud.access.refusal(principal, action, scope, body)
        if refusal and self._cloud.access.refusal(principal, action, scope, body, ever=True):
            raise self._violation(request, refusal)
        if refusal:
            self._cloud.seen["outside the time of a role"] += 1
            raise refusal

    def _read(self, request, principal):
        path, store = _canonical(request.path), self._store
        if path in self._operations:
            return 200, dict(self._operations[path][1]), {"Retry-After": str(int(_is_musters(request)))}
        if re.search(catalog.IMAGE_PATH, path, re.I):
            return 200, catalog.marketplace(path), {}
        if path.endswith("/instanceView"):
            return 200, self._servers.view(store.get(path.removesuffix("/instanceView"))), {}
        if path.count("/") % 2 == 0:
            return 200, store.show(path, request.query), {}
        items, start = self._list(path, request.query, principal), int(request.query.get("$skiptoken", 0))
        end = start + PAGE if _is_musters(request) else len(items)
        page = {"value": items[start:end]}
        if end < len(items):
            self._cloud.seen["paged"] += 1
            page["nextLink"] = f"{request.base}{path}?{urlencode(request.query | {'$skiptoken': end})}"
        return 200, page, {}

    def _list(self, path, query, principal):
        store, scope = self._store, re.sub("/providers/.*|/resources$", "", path)
        if path.endswith("/skus"):
            return catalog.sizes()
        if path.endswith("/usages"):
            return catalog.usages(self._servers.limits, self._servers.used)
        if path.endswith(ROLES):
            return [
                it for it in store.all(ROLES) if query["$filter"] == f"roleName eq '{it['properties']['roleName']}'"
            ]
        if scope != SUBSCRIPTION:
            store.get(scope)
        if path.endswith("/resources"):
            kind = re.fullmatch("(?:resourceType eq '(.*)')?", query.get("$filter", ""))[1]
            found = [it for it in store.all(kind, scope) if "location" in it and it["type"] != GROUP]
            return [{name: it.get(name) for name in ("id", "name", "type", "location", "tags")} for it in found]
        if "$expand" in query and "$filter" not in query:
            raise Refusal(400, "BadRequest", "Expand Instance View is only supported with a scale set's filter.")
        found = store.all(kind_of(path), scope)
        if principal != ADMIN:
            found = [it for it in found if self._cloud.access.allows(principal, f"{it['type']}/read", it["id"])]
        return [self._status(it) if query.get("statusOnly") == "true" else store.show(it["id"]) for it in found]

    def _status(self, server):
        """The resource group's name is in capitals there, and a power state is missing now and then."""
        view, parts = self._servers.view(server), server["id"].split("/")
        parts[4] = parts[4].upper()
        self._cloud.seen["status"] += 1
        if self._cloud.seen["status"] % 7 == 0:
            del view["statuses"][1:]
        return {"id": "/".join(parts), "name": server["name"], "properties": {"instanceView": view}}

    def _write(self, request, body):
        path, store = _canonical(request.path), self._store
        if path.endswith(TAGS):
            resource = store.get(path.removesuffix(TAGS))
            tags = (resource.get("tags", {}) if body["operation"] == "Merge" else {}) | body["properties"]["tags"]
            check_tags(tags)
            resource["tags"] = tags
            return 200, {"id": path, "properties": {"tags": tags}}, {}
        if request.method == "POST":
            end = self._servers.act(*path.rsplit("/", 1))
            return (202, None, self._begin(request, end)) if end else (200, None, {})
        old = store.find(path)
        if request.method == "DELETE":
            return self._delete(request, old) if old else (204, None, {})
        if old and request.headers.get("if-none-match") == "*":
            raise Refusal(412, "PreconditionFailed", "The resource already exists.")
        resource = store.put(path, merged(store.get(path), body) if request.method == "PATCH" else body)
        is_slow = resource["type"].startswith(("Microsoft.Compute", "Microsoft.Network"))
        shown = store.show(path)
        headers = self._begin(request, lambda: store.rules(path).finish(resource)) if is_slow else {}
        is_new = not old and resource["type"] != "Microsoft.Compute/disks"
        return 201 if is_new or resource["type"] == ROLES else 200, shown, headers

    def _delete(self, request, resource):
        store, id = self._store, resource["id"]
        store.rules(id).release(resource)
        if not resource["type"].startswith(("Microsoft.Compute", "Microsoft.Network")):
            shown = resource if resource["type"].startswith("Microsoft.Authorization") else None
            store.remove(id)
            return 200, shown, {}
        resource["properties"]["provisioningState"] = "Deleting"
        return 202, None, self._begin(request, lambda: store.find(id) is resource and store.remove(id))

    def _begin(self, request, work):
        """Returns the headers that lead to the operation."""
        path, status = f"{OPERATIONS}/{uuid.uuid4()}", {"status": "InProgress"}
        self._operations[path] = ("/".join(request.path.split("/")[:5]), status)

        def end():
            with self._cloud.lock:
                try:
                    work()
                    status["status"] = "Succeeded"
                except Refusal as refusal:
                    status.update(status="Failed", error=refusal.error)
                self._cloud.sync()

        if _is_musters(request):
            later(OPERATION_SECONDS, end)
        else:
            end()
        link = f"{request.base}{path}?api-version={request.query['api-version']}"
        return {"Azure-AsyncOperation": link, "Retry-After": str(int(_is_musters(request)))}


def later(seconds, work):
    timer = threading.Timer(seconds, work)
    timer.daemon = True
    timer.start()


def _is_musters(request):
    return "terraform" not in request.headers.get("user-agent", "").lower()


def _canonical(path):
    """A role belongs to the subscription, whichever scope it is asked for at."""
    path = re.sub("/resourcegroups/", "/resourceGroups/", path, flags=re.I)
    return re.sub(f".*(?=/providers/{ROLES})", SUBSCRIPTION, path, count=1)
