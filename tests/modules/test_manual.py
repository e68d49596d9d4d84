"""Every inventory in the README and the manual passes the checks that provision.yml makes before it reaches a cloud."""

import os
import re
import subprocess

import pytest

from harness.manual import OUTSIDER, Example, examples
from harness.sandbox import ANSIBLE, ROOT, SUDO

PLAYBOOK = "- {hosts: localhost, gather_facts: false, tasks: [muster.hpc.cluster_provision: ]}\n"


def without_a_network(folder, *command):
    """It has no credentials either, and no OpenTofu."""
    isolated = [*SUDO, "unshare", "--net", f"--setuid={os.getuid()}", f"--setgid={os.getgid()}", "env", "-i"]
    settings = [f"PATH={ANSIBLE}", f"HOME={folder}", "LC_ALL=C.UTF-8", f"ANSIBLE_CONFIG={ROOT / 'ansible.cfg'}"]
    done = subprocess.run([*isolated, *settings, *command], cwd=folder, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def refused(folder, inventories):
    """What Muster says of those that do not pass, by their place."""
    key = folder / "ssh_host_ed25519_key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
    (folder / "check.yml").write_text(PLAYBOOK)
    environments = {example: folder / f"example-{number}" for number, example in enumerate(inventories)}
    for example, environment in environments.items():
        example.write_environment(environment, key.with_suffix(".pub").read_text().strip())
    check_each = [ANSIBLE / "python", ROOT / "tests/harness/check_each.py", folder / "check.yml"]
    without_a_network(folder, *check_each, *environments.values())
    said = {example.place: (environment / "output").read_text() for example, environment in environments.items()}
    return {place: text for place, text in said.items() if not re.search(f"Not part of the cluster.*{OUTSIDER}", text)}


def test_every_inventory_is_valid(tmp_path):
    inventories = [it for it in examples() if it.kind in ("inventory", "groups", "variables")]
    assert len(inventories) > 40
    faults = refused(tmp_path, inventories)
    assert not faults, "\n".join(f"{place}\n{text}" for place, text in faults.items())


def test_every_playbook_is_valid(tmp_path):
    playbooks = {tmp_path / f"{it.place.replace('/', '-')}.yml": it for it in examples() if it.kind == "playbook"}
    for path, example in playbooks.items():
        path.write_text(example.text)
    without_a_network(tmp_path, "ansible-playbook", "--syntax-check", *playbooks)


def test_a_fault_is_found_in_each_kind_of_example(tmp_path):
    faulty = [
        Example("home_volume_size", "yaml", "home_volume_size: lots"),
        Example("portal_vscode", "yaml", "portal_vscode: perhaps"),
        Example("node_gpus", "yaml", "gpu: {vars: {node_gpus: many}}"),
        Example("cluster_state", "ini", "[control]\nhead\n[all:vars]\ncluster_state=gone"),
    ]
    faults = refused(tmp_path, faulty)
    assert [it.place for it in faulty if f"- {it.place}" not in faults.get(it.place, "")] == []


@pytest.mark.parametrize(
    ("language", "text"),
    [("yaml", "- a list"), ("yaml", "colour: red"), ("yaml", "all: {vars: {colour: red}}"), ("ini", "[colours]")],
)
def test_a_block_of_an_unknown_kind_is_an_error(language, text):
    with pytest.raises(ValueError, match="the page"):
        _ = Example("the page", language, text).kind
