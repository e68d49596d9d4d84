"""What all of Compute Engine's resources have in common: lists, operations and references to each other."""

import copy
import datetime
import ipaddress
import json
import re
import secrets
import threading

from harness.gcp_cloud import catalog
from harness.gcp_cloud.catalog import LINK, PROJECT, entry, path_of
from harness.gcp_cloud.discovery import Refusal, ensure
from harness.gcp_cloud.iam import new_fingerprint

# Google may send fewer than a request allows.
PAGE = 2
OPERATION_SECONDS = 0.3
PLAIN = {"networks", "subnetworks", "firewalls", "routers", "instanceTemplates"}
PERMISSIONS = {"insert": "create", "wait": "get", "patch": "update"}


def now():
    return datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=-7))).isoformat(timespec="milliseconds")


def merged(old, patch):
    """RFC 7396, except that labels are replaced as a whole, and that a list keeps no null."""
    if isinstance(patch, list):
        return [merged({}, it) for it in patch if it is not None]
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    changes = {key: it if key == "labels" else merged(old.get(key), it) for key, it in patch.items()}
    return {key: it for key, it in (copy.deepcopy(old) | changes).items() if it is not None}


def matches(resource, text):
    """The stand-in knows only alternatives of equalities."""

    def holds(term):
        found = re.fullmatch(r'\(?([\w.]+) = "([^"]*)"\)?', term.strip())
        ensure(found, f"Invalid list filter expression: {text}")
        value = resource
        for key in found[1].split("."):
            value = value.get(key, {})
        return value == found[2]

    return not text.strip() or any(holds(it) for it in text.split(" OR "))


