"""Written by Muster. The pages on which a user signs in, and gives a one-time code."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Awaitable
from typing import Any

from jupyterhub.handlers import LoginHandler
from privileged import SETTINGS
from tornado.web import HTTPError

# By the user name with which the proxy signs in.
FIRST_PAGES = {"portal": "/hub/spawn", "monitoring": "/hub/monitoring/"}


class Refused(HTTPError):
    """Its text is for the user."""

    def __init__(self, words: str) -> None:
        super().__init__(403, "%s", words)
        self.words = words


class NeedsCode(Refused):
    """The user has passed the first factor. JupyterHub's API, which also takes a password, only refuses."""

    def __init__(self, ticket: str, enrolment: dict[str, Any] | None, error: str = "") -> None:
        super().__init__("A one-time code is needed. Sign in with a browser.")
        self.page = {"ticket": ticket, "enrolment": enrolment, "error": error}


class Vouched(dict[str, str]):
    """The hub has learned who the user is. No form can give this type."""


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

    async def post(self) -> None:
        await self.show_refusals(super().post())

    async def sign_in(self, vouched: Vouched) -> None:
        user = await self.login_user(vouched)
        if user is None:
            raise Refused(f"The account {vouched['user']} is locked, or may not use the portal.")
        self.redirect(self.get_next_url(user))

    async def show_refusals(self, step: Awaitable[None]) -> None:
        """fail2ban counts the status 403."""
        try:
            await step
        except NeedsCode as needed:
            self.set_status(403 if needed.page["error"] else 200)
            self.finish(await self.render_template("code.html", next=self.get_argument("next", ""), **needed.page))
        except Refused as refused:
            self.set_status(403)
            self.finish(await self._render(login_error=refused.words, username=""))
