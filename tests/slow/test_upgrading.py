"""A cluster that an earlier commit built is taken over by this one. `MUSTER_UPGRADE_FROM` names another commit."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.browser import Visitor, chromium
from harness.cluster import ENVIRONMENT, ROOT, Cluster
from harness.vault import keep_in_vault, secrets_on_control

FIRST_RELEASE = "0582b2f"
VAULT = {"vault_backup_passphrase": "the-passphrase-of-the-backups", "vault_staging_secret": "another-clouds-secret"}


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True).stdout.split()


def earlier_commit():
    """The latest release."""
    releases = git("tag", "--list", "v*", "--merged=HEAD^", "--sort=-version:refname")
    return os.environ.get("MUSTER_UPGRADE_FROM") or [*releases, FIRST_RELEASE][0]


@pytest.fixture(scope="module")
def old(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A checkout of that commit, with its binaries."""
    old = tmp_path_factory.mktemp("old")
    git("archive", f"--output={old}.tar", earlier_commit())
    subprocess.run(["tar", "--extract", "--touch", f"--file={old}.tar"], cwd=old, check=True)
    # In a shared folder, cargo would take one commit's output for the other's.
    build = ENVIRONMENT | {"CARGO_TARGET_DIR": str(ROOT / ".cache/slow/earlier")}
    subprocess.run(["tools/build.sh", os.uname().machine], cwd=old, env=build, check=True)
    return old


def run_from(cluster: Cluster, checkout: Path) -> None:
    cluster.playbooks, cluster.environment["ANSIBLE_CONFIG"] = checkout / "ansible", str(checkout / "ansible.cfg")


def test_jobs_homes_secrets_and_history_outlive_an_upgrade(old: Path, tmp_path: Path) -> None:
    with Cluster(tmp_path, basic_users_guest_count=1) as cluster:
        (alice,) = cluster.vars["basic_users_users"]
        cluster.vars["basic_users_users"].append(alice | {"name": "Bob", "uid": 2002})
        alice["groups"] = ["optics"]
        cluster.vars |= {"project_volume_size": 1, "basic_users_groups": [{"name": "optics", "project": True}]}
        # The first is the default, and must stay so when another comes before it.
        cluster.vars["cluster_partitions"] = [{"name": "cpu"}]
        run_from(cluster, old)
        cluster.up()
        cluster.finish_job(finished := cluster.start_job(""))
        running = cluster.start_job("--nodes=2")
        cluster.as_alice("echo kept >thesis")

        def lasting():
            ids = sorted(it["id"] for kind in ("servers", "volumes") for it in cluster.records(kind))
            return ids, cluster.host_key("login-0"), cluster.on("cpu-0", "sha256sum /etc/munge/munge.key")

        before = lasting()
        run_from(cluster, ROOT)
        cluster.vars["cluster_partitions"].insert(0, {"name": "all", "groups": ["cpu"]})
        assert not cluster.provision().changed
        assert cluster.site().changed and not cluster.site().changed
        cluster.finish_job(running)
        assert cluster.as_alice("srun printenv SLURM_JOB_ACCOUNT") == "optics"
        assert cluster.ssh("Bob@login-0", "srun printenv SLURM_JOB_PARTITION").stdout == "cpu\n"

        cluster.rebuild()
        assert lasting() == before
        cluster.add_pool(["gpu-0"])
        cluster.vars["cluster_partitions"].append({"name": "gpu"})
        cluster.up()
        assert cluster.run_job("--partition=gpu", "cat thesis") == "kept"
        assert cluster.job_state(finished) == "COMPLETED"


def test_a_cluster_with_a_pool_and_the_portal_is_taken_over_with_no_harm(old: Path, tmp_path: Path) -> None:
    with Cluster(tmp_path, compute=["cpu-0"], basic_users_guest_count=2) as cluster, chromium() as browser:
        (cluster.source / "common.yml").write_text((old / "environments/common/inventory/groups.yml").read_text())
        cluster.add_pool(["gpu-0", "gpu-1"])
        keep_in_vault(cluster, VAULT)
        cluster.vars["backup_passphrase"] = "{{ vault_backup_passphrase }}"
        cluster.vars["basic_users_users"].append({"name": "bob", "uid": 2002, "sudo": "bob ALL=(ALL) NOPASSWD:ALL"})
        run_from(cluster, old)
        cluster.up()
        cluster.finish_job(finished := cluster.start_job("--partition=cpu"))
        running = [cluster.start_job(f"--no-requeue {it}") for it in ("-p cpu --mem=100", "-p gpu --nodelist=gpu-0")]
        cluster.as_alice("echo kept >thesis")
        # It brings ssh's settings up to date.
        cluster.provision()
        portal, passphrases = f"https://{cluster.server('login-0')['address']}/", cluster.guests()
        guest = Visitor(browser, portal).sign_in("guest001", passphrases["guest001"])
        guest.page.wait_for_selector("#partition")
        guest.start("terminal", memory=0.5)
        guest.page.wait_for_selector(".xterm-screen")
        terminal = cluster.on("control-0", "squeue --noheader --user=guest001 --format=%i")

        def lasting() -> dict[str, object]:
            files = "sha256sum /etc/munge/munge.key /etc/sudoers.d/*-user /home/*/.ssh/*"
            accounts = "getent passwd alice bob guest001; getent shadow alice bob guest001"
            certificates = "find /var/lib/caddy/muster -name '*.crt' -exec sha256sum {} + | sort"
            return {
                "resources": sorted(it["id"] for kind in ("servers", "volumes") for it in cluster.records(kind)),
                "host keys": [cluster.host_key(host) for host in ("control-0", "login-0", "gpu-0")],
                "files": cluster.on("control-0", files),
                "accounts": [cluster.on(host, accounts) for host in ("login-0", "gpu-0")],
                "passphrases": cluster.guests(),
                "associations": cluster.on("control-0", "sacctmgr --parsable2 show associations"),
                "certificates": cluster.on("login-0", certificates),
            }

        before = lasting()
        assert "root.crt" in str(before["certificates"])
        if earlier_commit() == FIRST_RELEASE:
            assert secrets_on_control(cluster, VAULT) == VAULT.keys()

        run_from(cluster, ROOT)
        assert not cluster.provision(cluster_auto_approve=False).changed
        plan = cluster.site(cluster_auto_approve=False).plan
        print(plan)
        assert "nothing harmful" in plan
        assert lasting() == before
        assert secrets_on_control(cluster, VAULT) == set()
        again = cluster.site(cluster_auto_approve=False)
        assert not again.changed and "No changes" in again.plan, again.output

        assert [cluster.job_state(job) for job in (finished, *running)] == ["COMPLETED", "RUNNING", "RUNNING"]
        # An upgrade may sign everybody out, but their sessions' jobs go on.
        Visitor(browser, portal).sign_in("guest001", passphrases["guest001"]).page.wait_for_selector(".xterm-screen")
        assert cluster.job_state(terminal) == "RUNNING"
        assert cluster.run_job("--partition=gpu --nodelist=gpu-1", "cat thesis; id -u bob") == "kept\n2002"
        for job in running:
            cluster.finish_job(job)
        cluster.await_off(["gpu-0", "gpu-1"])
