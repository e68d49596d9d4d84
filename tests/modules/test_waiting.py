"""A long wait for a node says what it waits for."""

from harness.sandbox import OVER_SSH, SSH_PORT, WORK


def test_a_wait_for_ssh_or_for_cloud_init_is_reported(host):
    host.start_sshd()
    # It is a link out of the sandbox's own /etc.
    host.sh("rm /etc/os-release")
    host.write("/etc/os-release", 'ID=debian\nVERSION_ID="13"\n')
    host.write("/run/cloud-init/status.json", "{}")
    hosts = {"booting": OVER_SSH, "closed": {**OVER_SSH, "ansible_port": SSH_PORT + 1}}
    wait = {"muster.hpc.node_facts": {"wait": 17, "first_boot": True}}
    announced = f"until grep -qs 'for cloud-init' {WORK}/log; do sleep 0.5; done"
    host.start("sh", "-c", f'timeout 90 sh -c "{announced}"; echo {{}} >/run/cloud-init/result.json')
    play = {"hosts": "all", "gather_facts": False, "become": True, "tasks": [wait]}
    _, output = host.playbook([play], {"all": {"hosts": hosts}}, environment=[f"ANSIBLE_LOG_PATH={WORK}/log"])
    news = {line.partition(": waiting (")[0]: line for line in output.splitlines() if ": waiting (" in line}
    assert set(news) == set(hosts), output
    assert news["booting"].endswith("for cloud-init to finish") and "ok: [booting]" in output, output
    assert "of at most 17 s) for ssh" in news["closed"] and "Connection refused" in news["closed"], output
