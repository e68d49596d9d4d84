"""Edits that site.yml alone applies, on a cluster of one node."""

import base64
import json
import subprocess

import pytest
import yaml

from harness.cluster import wait_for

SECRETS = "/var/lib/state/muster/secrets.json"


@pytest.fixture(autouse=True)
def restored(single):
    before = json.loads(json.dumps(single.vars))
    yield
    single.vars.clear()
    single.vars.update(before)
    single.site()


def setting(cluster, name):
    return cluster.on("control-0", f"scontrol show config | sed -n 's/^{name} *= //p'")


def test_slurm_config_overrides_any_setting_and_keeps_jobs(single):
    job = single.start_job("")
    single.vars["slurm_config"] = {"MaxArraySize": 77, "returntoservice": 1}
    preview = single.site("--check", "--diff")
    assert "+MaxArraySize=77" in preview.output
    assert setting(single, "MaxArraySize") == "1001"
    single.site()
    assert (setting(single, "MaxArraySize"), setting(single, "ReturnToService")) == ("77", "1")
    single.finish_job(job)


BAD_SETTINGS = [
    ({"slurm_config": {"MaxArraySise": 77}}, "unrecognized key: MaxArraySise"),
    ({"slurm_config": {"MailDomain": "a\nSlurmUser=root"}}, "MailDomain on control-0: a value cannot hold a line"),
    ({"slurm_config": {"SchedulerType": "sched/nonsense"}}, "sched/nonsense"),
    ({"slurm_config": {"MpiDefault": "pmix_v9"}}, "slurm_config.MpiDefault: this Slurm has no plugin pmix_v9"),
    ({"slurm_config": {"Prolog": "/etc/prolog"}}, "slurm_config.Prolog: /etc/prolog is missing"),
    ({"slurm_cgroup_config": {"ConstrainCorse": "yes"}}, "unrecognized key: ConstrainCorse"),
]


def test_a_bad_setting_is_refused_by_a_check_too_and_leaves_slurm_as_it_was(single):
    state = "cat /etc/slurm/*.conf; systemctl show --property=MainPID slurmctld slurmd"
    before = single.on("control-0", state)
    for variables, words in BAD_SETTINGS:
        for mode in (["--check"], []):
            assert words in single.site("--tags=slurm", *mode, ok=False, **variables).words
    assert single.on("control-0", state) == before
    assert single.as_alice("srun echo fine") == "fine"


def test_a_prolog_from_a_hook_comes_into_force_and_one_that_fails_is_taken_back(single):
    def install(name, script):
        return {"copy": {"dest": f"/etc/{name}", "content": f"#!/bin/sh\n{script}\n", "mode": "0755"}}

    tasks = [install("good", "touch /run/prolog-$SLURM_JOB_USER"), install("bad", "false")]
    single.hook("post", [{"hosts": "compute", "gather_facts": False, "become": True, "tasks": tasks}])
    single.vars["slurm_config"] = {"Prolog": "/etc/good"}
    single.site()
    (single.folder / "hooks/post.yml").unlink()
    words = single.site("--tags=slurm", ok=False, slurm_config={"Prolog": "/etc/bad"}).words
    assert "a job drains control-0 (Prolog error)" in words and "The old files are back" in words
    assert single.as_alice("srun --immediate=60 ls /run/prolog-alice") == "/run/prolog-alice"

    single.on("control-0", "rm /etc/good")
    single.site("--tags=slurm", ok=False)
    assert single.reasons().startswith("control-0 /etc/good is missing")
    del single.vars["slurm_config"]
    single.site("--tags=slurm")
    assert not single.reasons()


@pytest.mark.slow
def test_settings_that_slurmd_cannot_start_with_are_taken_back(single):
    words = single.site("--tags=slurm", ok=False, slurm_plugstack="required nonsense.so").words
    assert "slurmd on control-0 does not start with the new settings" in words and "The old files are back" in words
    single.on("control-0", "systemctl restart slurmd")
    assert single.as_alice("srun echo fine") == "fine"


def test_the_default_partition_stays_until_the_inventory_moves_it(single):
    def default(**more):
        single.vars["cluster_partitions"] = [{"name": "a100", "groups": ["cpu"], **more}, {"name": "cpu"}]
        single.site("--tags=slurm")
        return single.as_alice("srun printenv SLURM_JOB_PARTITION")

    assert default() == "cpu"
    assert default(default=True) == "a100"


def test_the_munge_key_does_not_change_under_a_job(single):
    key = "base64 --wrap=0 /etc/munge/munge.key"
    job, old = single.start_job(""), single.on("control-0", key)
    # As a rotation leaves it, when it is killed before the nodes have the key.
    new = base64.b64encode(b"the key of a rotation that was cut off").decode()
    single.on("control-0", f"sed --in-place --file=- {SECRETS}", f"s|{old}|{new}|")
    assert f"job {job} of alice" in single.site(ok=False).words
    assert single.on("control-0", key) == old
    single.finish_job(job)
    wait_for(lambda: not single.on("control-0", "squeue --noheader"))
    single.site()
    assert single.on("control-0", key) == new


