"""Written by Muster. A user's server is a Slurm job of theirs, which names its port in its comment.

batchspawner is not used, since its API lets a user set any attribute of their spawner, commands included.
"""

from __future__ import annotations

import asyncio
import contextlib
import pwd
import shlex
import time
from typing import Any

import form
import states
from jupyterhub.spawner import Spawner
from privileged import FOLDER, as_root
from slurm import QUEUE, Job
from states import Ending
from tornado.web import HTTPError
from traitlets import default

LONGEST_WAIT = 3600
# While it is young, a job is asked about as often as the queue answers.
YOUNG_SECONDS, LATER_PAUSE = 30, 3
# Slurm hides how a job has ended until its node is clean.
LONGEST_CLEANING = 10


class SlurmSpawner(Spawner):
    job = ""
    # The job's owner, whose account may be removed while it runs.
    uid: int | None = None
    submitted = 0.0
    # As Slurm last listed it. It is `None` while Slurm does not answer.
    listed: Job | None = None
    # It outlasts the job. While there is one, that job is to end as soon as Slurm can be told.
    ending: Ending | None = None
    refusal = ""

    @default("options_form")
    def _the_form_is_in_spawn_html(self) -> str:
        return "yes"

    @default("start_timeout")
    def _longer_than_any_wait(self) -> int:
        return 2 * LONGEST_WAIT

    @default("http_timeout")
    def _longest_first_answer(self) -> int:
        return 120

    @default("env_keep")
    def _none_of_the_hubs_variables(self) -> list[str]:
        return []

    @default("apply_user_options")
    def _options_are_applied_at_the_start(self) -> Any:
        return lambda *_: None

    def options_from_form(self, fields: dict[str, list[str]]) -> dict[str, str]:
        return {name: values[-1].strip() for name, values in fields.items() if name != "_xsrf"}

    def get_state(self) -> dict[str, Any]:
        ending = self.ending and self.ending.name
        return {
            "job": self.job,
            "uid": self.uid,
            "submitted": self.submitted,
            "ending": ending,
            "refusal": self.refusal,
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.job, self.uid, self.refusal = state.get("job", ""), state.get("uid"), state.get("refusal", "")
        self.submitted = state.get("submitted", time.time())
        self.ending = Ending.__members__.get(state.get("ending"))
        if self.job and self.uid is None:
            with contextlib.suppress(KeyError):
                self.uid = pwd.getpwnam(self.user.name).pw_uid

    def clear_state(self) -> None:
        super().clear_state()
        self.job, self.uid, self.listed = "", None, None

    def _save(self) -> None:
        self.orm_spawner.state = self.get_state()
        self.db.commit()

    def end(self, why: Ending) -> None:
        """The next poll ends the job, whether it runs or waits."""
        self.ending = self.ending or why
        self._save()

    async def start(self) -> tuple[str, int]:
        self.ending, self.refusal, self.submitted = None, "", time.time()
        try:
            await self._submit()
        except form.Refused as error:
            self.refusal = str(error)
            raise HTTPError(400, "%s", self.refusal) from None
        self._save()
        if address := await self._await_address():
            return address
        raise HTTPError(409, "%s", self.ending.value)

    async def _submit(self) -> None:
        choices = self.user_options
        self.default_url = form.KINDS[form.kind_of(choices)].first_page
        own = {"MUSTER_SESSION": form.kind_of(choices), "MUSTER_PLAIN": "yes" if choices.get("plain") else ""}
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in (self.get_env() | own).items())
        script = f"#!/bin/bash\n{exports}{(FOLDER / 'job.sh').read_text()}"
        self.uid = pwd.getpwnam(self.user.name).pw_uid
        try:
            self.job = await as_root("submit", user=self.user.name, options=form.sbatch_options(choices), script=script)
        except RuntimeError as error:
            raise form.Refused(states.refusal(str(error))) from None

    async def _await_address(self) -> tuple[str, int] | None:
        while await self.poll() is None:
            job, waited = self.listed, time.time() - self.submitted
            if job and job.port:
                return job.batchhost, job.port
            if job and job.state == "PENDING" and waited > LONGEST_WAIT:
                self.end(Ending.WAITED_TOO_LONG)
            elif waited > YOUNG_SECONDS or not job:
                await asyncio.sleep(LATER_PAUSE)
        return None

    async def get_url(self) -> str:
        """The hub asks as it starts. A job that was still waiting when the hub stopped keeps its place."""
        if self.listed is None and self.server.ip:
            return self.server.url
        if address := await self._await_address():
            was_waiting = (self.server.ip, self.server.port) != address
            self.server.ip, self.server.port = address
            self.routing = was_waiting and asyncio.create_task(self._add_route())
        else:
            # The hub then gives the server up.
            self.http_timeout = 1
        self.db.commit()
        return self.server.url

    async def _add_route(self) -> None:
        """The hub would do so only when no other job is left waiting."""
        while self.pending:
            await asyncio.sleep(0.1)
        if self.ready:
            await self.user.settings["proxy"].add_user(self.user)

    async def poll(self) -> int | None:
        """While Slurm cannot be asked, the job is taken to go on."""
        if not self.job:
            return 0
        try:
            if self.ending:
                await self.stop()
                return 0
            job, patience = await self._look(), time.monotonic() + LONGEST_CLEANING
            while job and job.state == "COMPLETING" and time.monotonic() < patience:
                job = await self._look()
        except RuntimeError:
            self.listed = None
            return None
        if job and job.is_alive:
            self.listed = job
            return None
        if self.job:
            self.end(Ending.of(job))
        return 0

    async def _look(self) -> Job | None:
        job = await QUEUE.job(self.job) if self.job else None
        # A restored Slurm may have given the number out again.
        return job if job and job.userid == str(self.uid) else None

    async def stop(self, now: bool = False) -> None:
        if self.job and self.uid is not None:
            self.end(Ending.JUPYTER_FAILED if self._spawn_pending or self._check_pending else Ending.STOPPED)
            await as_root("cancel", uid=self.uid, job=self.job)
