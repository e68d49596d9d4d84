"""Written by Muster. Signing in at the site's OpenID Connect provider. It is loaded only with portal_oidc."""

from __future__ import annotations

import asyncio
import hmac
import json
import ssl
from collections.abc import Callable
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError
from login_page import LoginPage, Refused, Vouched
from privileged import SETTINGS, as_root
from requests import RequestException

OIDC = SETTINGS["oidc"]
# With this prefix, no user's subdomain can set it.
COOKIE, COOKIE_DAYS = "__Host-muster-sso", 15 / 1440


class Provider(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = OAuth2Session

    def claims(self, code: str, begun: dict[str, str]) -> dict[str, Any]:
        """Some providers put only the subject into the token."""
        token = self.fetch_access_token(begun["redirect_uri"], code=code, code_verifier=begun["code_verifier"])
        token["userinfo"] = claims = self.parse_id_token(token, begun["nonce"])
        if claims is None:
            raise AuthlibBaseError("no_id_token")
        return claims if OIDC["admission"]["claim"] in claims else self.userinfo(token=token) | claims


PROVIDER = Provider(
    FrameworkIntegration("sso"),
    client_id=OIDC["client_id"],
    client_secret=OIDC["client_secret"],
    server_metadata_url=OIDC["issuer"].rstrip("/") + "/.well-known/openid-configuration",
    client_kwargs={
        "scope": OIDC["scope"],
        "code_challenge_method": "S256",
        "default_timeout": 15,
        # The node's own authorities, which include the site's.
        "verify": ssl.get_default_verify_paths().cafile,
    },
)


class Page(LoginPage):
    async def ask(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return await asyncio.to_thread(call, *arguments)
        except (RequestException, AuthlibBaseError, JoseError) as error:
            self.log.error("portal_oidc: %s", error)
            raise Refused(f"Signing in with {OIDC['label']} does not work just now. The hub's log says why.") from None


class Begin(Page):
    async def get(self) -> None:
        await self.show_refusals(self._lead_to_the_provider())

    async def _lead_to_the_provider(self) -> None:
        # The provider knows one address of the portal, and the cookie must be for that.
        if self.request.host != SETTINGS["url"].removeprefix("https://"):
            return self.redirect(SETTINGS["url"] + self.request.uri)
        back = f"{SETTINGS['url']}/hub/sso/callback"
        begun = await self.ask(PROVIDER.create_authorization_url, back)
        url = begun.pop("url")
        begun |= {"redirect_uri": back, "next": self.get_argument("next", "")}
        options = {"httponly": True, "secure": True, "samesite": "Lax", "expires_days": None}
        self.set_signed_cookie(COOKIE, json.dumps(begun), **options)
        return self.redirect(url)


class Callback(Page):
    async def get(self) -> None:
        await self.show_refusals(self._take_the_answer())

    async def _take_the_answer(self) -> None:
        begun = json.loads(self.get_signed_cookie(COOKIE, max_age_days=COOKIE_DAYS) or "null")
        self.clear_cookie(COOKIE, secure=True)
        if not begun or not hmac.compare_digest(begun["state"].encode(), self.get_argument("state", "").encode()):
            raise Refused("That sign-in is too old, or began in another browser. Try again.")
        if error := self.get_argument("error", ""):
            raise Refused(f"You were not signed in with {OIDC['label']} ({error}).")
        claims = await self.ask(PROVIDER.claims, self.get_argument("code"), begun)
        try:
            name = json.loads(await as_root("sign-in", question="identity", admission=OIDC["admission"], claims=claims))
        except RuntimeError as error:
            raise Refused(str(error).removeprefix("muster: ")) from None
        # The provider's code must not be passed on to the next page.
        self.request.query, self.request.arguments = "", {"next": [begun["next"].encode()]}
        await self.sign_in(Vouched(user=name))


HANDLERS = [("/sso", Begin), ("/sso/callback", Callback)]
