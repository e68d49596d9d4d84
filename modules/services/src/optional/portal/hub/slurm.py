"""Written by Muster. The hub's questions to Slurm.

With `PrivateData`, Slurm tells the hub's own account nothing, so they are asked as the user or as Slurm's account.
"""

from __future__ import annotations

import asyncio
import json
import secrets
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from privileged import as_root

ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED")
PAUSE_SECONDS = 0.25


class Job(NamedTuple):
    """The fields have the names that squeue gives them."""

    jobid: str
    userid: str
    state: str
    batchhost: str
    reason: str
    comment: str
    starttime: str
    endtime: str

    @property
    def is_alive(self) -> bool:
        return self.state in ALIVE

    @property
    def port(self) -> int | None:
        return int(self.comment) if self.state == "RUNNING" and self.comment.isdecimal() else None


async def rows(program: str, columns: Iterable[str], *options: str) -> list[list[str]]:
    """Of squeue or sinfo. Users' text may hold any separator that is known beforehand."""
    separator, names = f"|{secrets.token_hex(8)}|", list(columns)
    wanted = "--Format=" + ",".join(f"{name}:0{separator}" for name in names)
    printed = await as_root("list", program=program, options=["--all", "--noheader", wanted, *options])
    fields = [field.strip() for field in printed.split(separator)[:-1]]
    return [fields[start : start + len(names)] for start in range(0, len(fields), len(names))]


async def seen_by(user: str, *parts: str) -> dict[str, Any]:
    """The answers of `muster portal`. A part is `None` when Slurm does not answer."""
    try:
        return json.loads(await as_root("show", user=user, parts=parts))
    except RuntimeError:
        return dict.fromkeys(parts)


class Queue:
    """A class that starts at once shares each call of squeue, and the calls keep a pause between them."""

    def __init__(self) -> None:
        self.asked: set[str] = set()
        self.next_answer: asyncio.Task[dict[str, Job]] | None = None
        self.earliest_call = 0.0

    async def job(self, number: str) -> Job | None:
        """`None` once Slurm has forgotten it."""
        self.asked.add(number)
        self.next_answer = self.next_answer or asyncio.create_task(self._ask())
        return (await asyncio.shield(self.next_answer)).get(number)

    async def _ask(self) -> dict[str, Job]:
        await asyncio.sleep(self.earliest_call - time.monotonic())
        numbers, self.asked, self.next_answer = self.asked, set(), None
        self.earliest_call = time.monotonic() + PAUSE_SECONDS
        try:
            listed = await rows("squeue", Job._fields, "--states=all", f"--jobs={','.join(numbers)}")
        except RuntimeError as error:
            if "Invalid job id" not in str(error):
                raise
            listed = []
        return {row[0]: Job(*row) for row in listed}


QUEUE = Queue()
