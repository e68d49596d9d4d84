"""Written by Muster. Passes signed-in users on to the monitoring services, which listen only on loopback."""

from __future__ import annotations

import json
import os
from typing import Any

from jupyterhub.handlers import BaseHandler
from privileged import SETTINGS
from tornado import httpclient, web

PORTS = {"grafana": 3000, "prometheus": 9090, "alertmanager": 9093}
PASSED_HEADERS = ("Accept", "Content-Type", "Location", "Cache-Control")
TO_THE_ALERTS = {"url": "/hub/cluster#alerts", "permanent": False}
GRAFANA_STARTS_AT_BOOT = "/etc/systemd/system/multi-user.target.wants/grafana-server.service"


def has_grafana() -> bool:
    return SETTINGS["has_monitoring"] and os.path.exists(GRAFANA_STARTS_AT_BOOT)


def is_admin(user: Any) -> bool:
    return user.name in SETTINGS["admins"]


def require_admin(user: Any) -> None:
    if not is_admin(user):
        raise web.HTTPError(403, "This page is for the users in monitoring_admins.")


async def call(service: str, path: str, method: str = "GET", body: Any = None) -> Any:
    """Of a service's API. It raises `OSError` or `HTTPClientError` when the service does not work."""
    reply = await httpclient.AsyncHTTPClient().fetch(
        f"http://127.0.0.1:{PORTS[service]}/hub/monitoring/{service}/{path}",
        method=method,
        headers={"Content-Type": "application/json"},
        body=None if body is None else json.dumps(body),
        request_timeout=10,
    )
    return json.loads(reply.body or "null")


class FirstPage(BaseHandler):
    @web.authenticated
    def get(self) -> None:
        own = "/hub/cluster" if is_admin(self.current_user) else "/hub/home"
        self.redirect("/hub/monitoring/grafana/" if has_grafana() else own)


class Gate(BaseHandler):
    def check_xsrf_cookie(self) -> None:
        """Their pages know nothing of the hub's token, so the browser's word on the origin is taken."""
        if self.request.headers.get("Sec-Fetch-Site") != "same-origin":
            raise web.HTTPError(403, "This request comes from another site.")

    @web.authenticated
    async def get(self, service: str) -> None:
        if service != "grafana":
            require_admin(self.current_user)
        request = self.request
        try:
            reply = await httpclient.AsyncHTTPClient().fetch(
                f"http://127.0.0.1:{PORTS[service]}{request.uri}",
                method=request.method,
                headers={name: request.headers[name] for name in PASSED_HEADERS if name in request.headers},
                body=request.body,
                allow_nonstandard_methods=True,
                follow_redirects=False,
                raise_error=False,
                request_timeout=120,
            )
        except OSError:
            raise web.HTTPError(502, f"{service} does not run.") from None
        self.set_status(reply.code)
        for name in PASSED_HEADERS:
            if name in reply.headers:
                self.set_header(name, reply.headers[name])
        self.finish(reply.body or None)

    post = delete = get


def handlers() -> list[tuple[Any, ...]]:
    pages = [
        ("/monitoring/?", FirstPage),
        # Alerts link to these two, which Debian's builds lack.
        ("/monitoring/(?:alertmanager/?|prometheus/graph)", web.RedirectHandler, TO_THE_ALERTS),
        (f"/monitoring/({'|'.join(PORTS)})/.*", Gate),
    ]
    return pages if SETTINGS["has_monitoring"] else []
