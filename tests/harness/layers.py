"""Stacked environments in a folder, and real runs of Ansible over them that reach only this machine."""

import subprocess

import yaml

from harness.cluster import ENVIRONMENT


def write(folder, files):
    """What is not text is written as YAML."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))


def play(hosts, *tasks, **keywords):
    return {"hosts": hosts, "gather_facts": False, "tasks": list(tasks), **keywords}


def run(folder, *command, ok=True, **environment):
    """Returns what it printed on one line, since Ansible wraps long messages."""
    done = subprocess.run(
        command,
        cwd=folder,
        env={**ENVIRONMENT, "ANSIBLE_CALLBACK_RESULT_FORMAT": "json", **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert (done.returncode == 0) == ok, done.stdout
    return " ".join(done.stdout.split())
