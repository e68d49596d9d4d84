"""Written by Muster. Ends a user's sessions, tokens and job when their account is locked or its password changes.

The hub keeps the stamp that each account had when its user signed in. What they hold is good only as long as the
account has that stamp.
"""

from __future__ import annotations

import asyncio
import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jupyterhub import orm
from jupyterhub.utils import new_token
from privileged import as_root
from states import Ending

# It lies beside the hub's database.
STAMPS_FILE, FORMAT = Path("stamps.json"), 1
# These two come from as_root.py.
LOCKED, UNKNOWN = "locked", "unknown"
# The stored stamp of a user who holds nothing, and of one who signed in before stamps were kept.
REVOKED, UNSTAMPED = "revoked", "unstamped"
# A local account is checked as soon as /etc/shadow changes. A directory and an expiry date give no such sign.
WATCH_SECONDS, RECHECK_SECONDS = 0.5, 60


class Stamps:
    """By user name. A stamp is set only after the database has dropped what the one before it covered."""

    def __init__(self) -> None:
        stored = json.loads(STAMPS_FILE.read_text()) if STAMPS_FILE.exists() else {"format": FORMAT, "users": {}}
        if stored["format"] != FORMAT:
            raise RuntimeError(f"A newer Muster has written {STAMPS_FILE.absolute()}; upgrade this one.")
        self.saved: dict[str, str] = stored["users"]
        self.current = dict(self.saved)

    def of(self, user: Any) -> str:
        return self.current.get(user.name, UNSTAMPED)

    def set(self, user: Any, stamp: str) -> None:
        self.current[user.name] = stamp

    def save(self) -> None:
        if self.current != self.saved:
            staged = STAMPS_FILE.with_suffix(".new")
            with staged.open("w") as file:
                json.dump({"format": FORMAT, "users": self.current}, file)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(STAMPS_FILE)
            self.saved = dict(self.current)


def sign_out(user: Any, more_tokens: Iterable[Any] = ()) -> None:
    """Of every browser, since JupyterHub gives them all the same cookie."""
    user.cookie_id = new_token()
    of_browsers = (token for token in user.api_tokens if token.client_id != "jupyterhub")
    for grant in {*of_browsers, *user.oauth_codes, *more_tokens}:
        user.db.delete(grant)
    user.db.commit()


def sign_out_everywhere(user: Any) -> None:
    """The user's tokens go too. Their job goes on, with its own."""
    sign_out(user, (token for token in user.api_tokens if not (token.note or "").startswith("Server at ")))


def shadow_version() -> tuple[int, int]:
    status = os.stat("/etc/shadow")
    return status.st_ino, status.st_ctime_ns


class Sessions:
    def __init__(self, hub: Any) -> None:
        self.hub = hub
        self.stamps = Stamps()
        # When each account was last found to have its stored stamp, and in which version of /etc/shadow.
        self.confirmed: dict[str, tuple[float, tuple[int, int]]] = {}
        # The event loop keeps no task alive.
        self.tasks = {asyncio.create_task(self._watch())}

    def begin(self, user: Any, stamp: str) -> None:
        """The user has just signed in."""
        self._compare(user, stamp)
        self.stamps.set(user, stamp)
        self.stamps.save()
        self.confirmed.pop(user.name, None)

    async def admits(self, user: Any) -> bool:
        """Whether the cookie or token of a request is still good."""
        cookie = user.cookie_id
        when, version = self.confirmed.get(user.name, (0, None))
        if version != shadow_version() or time.monotonic() - when > RECHECK_SECONDS:
            await self._check([user])
        return user.name in self.confirmed and user.cookie_id == cookie

    async def _watch(self) -> None:
        """An open terminal or desktop makes no new request, so its end cannot wait for one."""
        seen, due = None, 0.0
        while True:
            try:
                version = shadow_version()
                if version != seen:
                    await self._check([self.hub.users[row] for row in self.hub.db.query(orm.User).all()])
                    seen, due = version, time.monotonic() + RECHECK_SECONDS
                elif time.monotonic() > due:
                    await self._check([user for user in self.hub.users.values() if user.active])
                    due = time.monotonic() + RECHECK_SECONDS
            except Exception:
                self.hub.log.exception("The users' accounts could not be checked")
                await asyncio.sleep(10 * WATCH_SECONDS)
            await asyncio.sleep(WATCH_SECONDS)

    async def _check(self, users: list[Any]) -> None:
        before = {user.name: stamp for user in users if (stamp := self.stamps.of(user)) != REVOKED}
        if not before:
            return
        asked = time.monotonic(), shadow_version()
        stamps = json.loads(await as_root("stamps", users=list(before)))
        for user in users:
            # One who has signed in meanwhile has a newer stamp than this answer.
            if self.stamps.of(user) == before.get(user.name):
                self._compare(user, stamps[user.name])
                if self.stamps.of(user) == stamps[user.name]:
                    self.confirmed[user.name] = asked
        self.stamps.save()

    def _compare(self, user: Any, current: str) -> None:
        stored = self.stamps.of(user)
        if stored == current:
            return
        self.confirmed.pop(user.name, None)
        if current == UNKNOWN and not stored.startswith("local:"):
            # Their requests are refused, but a directory that is away must not end their job.
            return
        if stored == UNSTAMPED and current != LOCKED:
            # Nobody can tell under which password these were made.
            sign_out_everywhere(user)
            self.stamps.set(user, current)
        else:
            self.revoke(user)

    def revoke(self, user: Any) -> None:
        self.confirmed.pop(user.name, None)
        if self.stamps.of(user) != REVOKED:
            self.hub.log.info("Ending the sessions, tokens and job of %s, whose account has changed", user.name)
        sign_out(user, user.api_tokens)
        for spawner in [user.spawners[name] for name, row in user.orm_spawners.items() if row.server]:
            spawner.end(Ending.ACCOUNT_CHANGED)
            poll = asyncio.create_task(spawner.poll_and_notify())
            self.tasks.add(poll)
            poll.add_done_callback(self.tasks.discard)
        self.stamps.set(user, REVOKED)
