"""Written by Muster. Users sign in with the password that the cluster has for them."""

from __future__ import annotations

import base64
import hmac
import json
from typing import Any

import cluster_page
import monitoring
import pages
from jupyterhub.auth import Authenticator
from jupyterhub.handlers import LoginHandler
from privileged import SETTINGS, as_root
from sessions import Sessions
from tornado.web import HTTPError
from traitlets import default

# By the user name with which the proxy signs in.
FIRST_PAGES = {"portal": "/hub/spawn", "monitoring": "/hub/monitoring/"}


def comes_from_the_proxy(handler: Any) -> bool:
    """Zenith's proxy has signed its user in to Azimuth, and says so with a password of its own."""
    return bool(SETTINGS["proxy_user"]) and any(_has_proof(handler, service) for service in FIRST_PAGES)


def _has_proof(handler: Any, service: str) -> bool:
    proof = b"Basic " + base64.b64encode(f"{service}:{SETTINGS['proxy_password']}".encode())
    return hmac.compare_digest(handler.request.headers.get("Authorization", "").encode(), proof)


def first_page(handler: Any) -> str:
    return next((page for service, page in FIRST_PAGES.items() if _has_proof(handler, service)), FIRST_PAGES["portal"])


class LoginPage(LoginHandler):
    async def get(self) -> None:
        if not comes_from_the_proxy(self):
            return await super().get()
        user = await self.login_user()
        if user is None:
            raise HTTPError(403, "The account of portal_proxy_user is locked, or does not exist.")
        return self.redirect(self.get_next_url(user))


class PasswordAuthenticator(Authenticator):
    sessions: Sessions

    @default("allow_all")
    def _whoever_pam_admits(self) -> bool:
        return True

    @default("auth_refresh_age")
    def _seconds_between_checks_of_a_user(self) -> int:
        return 1

    def get_handlers(self, app: Any) -> list[tuple[Any, ...]]:
        """The hub calls it once, as it starts."""
        self.sessions = Sessions(app)
        return [("/login", LoginPage), *pages.HANDLERS, *cluster_page.HANDLERS, *monitoring.handlers()]

    def normalize_username(self, username: str) -> str:
        return username

    async def refresh_user(self, user: Any, handler: Any = None) -> bool:
        return await self.sessions.admits(user)

    async def authenticate(self, handler: Any, data: dict[str, str] | None) -> str | None:
        if data is None:
            attempts = [{"action": "admit", "user": SETTINGS["proxy_user"]}] if comes_from_the_proxy(handler) else []
        else:
            # Phones capitalise the first letter, and what is pasted often has a space at its end.
            typed, password = data.get("username", "").strip(), data.get("password", "")
            names = dict.fromkeys([typed, typed.lower()])
            passwords = dict.fromkeys([password, password.strip()])
            attempts = [{"action": "sign_in", "user": name, "password": it} for it in passwords for name in names]
        for attempt in attempts:
            try:
                name, stamp = json.loads(await as_root(**attempt))
            except RuntimeError:
                continue
            self.sessions.begin(handler.user_from_username(name), stamp)
            return name
        return None
