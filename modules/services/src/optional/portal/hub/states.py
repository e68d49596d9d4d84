"""Written by Muster. What a user is told about a session: why it is refused, why it waits, and why it has ended."""

from __future__ import annotations

import re
from enum import Enum

from slurm import Job

# Slurm names a limit alike when it refuses a job and when it holds one back. The first pattern that fits counts.
LIMITS = {
    r"Grp\w*Minutes": "time than is left of your account's budget",
    r"Wall|PartitionTimeLimit|time limit is invalid|MinutesPerJob": "hours than you may use",
    r"Submit|Jobs(PerUser|PerAccount)?Limit": "jobs than you may have",
    r"(Max|Grp)GRES": "GPUs than you may use",
    r"(Max|Grp)Mem": "memory than you may use",
    r"(Max|Grp)(Cpu|CPU)": "cores than you may use",
    r"(Max|Grp)Node": "nodes than you may use",
    r"Memory specification": "memory than a node of this partition has",
    r"CPU count|More processors": "cores than a node of this partition has",
    r"generic resource|node configuration|PartitionConfig": "than any node of this partition has",
}
WAITS = {
    r"^Resources": "The cluster is full. Yours is the next job to start, when another ends.",
    r"^Priority": "The cluster is full, and other jobs are ahead of yours.",
    r"^Partition(Down|Inactive)": "An admin has closed this partition for now.",
    r"Reserv": "The nodes that could run it are reserved. With fewer hours it may fit.",
    r"ReqNodeNotAvail|Nodes.required": "The nodes that could run it are out of service, or reserved.",
    r"[Hh]eld": "The job is held, and will not start until it is released.",
    r"^None": "Slurm is looking for a place.",
}


def _first(table: dict[str, str], text: str) -> str | None:
    return next((words for pattern, words in table.items() if re.search(pattern, text)), None)


def refusal(complaint: str) -> str:
    """From what sbatch printed. A budget and a site's job_submit.lua have words of their own."""
    if limit := _first(LIMITS, complaint):
        return f"That is more {limit}. Ask for less."
    if "Unable to contact" in complaint:
        return "Slurm does not answer just now. Try again in a minute."
    if "Invalid account" in complaint:
        return "You have no Slurm account that may use this partition. Choose another, or ask an admin."
    lines = [line.removeprefix("sbatch: error: ") for line in complaint.splitlines()]
    return " ".join(lines[:-1]) or f"Slurm refuses this session: {' '.join(lines)}"


def waiting(job: Job) -> str:
    if limit := _first(LIMITS, job.reason):
        alone = re.search(r"PerJob|PerNode|^Partition", job.reason)
        if alone:
            return f"It asks for more {limit}, so it will not start. Cancel it, and ask for less."
        return f"With the jobs that run already, it needs more {limit}. It starts when one of them ends."
    return _first(WAITS, job.reason) or f"Slurm gives the reason {job.reason}."


def starting(job: Job) -> str:
    if job.state == "CONFIGURING":
        return "A node is being switched on for you, which can take a few minutes."
    if job.state == "SUSPENDED":
        return "Slurm has paused the job."
    if job.comment == "shell-files":
        return f"Your shell files, such as .bash_profile, are being read on {job.batchhost}."
    return f"It is loading on {job.batchhost}."


class Ending(Enum):
    """The hub stores the name."""

    STOPPED = "You ended it. Its cores are free again, and your files are kept."
    LEFT = "You closed it. Its cores are free again, and your files are kept."
    TIME_IS_UP = "Its time was up. What you had saved is kept. Ask for more hours if you need them."
    OUT_OF_MEMORY = "It used more memory than you had asked for. Ask for more."
    CANCELLED = "Its job was cancelled with scancel, by an admin or by you."
    PREEMPTED = "A more urgent job needed its node."
    NODE_FAILED = "Its node failed. That is no fault of yours."
    WAITED_TOO_LONG = "It found no place within an hour. Ask for less, or try later."
    SHELL_FILES = "One of your shell files, such as .bash_profile, ended it. Start without them, and mend that file."
    HOME_IS_FULL = "Your home is full, so a desktop cannot start. Open a terminal, and delete some files."
    DESKTOP_FAILED = "The desktop stopped with an error."
    JUPYTER_FAILED = "Jupyter stopped with an error."
    ACCOUNT_CHANGED = "Your password or account changed."
    UNKNOWN = "Its job is over, and Slurm no longer knows why."

    @property
    def is_in_the_log(self) -> bool:
        """The user's own files may be the cause."""
        return self in (Ending.SHELL_FILES, Ending.DESKTOP_FAILED, Ending.JUPYTER_FAILED)

    @classmethod
    def of(cls, job: Job | None) -> Ending:
        if job is None:
            return cls.UNKNOWN
        by_state = {
            "TIMEOUT": cls.TIME_IS_UP,
            "OUT_OF_MEMORY": cls.OUT_OF_MEMORY,
            "CANCELLED": cls.CANCELLED,
            "PREEMPTED": cls.PREEMPTED,
            "NODE_FAIL": cls.NODE_FAILED,
            "BOOT_FAIL": cls.NODE_FAILED,
        }
        by_comment = {
            "shell-files": cls.SHELL_FILES,
            "home-is-full": cls.HOME_IS_FULL,
            "desktop-failed": cls.DESKTOP_FAILED,
            "loading": cls.JUPYTER_FAILED,
        }
        if known := by_state.get(job.state) or by_comment.get(job.comment):
            return known
        if not job.comment.isdecimal():
            return cls.NODE_FAILED
        return cls.LEFT if job.state == "COMPLETED" else cls.JUPYTER_FAILED
