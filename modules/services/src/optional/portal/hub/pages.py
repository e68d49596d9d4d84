"""Written by Muster. The pages that every user has: home, the form, their session's state, and signing out."""

from __future__ import annotations

import asyncio
import contextlib
import time
from dataclasses import dataclass
from enum import Enum
from typing import Any

import form
import states
from jupyterhub.handlers import BaseHandler, LogoutHandler
from jupyterhub.handlers.pages import SpawnHandler
from privileged import as_root
from sessions import sign_out
from slurm import seen_by
from states import Ending
from tornado import web

# After so many seconds, a start is offered without the user's shell files.
SLOW_START = 20
# For so long after signing out, a user can still end their session.
LAST_CHANCE_DAYS = 10 / 1440


class Phase(Enum):
    NONE = "You have no session"
    WAITING = "Your {kind} is waiting for a place"
    STARTING = "Your {kind} is starting"
    RUNNING = "Your {kind} is running"
    STOPPING = "Your {kind} is ending"
    ENDED = "Your {kind} has ended"


@dataclass
class Session:
    phase: Phase
    choices: dict[str, Any]
    words: str = ""
    # Until a waiting one is expected to start, or a running one ends.
    seconds: float | None = None
    job: str = ""
    ending: Ending | None = None
    is_stuck_in_shell_files: bool = False
    log: str = ""

    @property
    def title(self) -> str:
        return self.phase.value.format(kind=form.KINDS[form.kind_of(self.choices)].noun)


def seconds_until(moment: str) -> float | None:
    return int(moment) - time.time() if moment.isdecimal() else None


def session_of(spawner: Any) -> Session:
    job, ending = spawner.listed, spawner.ending

    def session(phase: Phase, words: str = "", **more: Any) -> Session:
        return Session(phase, spawner.user_options or {}, words, job=spawner.job, **more)

    if not spawner.active:
        return session(Phase.ENDED, ending.value, ending=ending) if ending else session(Phase.NONE)
    if ending or spawner.pending == "stop":
        return session(Phase.STOPPING)
    if spawner.ready:
        return session(Phase.RUNNING, seconds=job and seconds_until(job.endtime))
    if job is None:
        is_late = time.time() - spawner.submitted > SLOW_START
        return session(Phase.STARTING, "Slurm does not answer just now." if is_late else "It is being given to Slurm.")
    if job.state == "PENDING":
        return session(Phase.WAITING, states.waiting(job), seconds=seconds_until(job.starttime))
    is_stuck = job.comment == "shell-files" and -(seconds_until(job.starttime) or 0) > SLOW_START
    return session(Phase.STARTING, states.starting(job), is_stuck_in_shell_files=is_stuck)


class Page(BaseHandler):
    async def session(self) -> Session:
        user = self.current_user
        if user.spawner.ready:
            # The hub's own poll may be half a minute old.
            await user.spawner.poll_and_notify()
        session = session_of(user.spawner)
        if session.ending and session.ending.is_in_the_log:
            with contextlib.suppress(RuntimeError):
                session.log = await as_root("log", user=user.name)
        return session

    async def end_session(self, user: Any) -> None:
        if user.spawner.active:
            user.spawner.end(Ending.STOPPED)
        if user.spawner.ready:
            await user.spawner.poll_and_notify()


class HomePage(Page):
    @web.authenticated
    async def get(self) -> None:
        parts = seen_by(self.current_user.name, "accounts", "partitions", "jobs", "storage")
        session, seen = await asyncio.gather(self.session(), parts)
        self.finish(await self.render_template("home.html", session=session, **seen))


class SessionPage(Page):
    """It stands for JupyterHub's pages of a server that is pending, has failed or does not run."""

    @web.authenticated
    async def get(self) -> None:
        user, session = self.current_user, await self.session()
        is_awaited = self.request.path != "/hub/session"
        if session.phase is Phase.NONE:
            self.redirect("/hub/spawn")
        elif session.phase is Phase.RUNNING and is_awaited:
            self.redirect(self.get_next_url(default=user.server_url("")))
        else:
            self.finish(await self.render_template("session.html", session=session))

    @web.authenticated
    async def post(self) -> None:
        user = self.current_user
        wants_another = not user.spawner.ready
        if self.get_argument("plain", ""):
            user.spawner.end(Ending.SHELL_FILES)
        await self.end_session(user)
        self.redirect("/hub/session" if wants_another else "/hub/home")


class FormPage(SpawnHandler):
    @web.authenticated
    async def get(self, user_name: str | None = None, server_name: str = "") -> None:
        """JupyterHub would lead to a session whose job has just ended."""
        if self.current_user.spawner.ready:
            await self.current_user.spawner.poll_and_notify()
        return await super().get(user_name, server_name)

    async def _render_form(self, for_user: Any, *_: Any, **given: Any) -> str:
        spawner = for_user.spawner
        if self.request.method == "POST" and spawner.ending and not spawner.refusal:
            # It has ended before JupyterHub would lead to its page.
            self.redirect("/hub/session")
            raise web.Finish
        offer = await form.offer(for_user.name, spawner.user_options or {})
        error = spawner.refusal or (given.get("message") if not spawner.ending else "")
        return await self.render_template("spawn.html", error=error, session=session_of(spawner), **offer)

    @web.authenticated
    async def post(self, user_name: str | None = None, server_name: str = "") -> None:
        """A second click, or a second tab, leads to the session that there is."""
        if self.current_user.spawner.active:
            return self.redirect(f"/hub/spawn-pending/{self.current_user.escaped_name}")
        return await super().post(user_name, server_name)


class LogoutPage(LogoutHandler, Page):
    """It signs out at once, and then offers to end the session, which may still be computing."""

    signed_out: Any = None

    async def handle_logout(self) -> None:
        """JupyterHub only asks the browser to forget its cookie, so a copy would still work."""
        if self.current_user:
            self.signed_out = self.current_user
            sign_out(self.current_user)

    async def render_logout_page(self) -> None:
        user = self.signed_out
        if user is None or not user.spawner.active:
            return await super().render_logout_page()
        proof = self.create_signed_value("session", f"{user.spawner.job} {user.name}").decode()
        return self.finish(await self.render_template("signed_out.html", session=session_of(user.spawner), proof=proof))

    def check_xsrf_cookie(self) -> None:
        """The proof does that work, since the cookies are gone."""

    async def post(self) -> None:
        proof = self.get_signed_cookie("session", self.get_body_argument("proof"), max_age_days=LAST_CHANCE_DAYS)
        if proof is None:
            raise web.HTTPError(403, "This page is too old. Sign in again to end your session.")
        job, name = proof.decode().split(" ", 1)
        user = self.find_user(name)
        if user and user.spawner.job == job:
            await self.end_session(user)
        self.finish(await self.render_template("signed_out.html"))


HANDLERS = [
    ("/home", HomePage),
    ("/spawn", FormPage),
    ("/spawn/([^/]+)", FormPage),
    ("/session", SessionPage),
    ("/spawn-pending/[^/]+/?", SessionPage),
    ("/logout", LogoutPage),
]
