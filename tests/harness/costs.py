"""What a playbook costs on the deploy host, beside a play of one local task on the same inventory."""

import json
import os
import statistics
import subprocess
import time
from typing import NamedTuple

ONE_LOCAL_TASK = {
    "hosts": "localhost,all",
    "gather_facts": False,
    "run_once": True,
    "tasks": [{"ansible.builtin.command": "true", "delegate_to": "localhost", "vars": {"ansible_connection": "local"}}],
}


class Cost(NamedTuple):
    seconds: float
    cpu: float
    # Of the largest process.
    mib: float
    output: str


def once(cluster, playbook, *options):
    command = cluster.command(playbook, *options)
    started = time.monotonic()
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=cluster.environment, text=True, **quiet) as run:
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, output
    return Cost(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def median(cluster, playbook, *options):
    *figures, outputs = zip(*(once(cluster, playbook, *options) for _ in range(3)))
    return Cost(*map(statistics.median, figures), outputs[-1])


def floor(cluster):
    (playbook := cluster.folder / "floor.yml").write_text(json.dumps([ONE_LOCAL_TASK]))
    return median(cluster, playbook)
