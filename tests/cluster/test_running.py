"""What a cluster does once provision.yml and site.yml have run."""

import json
import re
import subprocess

import pytest

from harness.cluster import wait_for

HOSTS = ["control-0", "login-0", "cpu-0", "cpu-1"]
UNITS = "ssh chrony munge mariadb slurmdbd slurmctld slurmd sackd"


def lifetimes(cluster):
    """Changes when a node boots, or a daemon restarts or reloads."""
    show = f"systemctl show --property=Id,MainPID,InvocationID,ExecReload {UNITS} init.scope"
    return {host: cluster.on(host, show) for host in HOSTS}


def test_an_mpi_job_has_world_size_two_and_is_accounted_for(cluster):
    assert cluster.run_mpi_job() == [
        f"rank {rank} on cpu-{rank}.{cluster.name}.invalid: world size 2, heard from 2" for rank in (0, 1)
    ]
    sacct = "sacct --allocations --noheader --parsable2 --name=hello --format=User,State,NodeList"
    wait_for(lambda: cluster.as_alice(sacct) == "alice|COMPLETED|cpu-[0-1]")


def test_second_runs_change_and_restart_nothing_and_warn_of_nothing(cluster):
    before = lifetimes(cluster)
    runs = [cluster.provision(), cluster.site(), cluster.site("--check", "--diff")]
    assert "No changes: 4 servers" in runs[0].plan
    assert [run.changed for run in runs] == [False] * 3
    assert [run.output for run in runs if "WARNING" in run.output] == []
    assert lifetimes(cluster) == before


def test_a_run_with_no_change_is_one_connection_and_one_manifest_for_a_compute_node(cluster):
    output = cluster.site("-vvv").output
    assert re.findall(r"cpu-0: (connecting|node_\w+)", output) == ["connecting", "node_converge"]
    assert "SSH: EXEC" not in output
    # Ansible's own name for a shared connection is the same for every cluster's node of this address.
    generated = (cluster.folder / ".muster/hosts.json").read_text()
    assert len(set(re.findall(r"/([0-9a-f]{12})-%%r", generated))) == len(HOSTS)


def test_a_node_outside_the_limit_gets_only_its_host_table_and_is_named_when_that_fails(cluster):
    cluster.on("cpu-1", "systemctl stop chrony; sed /login-0/d /etc/hosts >/run/hosts; cat /run/hosts >/etc/hosts")
    assert "~ cpu-1: write /etc/hosts\n" in cluster.site("--limit", "cpu-0").plan
    assert cluster.on("cpu-1", "systemctl is-active chrony || systemctl start chrony") == "inactive"

    cluster.on("cpu-1", "mount --bind /etc/hosts /etc/hosts; mount -o remount,bind,ro /etc/hosts")
    done = cluster.site("--limit", "cpu-0", ok=False, etc_hosts_extra_hosts="192.0.2.7 licences")
    cluster.on("cpu-1", "umount /etc/hosts")
    assert "cpu-1: it is outside --limit" in done.words and "Read-only" in done.words
    assert cluster.on("cpu-0", "getent hosts licences").startswith("192.0.2.7")
    cluster.site()
    assert "cpu-0" in cluster.site("--limit", "cpu-0", "--list-hosts").words


def test_the_only_host_of_a_service_fails_alone(cluster):
    cluster.inventory["software"] = {"hosts": {"cpu-1": {"software_packages": ["no-such-package"]}}}
    done = cluster.site(ok=False, etc_hosts_extra_hosts="192.0.2.7 licences")
    del cluster.inventory["software"]
    assert "The other nodes are configured, but these are not ready: cpu-1: software: cannot install" in done.words
    assert cluster.on("cpu-0", "getent hosts licences").startswith("192.0.2.7")
    cluster.site()


@pytest.mark.parametrize("once", [False, True], ids=["control", "a task that runs once"])
def test_the_summary_of_a_stopped_run_blames_no_other_node(cluster, once):
    def play(hosts, message, **keywords):
        task = {"name": "Break", "fail": {"msg": message}, **keywords}
        return {"hosts": hosts, "gather_facts": False, "tasks": [task]}

    first = play("muster_nodes", "its own fault", when="inventory_hostname == 'cpu-1'")
    cause = {"run_once": True} if once else {"when": "inventory_hostname == 'control-0'"}
    cluster.hook("pre", [first, play("muster_nodes", "the cause", **cause)])
    try:
        summary = cluster.site(ok=False).words.split("Plan, ask and apply")[-1].split("PLAY RECAP")[0]
    finally:
        (cluster.folder / "hooks/pre.yml").unlink()
    assert "The run did not finish" in summary and "cpu-1: Break: its own fault" in summary
    assert "Break: the cause" in summary and ("control-0" in summary) != once
    assert not [word for word in ("cpu-0", "login-0", "are configured", "delete") if word in summary]


def test_no_unit_has_failed_and_no_node_has_a_way_out(cluster):
    for host in HOSTS:
        assert cluster.on(host, "systemctl is-system-running --wait || systemctl --failed") == "running"
        assert cluster.on(host, "ip route show default") == ""
        assert "169.254" not in cluster.on(host, "cat /var/log/cloud-init.log")
        assert "127.0.1.1" not in cluster.on(host, "cat /etc/hosts")


