"""Written by Muster. The pages of the cluster's own directory: joining it, one's own account, and the admins' list."""

from __future__ import annotations

import json
from typing import Any

from jupyterhub.handlers import BaseHandler
from login_page import Refused
from privileged import SETTINGS, as_root
from sessions import sign_out_everywhere
from tornado import web

DIRECTORY = SETTINGS["directory"]
MOST_SHOWN = 100


async def ask(verb: str, **details: Any) -> Any:
    try:
        return json.loads(await as_root("directory", verb=verb, **details))
    except RuntimeError as error:
        raise Refused(str(error).removeprefix("muster: ")) from None


class Page(BaseHandler):
    def fields(self, *names: str) -> dict[str, str]:
        return {name: self.get_body_argument(name, "") for name in names}

    async def show(self, template: str, **values: Any) -> None:
        self.set_status(400 if values.get("error") else 200)
        self.set_header("Cache-Control", "no-store")
        self.finish(await self.render_template(template, **values))


class JoinPage(Page):
    async def get(self, **values: Any) -> None:
        key = self.get_argument("key", "")
        try:
            if not key and DIRECTORY["signup"] != "approve":
                raise Refused("You need an invitation to join this cluster.")
            invitation = await ask("invitation", key=key) if key else {}
        except Refused as refused:
            return await self.show("join.html", error=refused.words)
        return await self.show("join.html", key=key, invitation=invitation, **{"typed": {}} | values)

    async def post(self) -> None:
        typed = self.fields("key", "name", "full_name", "email", "password")
        try:
            if typed["password"] != self.get_body_argument("again", ""):
                raise Refused("The two passwords differ.")
            joined = await ask("join", address=self.request.remote_ip, **typed)
        except Refused as refused:
            return await self.get(typed=typed, error=refused.words)
        if user := "new_password" in joined and self.find_user(joined["new_password"]):
            sign_out_everywhere(user)
        return await self.show("join.html", joined=joined)


class AccountPage(Page):
    @web.authenticated
    async def get(self, **values: Any) -> None:
        try:
            keys = "\n".join(await ask("keys", name=self.current_user.name))
        except Refused:
            keys = None
        await self.show("account.html", **{"keys": keys} | values)

    @web.authenticated
    async def post(self) -> None:
        user, typed = self.current_user, self.fields("password", "keys")
        try:
            if typed["password"] != self.get_body_argument("again", ""):
                raise Refused("The two new passwords differ.")
            try:
                await as_root("password", user=user.name, password=self.get_body_argument("current"))
            except RuntimeError:
                raise Refused("Your current password is wrong.") from None
            await ask("change", name=user.name, **typed)
        except Refused as refused:
            return await self.get(keys=typed["keys"], error=refused.words)
        if not typed["password"]:
            return await self.get(done="Your keys are saved. They work within a few seconds.")
        sign_out_everywhere(user)
        self._jupyterhub_user = None
        return await self.show("join.html", joined={"new_password": user.name})


class PeoplePage(Page):
    def require_admin(self) -> None:
        if self.current_user.name not in DIRECTORY["admins"]:
            raise web.HTTPError(403, "This page is for the users in directory_admins.")

    @web.authenticated
    async def get(self, **values: Any) -> None:
        self.require_admin()
        listed, search = await ask("list"), self.get_argument("search", "").casefold()
        found = [it for it in listed["users"] if search in "{name} {full_name} {email}".format(**it).casefold()]
        listed |= {"users": found[:MOST_SHOWN], "found": len(found), "search": search}
        await self.show("people.html", **listed, **values)

    @web.authenticated
    async def post(self) -> None:
        self.require_admin()
        verb, name = self.get_body_argument("verb"), self.get_body_argument("name", "")
        self.log.info("%s asks the directory to %r %r", self.current_user.name, verb, name)
        try:
            await self.get(**await self._do(verb, name))
        except Refused as refused:
            await self.get(error=refused.words)

    async def _do(self, verb: str, name: str) -> dict[str, str]:
        done = {
            "approve": f"{name} can now sign in. Nothing has told them.",
            "refuse": f"The request of {name} is deleted.",
            "withdraw": "Those links no longer work.",
            "lock": f"{name} is locked.",
            "unlock": f"{name} can sign in again.",
            "projects": f"The projects of {name} are saved. They count from the next login or session.",
            "reset_codes": f"{name} sets up new codes at the next sign-in.",
        }
        if verb in ("invite", "password"):
            purpose = {"invite": f"lets {name or 'one person'} join", "password": f"lets {name} set a new password"}
            return {"link": await ask(verb, name=name), "purpose": purpose[verb]}
        if verb not in done:
            raise web.HTTPError(400)
        if (verb, name) == ("lock", self.current_user.name):
            raise Refused("You cannot lock yourself.")
        await ask(verb, name=name, projects=self.get_body_arguments("projects"))
        if user := verb == "lock" and self.find_user(name):
            self.authenticator.sessions.revoke(user)
        return {"done": done[verb]}


HANDLERS = [("/join", JoinPage), ("/account", AccountPage), ("/people", PeoplePage)] if DIRECTORY else []