class Store:
    """A write is a generator: what follows its `yield` happens during the operation, and fails only that."""

    def __init__(self, iam, lock, changed):
        self.iam, self.lock, self.changed = iam, lock, changed
        self.resources = catalog.stock()
        self.operations, self._by_request_id, self._busy = {}, {}, set()
        self._timers = []

    def close(self):
        for timer in self._timers:
            timer.cancel()

    def later(self, seconds, action):
        def act():
            with self.lock:
                action()
                self.changed()
                self.lock.notify_all()

        self._timers.append(timer := threading.Timer(seconds, act))
        timer.daemon = True
        timer.start()

    def all(self, collection):
        return {path: it for path, it in self.resources.items() if path.split("/")[-2] == collection}

    def find(self, link):
        if not (found := self.resources.get(path_of(link)) or catalog.unlisted(path_of(link))):
            raise Refusal(404, "notFound", f"The resource '{path_of(link)}' was not found")
        return found

    def need(self, request, permission, link):
        # The public images are everybody's.
        if path_of(link).startswith(PROJECT):
            self.iam.require(request.account, f"compute.{permission}", path_of(link))

    def handle(self, request):
        verb = request.verb
        self.need(request, f"{request.collection}.{PERMISSIONS.get(verb, verb)}", request.target)
        if request.collection.endswith("Operations"):
            operation = self.operations[request.target]
            self.lock.wait_for(lambda: verb == "get" or operation["status"] == "DONE", 120)
            return operation
        if verb.endswith("IamPolicy"):
            return self.find(request.target) and self.iam.handle(request)
        if verb == "get":
            folder, name = request.target.rsplit("/", 1)
            by_id = (it for path, it in self.resources.items() if it.get("id") == name and path.startswith(folder))
            return next(by_id, None) or self.find(request.target)
        return self._list(request) if verb == "list" else self._start(request)

    def _list(self, request):
        asked = request.parameters
        ensure(int(asked.get("maxResults", 0)) <= 500, "maxResults is at most 500")
        paths = sorted(it for it in self.resources if it.rsplit("/", 1)[0] == request.path)
        paths = [it for it in paths if it > asked.get("pageToken", "")]
        # The filter comes second, so a page may be empty and yet not the last.
        items = [self.resources[it] for it in paths[:PAGE] if matches(self.resources[it], asked.get("filter", ""))]
        return ({"items": items} if items else {}) | ({"nextPageToken": paths[PAGE - 1]} if paths[PAGE:] else {})

    def _start(self, request):
        target, key = request.target, (request.account, request.parameters.get("requestId"))
        if key[1] and key in self._by_request_id:
            return self._by_request_id[key]
        if request.verb != "insert":
            self.find(target)
        elif target in self.resources:
            raise Refusal(409, "alreadyExists", f"The resource '{target}' already exists")
        if target in self._busy:
            raise Refusal(400, "resourceNotReady", f"The resource '{target}' is not ready")
        is_general = request.collection in PLAIN or request.verb in ("delete", "setLabels")
        write = getattr(self, f"{request.collection}_{request.verb}", None)
        write = write or (is_general and getattr(self, request.verb, None))
        ensure(write, f"The stand-in lacks {request.method}")
        steps = write(request)
        next(steps)
        path = f"{target.rsplit('/', 2)[0]}/operations/operation-{secrets.token_hex(8)}"
        operation = entry(path, kind="compute#operation", status="RUNNING", targetLink=LINK + target, **_place(path))
        operation["targetId"] = self.find(target)["id"]
        self.operations[path] = self._by_request_id[key] = operation
        self._busy.add(target)
        # The provider would sleep for ten seconds before it looked again.
        if request.is_opentofus:
            self._finish(operation, steps)
        else:
            self.later(OPERATION_SECONDS, lambda: self._finish(operation, steps))
        self.changed()
        return operation

    def _finish(self, operation, steps):
        try:
            next(steps, None)
        except Refusal as refusal:
            error = {"errors": [{"code": refusal.reason, "message": str(refusal)}]}
            operation |= {"error": error, "httpErrorStatusCode": refusal.status}
        operation["status"] = "DONE"
        self._busy.discard(path_of(operation["targetLink"]))

    def add(self, path, fields):
        _check_labels(fields.get("labels"))
        own = {"id": str(secrets.randbits(62)), "creationTimestamp": now(), "labelFingerprint": new_fingerprint()}
        links = {key: self.find(fields[key])["selfLink"] for key in ("network", "subnetwork") if fields.get(key)}
        self.resources[path] = merged({}, fields) | links | entry(path, **own, **_place(path))
        return self.resources[path]

    def insert(self, request):
        if request.collection == "instanceTemplates":
            properties = request.body["properties"]
            names = [properties["machineType"], *(it["initializeParams"]["diskType"] for it in properties["disks"])]
            ensure("/" not in "".join(names), "A template has the names of types, and not their links")
        self.add(request.target, request.body)
        yield

    def patch(self, request):
        self.resources[request.target] = merged(self.find(request.target), request.body)
        yield

    def setLabels(self, request):
        resource = self.find(request.target)
        check_fingerprint(request.body.get("labelFingerprint"), resource["labelFingerprint"])
        _check_labels(request.body.get("labels"))
        resource |= {"labels": request.body.get("labels") or {}, "labelFingerprint": new_fingerprint()}
        yield

    def delete(self, request):
        resource = self.find(request.target)
        marks = [json.dumps(it) for it in (resource["selfLink"], resource.get("address")) if it]
        # A disk outlasts its image, and a template holds nothing.
        if request.collection != "images":
            for path, other in self.resources.items():
                is_holder = other is not resource and not re.search("/(images|instanceTemplates)/", path)
                if is_holder and any(it in json.dumps(other) for it in marks):
                    message = f"The resource '{request.target}' is already being used by '{path}'"
                    raise Refusal(400, "resourceInUseByAnotherResource", message)
        yield
        del self.resources[request.target]
        self.iam.policies.pop(request.target, None)

    def addresses_insert(self, request):
        is_internal = request.body.get("addressType") == "INTERNAL"
        block = self.find(request.body["subnetwork"])["ipCidrRange"] if is_internal else "203.0.113.0/24"
        taken = {it["address"] for it in self.all("addresses").values()}
        # Google keeps the first two addresses of a subnet, and the last two.
        free = [text for it in list(ipaddress.ip_network(block))[2:-2] if (text := str(it)) not in taken]
        address = request.body.get("address") or free[0]
        ensure(address in free, f"{address} is taken, or is not of {block}")
        self.add(request.target, {"addressType": "EXTERNAL"} | request.body | {"address": address})
        yield


def check_fingerprint(given, has):
    if given != has:
        raise Refusal(412, "conditionNotMet", "Supplied fingerprint does not match current fingerprint")


def _check_labels(labels):
    for key, value in (labels or {}).items():
        ensure(re.fullmatch("[a-z][-_a-z0-9]{0,62}=[-_a-z0-9]{0,63}", f"{key}={value}"), f"Invalid label {key}={value}")


def _place(path):
    found = re.match(r"projects/[^/]+/(zone|region)s/[^/]+", path)
    return {found[1]: LINK + found[0]} if found else {}
