"""Why each node failed, kept for the message that ends the run: Azimuth shows its users no other.

Ansible forgets the result of a task that failed, and the callback that sees it runs in another process than the
lookup. The run's temporary folder, which is private and goes with the run, is what they share.
"""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from ansible.constants import DEFAULT_LOCAL_TMP

UNKNOWN = "a task failed; its error is above"


def _file_of(host: str | None) -> Path:
    name = "muster-failure" if host is None else f"muster-failure-{quote(host, safe='')}"
    return Path(DEFAULT_LOCAL_TMP) / name


def note(host: str | None, why: str) -> None:
    """`None` stands for a task that runs once: its failure stops every host, and is not the fault of any."""
    _file_of(host).write_text(why, encoding="utf-8")


def noted(host: str | None) -> str:
    path = _file_of(host)
    return path.read_text(encoding="utf-8") if path.exists() else ""


def of(host: str) -> str:
    return noted(host) or noted(None) or UNKNOWN
