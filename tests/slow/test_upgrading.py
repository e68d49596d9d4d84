"""A cluster that an earlier commit built is taken over by this one. `MUSTER_UPGRADE_FROM` names another commit."""

import os
import subprocess

from harness.cluster import ENVIRONMENT, PLAYBOOKS, ROOT, Cluster

FIRST_RELEASE = "0582b2f"


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, capture_output=True, text=True).stdout.split()


def earlier_commit():
    """The latest release."""
    releases = git("tag", "--list", "v*", "--merged=HEAD^", "--sort=-version:refname")
    return os.environ.get("MUSTER_UPGRADE_FROM") or [*releases, FIRST_RELEASE][0]


def test_jobs_homes_secrets_and_history_outlive_an_upgrade(tmp_path):
    (old := tmp_path / "old").mkdir()
    git("archive", f"--output={old}.tar", earlier_commit())
    subprocess.run(["tar", "--extract", "--touch", f"--file={old}.tar"], cwd=old, check=True)
    # In a shared folder, cargo would take one commit's output for the other's.
    build = ENVIRONMENT | {"CARGO_TARGET_DIR": str(ROOT / ".cache/slow/earlier")}
    subprocess.run(["tools/build.sh", os.uname().machine], cwd=old, env=build, check=True)

    with Cluster(tmp_path, basic_users_guest_count=1) as cluster:
        (alice,) = cluster.vars["basic_users_users"]
        cluster.vars["basic_users_users"].append(alice | {"name": "Bob", "uid": 2002})
        # The first is the default, and must stay so when another comes before it.
        cluster.vars["cluster_partitions"] = [{"name": "cpu"}]
        cluster.playbooks, cluster.environment["ANSIBLE_CONFIG"] = old / "ansible", str(old / "ansible.cfg")
        cluster.up()
        cluster.finish_job(finished := cluster.start_job(""))
        running = cluster.start_job("--nodes=2")
        cluster.as_alice("echo kept >thesis")

        def lasting():
            ids = sorted(it["id"] for kind in ("servers", "volumes") for it in cluster.records(kind))
            return ids, cluster.host_key("login-0"), cluster.on("cpu-0", "sha256sum /etc/munge/munge.key")

        before = lasting()
        cluster.playbooks, cluster.environment = PLAYBOOKS, dict(ENVIRONMENT)
        cluster.vars["cluster_partitions"].insert(0, {"name": "all", "groups": ["cpu"]})
        assert not cluster.provision().changed
        assert cluster.site().changed and not cluster.site().changed
        cluster.finish_job(running)
        assert cluster.ssh("Bob@login-0", "srun printenv SLURM_JOB_PARTITION").stdout == "cpu\n"

        cluster.rebuild()
        assert lasting() == before
        cluster.add_pool(["gpu-0"])
        cluster.vars["cluster_partitions"].append({"name": "gpu"})
        cluster.up()
        assert cluster.run_job("--partition=gpu", "cat thesis") == "kept"
        assert cluster.job_state(finished) == "COMPLETED"
