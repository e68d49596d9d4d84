"""Entra ID, and the metadata service of each server."""

import base64
import json
import secrets
from urllib.parse import parse_qsl

from harness.azure_cloud.access import TENANT
from harness.azure_cloud.servers import SERVERS
from harness.azure_cloud.store import SUBSCRIPTION

ADMIN = "22222222-2222-2222-2222-222222222222"
SECRET = "the admin's secret"
ASSERTION = "a federated token"
JWT_BEARER = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"


class Tokens:
    def __init__(self, store, servers, lock):
        self._store, self._servers, self._lock = store, servers, lock
        # A token's principal and audience.
        self.issued = {}

    def issue(self, principal, audience):
        claims = {"oid": principal, "appid": principal, "tid": TENANT, "aud": audience, "uti": secrets.token_hex(8)}
        parts = [base64.urlsafe_b64encode(json.dumps(it).encode()).decode().rstrip("=") for it in ({}, claims, 0)]
        self.issued[token := ".".join(parts)] = (principal, audience.rstrip("/"))
        return token

    def sign_in(self, request):
        form = dict(parse_qsl(request.body.decode()))
        is_federated = (form.get("client_assertion_type"), form.get("client_assertion")) == (JWT_BEARER, ASSERTION)
        if (request.method, request.path) != ("POST", f"/{TENANT}/oauth2/v2.0/token"):
            return _error(400, "AADSTS90002: Tenant not found.")
        if form.get("grant_type") != "client_credentials" or not form.get("scope", "").endswith("/.default"):
            return _error(400, "AADSTS1002012: The provided value for scope is not valid.")
        if form.get("client_id") != ADMIN or not (form.get("client_secret") == SECRET or is_federated):
            return _error(401, "AADSTS7000215: Invalid client secret provided.")
        token = self.issue(ADMIN, form["scope"].removesuffix("/.default"))
        return 200, {"token_type": "Bearer", "expires_in": 3599, "access_token": token}, {}

    def metadata(self, request):
        if request.headers.get("metadata") != "true" or "x-forwarded-for" in request.headers:
            return _error(400, "Required metadata header not specified")
        if "api-version" not in request.query:
            return _error(400, "api-version was not specified in the request")
        with self._lock:
            found = [it for it in self._store.all(SERVERS) if it["properties"]["vmId"] == request.machine]
            return self._about(found[0], request) if found else _error(410, "Gone")

    def _about(self, server, request):
        about = {"name": server["name"], "subscriptionId": SUBSCRIPTION.split("/")[2]}
        if request.path == "/metadata/identity/oauth2/token" and "resource" in request.query:
            if not (principal := self.principal_of(server)):
                return _error(400, "Identity not found")
            return 200, {"access_token": self.issue(principal, request.query["resource"]), "expires_in": "86399"}, {}
        if request.path == "/metadata/instance/compute":
            return 200, about, {}
        if request.path == "/metadata/instance/compute/name" and request.query.get("format") == "text":
            return 200, about["name"], {}
        if request.path == "/metadata/scheduledevents":
            events = list(filter(None, [self._servers.inner(server).eviction]))
            return 200, {"DocumentIncarnation": len(events), "Events": events}, {}
        return _error(404, "Not found")

    def principal_of(self, server):
        found = map(self._store.find, server.get("identity", {}).get("userAssignedIdentities", []))
        return next((it["properties"]["principalId"] for it in found if it), None)


def _error(status, words):
    return status, {"error": "invalid_request", "error_description": words}, {}