def test_plain_ansible_commands_reach_the_nodes(cluster):
    run = cluster.execute(["ansible", "--inventory", cluster.source, "cpu", "-m", "command", "-a", "hostname"])
    assert {f"cpu-{n}.{cluster.name}.invalid" for n in (0, 1)} <= set(run.output.split())


def test_a_deploy_host_with_an_empty_disk_still_checks_host_keys(cluster):
    known_hosts = cluster.folder / ".muster/known_hosts"
    known_hosts.unlink()
    (cluster.source / "zz-muster.yml").unlink()
    assert not cluster.site().changed
    assert known_hosts.read_text().splitlines() == [f"{host} {cluster.host_key(host)}" for host in sorted(HOSTS)]


def test_the_throwaway_host_key_is_retired(cluster):
    throwaway = cluster.on("cpu-0", "cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub")
    assert throwaway in cluster.on("cpu-0", "cat /var/lib/cloud/seed/nocloud/user-data")
    assert throwaway not in cluster.on("cpu-0", "ssh-keyscan localhost")
    assert throwaway not in json.dumps(cluster.server("cpu-0"))


def test_ssh_to_a_compute_node_needs_a_job_there_and_joins_it(cluster):
    attempt = "ssh -o BatchMode=yes {} 'cat /proc/self/cgroup' 2>&1 || echo refused"
    assert cluster.as_alice(attempt.format("cpu-0")).endswith("refused")
    job = cluster.start_job("--nodelist=cpu-0")
    wait_for(lambda: "step_extern" in cluster.as_alice(attempt.format("cpu-0")))
    assert cluster.as_alice(attempt.format("cpu-1")).endswith("refused")
    cluster.finish_job(job)


def test_one_users_failed_logins_do_not_shut_out_the_login_node(cluster):
    """sshd's penalty for an address starts after four."""
    for host in ("control-0", "cpu-0", "login-0"):
        said = cluster.as_alice(f"for _ in $(seq 6); do ssh -o BatchMode=yes nobody@{host} true 2>&1 || true; done")
        assert said.count("Permission denied") == 6, said
    assert "persourcepenalties crash:" in cluster.on("login-0", "sshd -T").lower()


def test_users_get_nothing_from_controls_sshd(cluster):
    def forward(name):
        ssh = ["ssh", "-F", cluster.folder / ".muster/ssh_config", "-W", "127.0.0.1:22", f"{name}@control-0"]
        done = subprocess.run(ssh, input="", capture_output=True, text=True, timeout=60)
        return done.stdout + done.stderr

    assert "SSH-2.0" in forward("muster")
    assert "Permission denied" in forward("alice")
    cluster.on("control-0", "gpasswd --add alice adm")
    as_admin = forward("alice")
    cluster.on("control-0", "gpasswd --delete alice adm")
    assert "administratively prohibited" in as_admin


def test_a_job_is_held_to_its_core_and_leaves_no_stray(cluster):
    escape = "setsid -f sleep 2718 >/dev/null 2>&1; taskset -c 0,1 nproc"
    assert cluster.as_alice(f"srun --nodelist=cpu-1 --cpus-per-task=1 sh -c '{escape}'") == "1"
    wait_for(lambda: cluster.on("cpu-1", "pgrep --count --exact sleep || true") == "0")


def test_nodes_offer_their_flavor_less_the_systems_share(cluster):
    assert cluster.as_alice("sinfo --noheader --format='%P %N %c %m %T'") == "cpu* cpu-[0-1] 2 1792 idle"


def test_the_nodes_follow_controls_time(cluster):
    control = cluster.server("control-0")["address"]
    wait_for(lambda: f"^* {control} " in cluster.on("cpu-0", "chronyc -n sources"))


def test_slurms_logs_are_rotated_and_written_on(cluster):
    assert cluster.on("cpu-0", "systemctl is-active logrotate.timer") == "active"
    cluster.on("cpu-0", "logrotate --force /etc/logrotate.d/slurmd")
    cluster.as_alice("srun --nodelist=cpu-0 true")
    wait_for(lambda: cluster.on("cpu-0", "cd /var/log/slurm; find slurmd.log slurmd.log.1 -size +0 | wc -l") == "2")


def test_a_job_has_nothing_of_the_login_session(cluster):
    session = "XDG_RUNTIME_DIR=/run/user/2001 XDG_SESSION_ID=4 DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/2001/bus"
    script = 'stat --format="%U %a" $XDG_RUNTIME_DIR; env | grep -c "/run/user\\|XDG_SESSION_ID"; ulimit -n'
    folder, leaks, files = cluster.as_alice(f"ulimit -Sn 1024; {session} srun sh -c '{script}'").splitlines()
    assert (folder, leaks) == ("alice 700", "0")
    assert int(files) > 1024


def test_a_jobs_shared_memory_outlives_a_session_of_its_user(cluster):
    # The image has no pam_systemd, so logind is told of the user in its other way.
    job = cluster.submit("--nodelist=cpu-0", "ipcmk --shmem 4096; sleep 3000")
    wait_for(lambda: "alice" in cluster.on("cpu-0", "ipcs --shmems"))
    cluster.on(
        "cpu-0", "loginctl enable-linger alice; loginctl disable-linger alice; loginctl terminate-user alice || true"
    )
    wait_for(lambda: "alice" not in cluster.on("cpu-0", "loginctl list-users"))
    assert "alice" in cluster.on("cpu-0", "ipcs --shmems")
    cluster.as_alice(f"scancel {job}")
