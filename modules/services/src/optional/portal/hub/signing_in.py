"""Written by Muster. Decides who is signed in: by a password or the site's provider, and then by a one-time code."""

from __future__ import annotations

import importlib
import json
from typing import Any

import cluster_page
import monitoring
import pages
import people
from jupyterhub.auth import Authenticator
from login_page import LoginPage, Refused, Vouched, comes_from_the_proxy
from privileged import SETTINGS, as_root
from second_factor import SecondFactor
from sessions import Sessions
from traitlets import default


def attempts_with_password(form: dict[str, str]) -> list[dict[str, str]]:
    """Phones capitalise the first letter, and what is pasted often has a space at its end."""
    typed, password = form.get("username", "").strip(), form.get("password", "")
    names = dict.fromkeys([typed, typed.lower()])
    passwords = dict.fromkeys([password, password.strip()])
    return [{"action": "password", "user": name, "password": it} for it in passwords for name in names]


def attempt_without_password(name: str) -> list[dict[str, str]]:
    return [{"action": "admit", "user": name}]


async def admitted(attempts: list[dict[str, str]]) -> list[str] | None:
    """The account's name and stamp."""
    for attempt in attempts:
        try:
            return json.loads(await as_root(**attempt))
        except RuntimeError:
            continue
    return None


class ClusterAuthenticator(Authenticator):
    sessions: Sessions
    second_factor = SecondFactor()

    @default("allow_all")
    def _whoever_pam_admits(self) -> bool:
        return True

    @default("auth_refresh_age")
    def _seconds_between_checks_of_a_user(self) -> int:
        return 1

    def get_handlers(self, app: Any) -> list[tuple[Any, ...]]:
        """The hub calls it once, as it starts."""
        self.sessions = Sessions(app)
        sso = importlib.import_module("sso").HANDLERS if SETTINGS["oidc"] else []
        others = [*pages.HANDLERS, *people.HANDLERS, *cluster_page.HANDLERS, *monitoring.handlers()]
        return [("/login", LoginPage), *sso, *others]

    def normalize_username(self, username: str) -> str:
        return username

    async def refresh_user(self, user: Any, handler: Any = None) -> bool:
        return await self.sessions.admits(user)

    async def authenticate(self, handler: Any, data: dict[str, str] | None) -> str | None:
        account = await self._account(handler, data)
        if account is None:
            return None
        name, stamp = account
        self.sessions.begin(handler.user_from_username(name), stamp)
        return name

    async def _account(self, handler: Any, data: dict[str, str] | None) -> list[str] | None:
        if data is None:
            # Azimuth has had its own ways to make sure.
            is_proxy = comes_from_the_proxy(handler)
            return await admitted(attempt_without_password(SETTINGS["proxy_user"])) if is_proxy else None
        if "ticket" in data:
            waiting = await self.second_factor.check(str(data["ticket"]), str(data.get("code")))
            account = await admitted(attempt_without_password(waiting.name))
            if account != [waiting.name, waiting.stamp]:
                raise Refused("Your account has changed meanwhile. Sign in again.")
            return account
        is_vouched = isinstance(data, Vouched)
        account = await admitted(attempt_without_password(data["user"]) if is_vouched else attempts_with_password(data))
        if account and SETTINGS["has_mfa"]:
            raise await self.second_factor.challenge(*account)
        return account
