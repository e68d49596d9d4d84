"""Written by Muster. The sign-ins that wait for a one-time code. The command `muster` checks it."""

from __future__ import annotations

import json
import secrets
import time
from typing import Any, NamedTuple

from login_page import NeedsCode, Refused
from privileged import as_root

# Enough to install an app.
TICKET_SECONDS = 900


class Waiting(NamedTuple):
    name: str
    stamp: str
    since: float


class SecondFactor:
    def __init__(self) -> None:
        self.tickets: dict[str, Waiting] = {}

    async def challenge(self, name: str, stamp: str) -> NeedsCode:
        ticket = secrets.token_urlsafe()
        self.tickets = {old: it for old, it in self.tickets.items() if it.name != name}
        self.tickets[ticket] = Waiting(name, stamp, time.monotonic())
        return NeedsCode(ticket, await _ask("enrolment", name, ticket))

    async def check(self, ticket: str, code: str) -> Waiting:
        waiting = self.tickets.get(ticket)
        if waiting is None or time.monotonic() - waiting.since > TICKET_SECONDS:
            raise Refused("That page is too old, and so is any key or recovery code that it showed. Sign in again.")
        verdict = await _ask("code", waiting.name, ticket, code=code)
        if verdict != "accepted":
            raise NeedsCode(ticket, await _ask("enrolment", waiting.name, ticket), verdict["refused"])
        self.tickets.pop(ticket, None)
        return waiting


async def _ask(question: str, name: str, ticket: str, **more: str) -> Any:
    try:
        return json.loads(await as_root("sign-in", question=question, user=name, attempt=ticket, **more))
    except RuntimeError:
        raise Refused("Your code cannot be checked just now. Try again later, or tell an admin.") from None