def test_a_partition_with_jobs_does_not_vanish(single):
    job = single.start_job("")
    single.vars["cluster_partitions"] = [{"name": "long", "groups": ["cpu"], "maxtime": "2-0"}]
    assert f"job {job} of alice" in single.site(ok=False).words
    single.finish_job(job)
    single.site()
    assert single.as_alice("sinfo --noheader --format='%P %l'") == "long* 2-00:00:00"


def test_given_secrets_win_and_no_secret_is_ever_printed(single, tmp_path):
    stored = single.on("control-0", f"cat {SECRETS}")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "host"], check=True)
    host_key = (tmp_path / "host").read_text()
    munge_key = base64.b64encode(b"a munge key of the inventory's own").decode()
    single.vars.update(
        secrets_munge_key=munge_key,
        secrets_database_password="$pass;word%s",
        secrets_host_keys={"login": host_key.replace("\n", "\r\n")},
    )
    output = single.site("-vvv", "--diff").output
    assert single.on("control-0", "base64 /etc/munge/munge.key") == munge_key
    assert single.host_key("control-0") in (tmp_path / "host.pub").read_text()
    assert single.as_alice("srun true; sacctmgr --noheader --parsable2 list cluster format=cluster") == single.name
    assert single.on("control-0", f"cat {SECRETS}") == stored

    old = json.loads(stored)
    hidden = [munge_key, "$pass;word%s", old["munge_key"], old["passwords"]["database"]]
    hidden += [key.splitlines()[3] for key in (host_key, old["login_host_key"], old["host_authority"])]
    files = [path.read_text() for path in [single.source / "zz-muster.yml", *single.folder.glob(".muster/*")]]
    journal = single.on("control-0", "journalctl; cat /var/log/slurm/*; ps axww")
    assert [secret for secret in hidden if any(secret in text for text in [output, journal, *files])] == []
    assert single.on("control-0", f"stat --format='%U %a' {SECRETS}") == "root 600"


def test_lost_secrets_never_look_like_a_first_run(single):
    single.on("control-0", f"mv {SECRETS} /root")
    assert "secrets.json is missing, although the volume holds" in single.site(ok=False).words
    single.on("control-0", f"echo '{{\"form' >{SECRETS}")
    assert "it is damaged; restore it" in single.site(ok=False).words
    single.on("control-0", f"mv /root/secrets.json {SECRETS}")


def test_a_state_volume_that_is_not_mounted_stops_the_run(single):
    single.on("control-0", "systemctl stop slurmctld slurmdbd mariadb; umount /var/lib/state")
    assert "the state volume is not mounted" in single.site("--skip-tags=volumes", ok=False).words
    assert single.ssh("control-0", "sudo systemctl start mariadb").returncode != 0
    assert single.on("control-0", "ls -A /var/lib/state") == ""


def test_admin_keys_converge_without_provisioning(single, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "second"], check=True)
    first, second = single.vars["cluster_ssh_keys"][0], (tmp_path / "second.pub").read_text().strip()
    for keys in ([first, second], [first]):
        single.vars["cluster_ssh_keys"] = keys
        assert not single.provision().changed
        single.site("--tags=sshd")
        assert single.on("control-0", "cat ~muster/.ssh/authorized_keys").splitlines() == keys


def test_hooks_run_before_and_after_the_roles(single):
    hooks = single.folder / "hooks"
    hooks.mkdir(exist_ok=True)
    single.vars["etc_hosts_extra_hosts"] = "192.0.2.7 licences\n"
    for name in ("pre", "post"):
        task = {"shell": f"echo {name} $(grep -c licences /etc/hosts) >>/tmp/hooks"}
        (hooks / f"{name}.yml").write_text(yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
    single.site()
    assert single.on("control-0", "cat /tmp/hooks") == "pre 0\npost 1"
    for hook in hooks.iterdir():
        hook.unlink()


def test_a_restart_that_a_failed_run_owed_is_made_by_the_next(single):
    def service(content, *units):
        files = [{"path": "/etc/demo.conf", "content": content}]
        return {"muster.hpc.node_service": {"name": "demo", "files": files, "units": [{"name": it} for it in units]}}

    def start():
        return single.on("control-0", "systemctl show --property=InvocationID chrony")

    single.tasks("all", service("one", "chrony"))
    before = start()
    single.tasks("all", service("two", "no-such-unit", "chrony"), ok=False)
    assert start() == before
    assert single.tasks("all", service("two", "chrony")).changed
    assert start() != before
    assert not single.tasks("all", service("two", "chrony")).changed


def test_a_node_of_unknown_shape_gives_jobs_both_threads_of_a_core(single):
    # To slurmd, this machine's first two processors are then one core.
    shape = 'HWLOC_THISSYSTEM=1\nHWLOC_SYNTHETIC="pack:1 core:1 pu:2"\n'
    single.on("control-0", "cat >/etc/default/slurmd; systemctl restart slurmd", shape)
    processors = single.as_alice("srun --cpus-per-task=2 nproc")
    single.on("control-0", "rm /etc/default/slurmd; systemctl restart slurmd")
    assert processors == "2"
