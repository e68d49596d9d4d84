"""What site.yml asks of the nodes, as ssh carries it there."""

from __future__ import annotations

import contextlib
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cluster import Cluster

Request = tuple[str, dict[str, Any]]

# ssh takes the script's place, so that whoever waits for it need not close its input first.
RECORDING_SSH = """#!/bin/bash
for word; do case $word in HostKeyAlias=*) host=${word#*=} ;; esac; done
exec ssh "$@" < <(tee "${0%/*}/$(date +%s%N)-$$@$host" 2>/dev/null)
"""
MODULE = "_ansible_module_name"


def requests_to(cluster: Cluster, host: str) -> list[Request]:
    """Each module that a run calls on the host, in order, with its arguments. The cluster must need no change."""
    return requests_by_host(cluster)[host]


def requests_by_host(cluster: Cluster) -> dict[str, list[Request]]:
    """The same for all hosts, from one run. A request that is sent again is listed once."""
    found: dict[str, list[Request]] = {}
    with tempfile.TemporaryDirectory(dir=cluster.folder) as folder:
        (ssh := Path(folder) / "ssh").write_text(RECORDING_SSH)
        ssh.chmod(0o755)
        run = cluster.site(ansible_ssh_executable=str(ssh))
        assert not run.changed, run.output
        for call in sorted(Path(folder).glob("*@*")):
            own = found.setdefault(call.name.partition("@")[2], [])
            for request in _requests_in(call.read_bytes()):
                if request not in own:
                    own.append(request)
    return found


def _requests_in(sent: bytes) -> Iterator[Request]:
    for message in _messages_in(sent):
        name = _short(message[MODULE])
        if name == "node_converge":
            yield from ((_short(entry["module"]), _arguments(entry["args"])) for entry in message["entries"])
        else:
            yield name, _arguments(message)


def _messages_in(sent: bytes) -> Iterator[dict[str, Any]]:
    """A message ends its line. The node's binary may come before it, with no line break between them."""
    for line in sent.split(b"\n"):
        if f'"{MODULE}"'.encode() in line:
            for start in re.finditer(rb'\{"', line):
                with contextlib.suppress(ValueError):
                    yield json.loads(line[start.start() :])
                    break


def _short(module: str) -> str:
    return module.rpartition(".")[2]


def _arguments(message: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in message.items() if not name.startswith("_ansible_")}
