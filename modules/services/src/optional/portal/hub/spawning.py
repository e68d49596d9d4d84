"""Written by Muster. A user's server is a Slurm job of theirs, which names its port in its comment.

batchspawner is not used, since its API lets a user set any attribute of their spawner, commands included.
"""

from __future__ import annotations

import asyncio
import contextlib
import pwd
import re
import shlex
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import jinja2
from jupyterhub.spawner import Spawner
from privileged import FOLDER, SETTINGS, as_root, run
from tornado.web import HTTPError
from traitlets import default

PAGES = {"notebook": "/lab", "terminal": "/terminals/1", "desktop": "/desktop/"}
PARTITIONS = [it for it in SETTINGS["partitions"] if it["nodes"]]
ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED")
QUEUE_FORMAT = "--Format=UserID:0|,State:0|,BatchHost:0|,Reason:0|,Comment:0"
SLURM_CONF = Path("/etc/slurm/slurm.conf")
POLL_SECONDS = 1


def sbatch_options(choices: dict[str, Any]) -> list[str]:
    """The choices may also come through the API, and so be anything."""

    def amount(name: str, unit: int, usual: float | None) -> int | None:
        try:
            given = choices.get(name) or usual
            value = None if given is None else round(float(given) * unit)
        except (TypeError, ValueError, OverflowError):
            value = 0
        if value is not None and value < 1:
            raise HTTPError(400, f"Give a number above zero for {name}.")
        return value

    wanted = {
        "partition": next((it["name"] for it in PARTITIONS if it["name"] == choices.get("partition")), None),
        "cpus-per-task": amount("cores", 1, 1),
        "mem": amount("memory", 1024, None),
        "time": amount("hours", 60, 2),
        "gpus": amount("gpus", 1, None),
    }
    return ["--nodes=1", "--ntasks=1", *(f"--{name}={value}" for name, value in wanted.items() if value)]


class SlurmSpawner(Spawner):
    job = ""
    # The job's owner, whose account may be removed while it runs.
    uid: int | None = None
    # The job is to end, as soon as Slurm can be told.
    is_revoked = False
    waits_for = ""

    @default("options_form")
    def _form(self) -> str:
        form = jinja2.Template((FOLDER / "form.html").read_text(), autoescape=True)
        # Control chooses it, unless the inventory does.
        usual = re.findall(r"^PartitionName=(\S+) .*\bDefault=YES\b", SLURM_CONF.read_text(), re.MULTILINE)
        return form.render(partitions=PARTITIONS, usual=usual, has_gpus=SETTINGS.get("has_gpus"))

    @default("start_timeout")
    def _longest_wait_in_the_queue(self) -> int:
        return 3600

    @default("http_timeout")
    def _longest_start(self) -> int:
        return 300

    @default("env_keep")
    def _none_of_the_hubs_variables(self) -> list[str]:
        return []

    @default("apply_user_options")
    def _options_are_applied_at_the_start(self) -> Any:
        return lambda *_: None

    def options_from_form(self, form: dict[str, list[str]]) -> dict[str, str]:
        return {name: values[0].strip() for name, values in form.items()}

    def get_state(self) -> dict[str, Any]:
        return {"job": self.job, "uid": self.uid, "is_revoked": self.is_revoked} if self.job else {}

    def load_state(self, state: dict[str, Any]) -> None:
        self.job, self.uid, self.is_revoked = state.get("job", ""), state.get("uid"), state.get("is_revoked", False)
        if self.job and self.uid is None:
            with contextlib.suppress(KeyError):
                self.uid = pwd.getpwnam(self.user.name).pw_uid

    def clear_state(self) -> None:
        super().clear_state()
        self.job, self.uid, self.is_revoked = "", None, False

    def _save(self) -> None:
        self.orm_spawner.state = self.get_state()
        self.db.commit()

    def revoke(self) -> None:
        """The next poll ends the job, whether it runs or waits."""
        self.is_revoked = True
        self._save()

    async def start(self) -> tuple[str, int]:
        kind = next((it for it in PAGES if it == self.user_options.get("kind")), "notebook")
        self.default_url = PAGES[kind]
        options = [f"--job-name={kind}", "--no-requeue", "--output=.portal.log", "--open-mode=append"]
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.get_env().items())
        script = f"#!/bin/bash -l\n{exports}{(FOLDER / 'job.sh').read_text()}"
        try:
            options += sbatch_options(self.user_options)
            self.uid = pwd.getpwnam(self.user.name).pw_uid
            self.job = await as_root("submit", user=self.user.name, options=options, script=script)
        except RuntimeError as error:
            raise HTTPError(400, "Slurm refuses this job: %s", str(error).replace("sbatch: error: ", "")) from None
        self._save()
        while listed := await self._listing():
            state, host, self.waits_for, port = listed
            if state == "RUNNING" and port.isdecimal():
                return host, int(port)
            await asyncio.sleep(POLL_SECONDS)
        raise HTTPError(500, "The job has ended at once; .portal.log in your home says why.")

    async def _listing(self) -> list[str] | None:
        """`None` once the job is over. While Slurm cannot be asked, it is taken to go on."""
        try:
            if self.is_revoked:
                await self.stop()
            line = await run("squeue", "--noheader", f"--jobs={self.job}", QUEUE_FORMAT)
        except RuntimeError as error:
            return None if "Invalid job id" in str(error) else ["UNKNOWN", "", "Slurm does not answer", ""]
        # A restored Slurm may have given the number out again.
        owner, rest = line.partition("|")[::2]
        return rest.split("|", 3) if owner == str(self.uid) and rest.startswith(ALIVE) else None

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        told = None
        while True:
            if self.job and self.waits_for != told:
                told = self.waits_for
                doing = "is starting" if told in ("", "None", "Prolog") else f"waits in the queue ({told})"
                yield {"progress": 50, "message": f"Job {self.job} {doing}."}
            await asyncio.sleep(POLL_SECONDS / 2)

    async def poll(self) -> int | None:
        return None if self.job and await self._listing() else 0

    async def stop(self, now: bool = False) -> None:
        if self.job and self.uid is not None:
            await as_root("cancel", uid=self.uid, job=self.job)
