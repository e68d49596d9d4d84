"""A long wait for a node says what it waits for."""

from harness.sandbox import OVER_SSH, SSH_PORT


def test_a_wait_for_ssh_or_for_cloud_init_is_reported(host):
    host.start_sshd()
    host.write("/run/cloud-init/status.json", "{}")
    hosts = {"booting": OVER_SSH, "closed": {**OVER_SSH, "ansible_port": SSH_PORT + 1}}
    wait = {"muster.hpc.node_facts": {"wait": 17, "first_boot": True}}
    finish = {"ansible.builtin.raw": "(sleep 20; echo {} >/run/cloud-init/result.json) >/dev/null 2>&1 &"}
    plays = [
        {"hosts": "booting", "gather_facts": False, "become": True, "tasks": [finish]},
        {"hosts": "all", "gather_facts": False, "become": True, "tasks": [wait]},
    ]
    _, output = host.playbook(plays, {"all": {"hosts": hosts}})
    news = {line.partition(": waiting (")[0]: line for line in output.splitlines() if ": waiting (" in line}
    assert news["booting"].endswith("for cloud-init to finish") and "ok: [booting]" in output, output
    assert "of at most 17 s) for ssh" in news["closed"] and "Connection refused" in news["closed"], output
