"""Edits that site.yml alone applies, on a cluster of one node."""

import base64
import json
import subprocess

import pytest
import yaml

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


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"MaxArraySise": 77}, "unrecognized key: MaxArraySise"),
        ({"MailDomain": "a\nSlurmUser=root"}, "slurm_config.MailDomain: a value cannot hold a line break"),
        ({"SchedulerType": "sched/nonsense"}, "The old files are back, and it runs with them"),
    ],
)
def test_a_bad_setting_leaves_slurm_running_as_it_was(single, config, words):
    before = single.on("control-0", "cat /etc/slurm/slurm.conf")
    single.vars["slurm_config"] = config
    assert words in single.site(ok=False).words
    assert single.on("control-0", "cat /etc/slurm/slurm.conf") == before
    assert single.as_alice("srun echo fine") == "fine"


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
    hooks.mkdir()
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
