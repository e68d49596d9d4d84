"""Where the compiled modules are, and what they are sent."""

from __future__ import annotations

import json
import os
import platform
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ansible_collections.muster.hpc.plugins.plugin_utils.compiler import compiled

COLLECTION = Path(__file__).resolve().parents[2]


def unusual_collections_folder() -> str | None:
    """The folder that Ansible found the collection in, unless it looks there without being told."""
    # Not resolved: a checkout is found by way of a link to it.
    folder = Path(__file__).parents[5]
    usual = [Path.home() / ".ansible/collections", Path("/usr/share/ansible/collections"), *map(Path, sys.path)]
    return None if folder in usual else str(folder)


def builds_of(program: str) -> dict[str, Path]:
    """The builds of a program, by what `uname -m` prints where they run."""
    if folder := os.environ.get("MUSTER_BIN_DIR"):
        if builds := _builds_in(Path(folder), program):
            return builds
        raise AnsibleActionFail(f"MUSTER_BIN_DIR has no {platform.machine()}/{program}; unset it, or mend it.")
    builds = _builds_in(COLLECTION / "bin", program)
    if platform.machine() in builds or platform.system() != "Linux":
        return builds
    return {**builds, **_builds_in(compiled(COLLECTION), program)}


def _builds_in(folder: Path, program: str) -> dict[str, Path]:
    return {path.parent.name: path for path in folder.glob(f"*/{program}")}


def request_of(action: ActionBase) -> bytes:
    """A task's arguments as Ansible writes them for a binary module."""
    task = action._task
    return encode(
        {
            **task.args,
            "_ansible_module_name": task.resolved_action or task.action,
            "_ansible_check_mode": bool(task.check_mode),
            "_ansible_diff": bool(task.diff),
            "_ansible_no_log": bool(task.no_log),
            "_ansible_verbosity": Display().verbosity,
        }
    )


def encode(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: object) -> Any:
    """Dates become text, and so do vaulted values, which `str` decrypts."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (set, frozenset, range)):
        return list(value)
    return str(value)
