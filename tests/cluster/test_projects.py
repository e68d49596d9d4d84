"""Projects, shared volumes and each job's own /tmp."""

import json

import pytest

from harness.cluster import Cluster, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments")) as cluster:
        alice = cluster.vars["basic_users_users"][0]
        cluster.vars["basic_users_users"] += [
            alice | {"name": "bob", "uid": 2002},
            alice | {"name": "eve", "uid": 2003},
        ]
        yield cluster.up()


def test_a_project_needs_its_share(cluster):
    run = cluster.site(ok=False, basic_users_groups=[{"name": "chemistry", "project": True}])
    assert "set project_volume_size" in run.words


def test_a_project_has_a_folder_and_an_account_that_follow_its_members(cluster):
    def runs_in_the_project(name):
        return cluster.ssh(f"{name}@login-0", "srun --account=chemistry true").returncode == 0

    running, queued = cluster.start_job(""), cluster.start_batch("--hold", "echo ran")
    alice, bob, _ = cluster.vars["basic_users_users"]
    alice["groups"] = bob["groups"] = ["chemistry"]
    cluster.vars |= {"project_volume_size": 1, "scratch_volume_size": 1}
    cluster.vars["basic_users_groups"] = [{"name": "chemistry", "project": True}]
    cluster.up()
    assert "No changes" in cluster.site("--tags=slurm").plan
    cluster.finish_job(running)
    cluster.as_alice(f"scontrol release {queued}")
    assert cluster.output_of(queued) == "ran"

    cluster.as_alice("srun sh -c 'echo one | tee /project/chemistry/notes /scratch/alices'")
    assert cluster.ssh("bob@login-0", "echo two >>/project/chemistry/notes").returncode == 0
    assert "denied" in cluster.ssh("eve@login-0", "cat /project/chemistry/notes").stderr
    assert [runs_in_the_project(name) for name in ("alice", "bob", "eve")] == [True, True, False]
    assert cluster.ssh("eve@login-0", "srun true").returncode == 0
    # Her jobs kept her in the catch-all until now.
    assert "alice in users" in cluster.site("--tags=slurm").words
    assert not cluster.site().changed

    cluster.on(
        "control-0", "sacctmgr --immediate add account visitors; sacctmgr --immediate add user bob Account=visitors"
    )
    bob["groups"] = []
    cluster.site()
    assert not runs_in_the_project("bob")
    assert cluster.ssh("bob@login-0", "srun --account=visitors true").returncode == 0


def test_guests_and_users_who_have_left_keep_no_account(cluster):
    def accounts(name):
        return cluster.on("control-0", f"sacctmgr --noheader --parsable2 show assoc user={name} format=account").split()

    def submits(name, options):
        return cluster.ssh("login-0", f"sudo -u {name} sbatch --chdir=/ {options} --hold --wrap true").returncode == 0

    def set_guests(count):
        cluster.vars["basic_users_guest_count"] = count
        cluster.site("--tags=basic_users,slurm")

    set_guests(2)
    # Where an earlier release put the guests whom it had locked.
    cluster.on("control-0", "sacctmgr -i add user guest001 Account=users DefaultAccount=users")
    assert submits("guest002", "") and submits("eve", "")
    users = cluster.vars["basic_users_users"]
    cluster.vars["basic_users_users"] = users[:1]
    set_guests(0)
    # Those with a job stay until it has ended, and can submit no other.
    assert [accounts(name) for name in ("guest001", "bob", "guest002")] == [[], ["visitors"], ["guests"]]
    assert not submits("guest002", "") and not submits("eve", "")
    assert not cluster.site("--tags=basic_users").changed

    cluster.on("control-0", "scancel --user=guest002")
    cluster.vars["basic_users_users"] = users
    set_guests(2)
    assert [accounts(name) for name in ("guest001", "eve")] == [["guests"], ["users"]]
    assert [submits(name, "") for name in ("guest001", "guest002", "eve")] == [True] * 3
    assert not submits("guest001", "--account=users --nodes=2 --exclusive --time=30-0")
    cluster.on("control-0", "scancel --state=PENDING")


def test_one_share_goes_and_comes_back_with_its_files_and_touches_no_other(cluster):
    def mounts():
        return cluster.on("cpu-0", "findmnt --noheadings --output=TARGET,ID | grep -oE '/(home|project|scratch) .*'")

    before = mounts().splitlines()
    del cluster.vars["scratch_volume_size"]
    cluster.up()
    assert mounts().splitlines() == [line for line in before if "scratch" not in line]
    cluster.vars["scratch_volume_size"] = 1
    cluster.up()
    assert cluster.as_alice("srun cat /scratch/alices") == "one"


def test_no_share_is_taken_from_a_running_job(cluster: Cluster) -> None:
    job = cluster.start_job("--nodelist=cpu-0")
    named = f"job {job} of alice on cpu-0"
    # Control refuses for its volume, and the job's node for its mount.
    for options in (["--tags=volumes,nfs"], ["--tags=nfs", "--limit=cpu-0"]):
        words = cluster.site(*options, ok=False, project_volume_size=None).words
        assert "/project under these jobs" in words and named in words and "cluster_end_jobs=true" in words

    exports = "/etc/exports.d/muster.exports"
    cluster.on("control-0", f"mkdir -p /etc/exports.d; echo '/exports/project 127.0.0.1(rw)' >{exports}")
    stop_exporting = {"muster.hpc.nfs_exports": {"folders": ["/exports/home"]}}
    assert named in cluster.tasks("control-0", stop_exporting, ok=False).words
    cluster.on("control-0", f"grep project {exports}; rm {exports}")

    for host in ("control-0", "login-0", "cpu-0", "cpu-1"):
        cluster.on(host, "mountpoint /project")
    words = cluster.site("--tags=nfs", "--limit=cpu-0", project_volume_size=None, cluster_end_jobs=True).words
    assert f"Ended {named}" in words and cluster.ssh("cpu-0", "mountpoint /project").returncode
    cluster.site("--tags=nfs", "--limit=cpu-0")


def test_no_mount_changes_under_a_running_job(cluster: Cluster) -> None:
    def mounts(*given: dict) -> dict:
        return {"muster.hpc.node_service": {"name": "demo", "mounts": list(given)}}

    mount = {"path": "/mnt/demo", "source": "tmpfs", "type": "tmpfs"}
    automounted = {"format": 1, "files": [], "lines": [], "units": ["autofs"]}
    changes = {
        "remount /mnt/demo": mounts(mount | {"options": ["ro"]}),
        "mount /mnt/demo from other": mounts(mount | {"source": "other"}),
        "hide the files in /mnt/used": mounts(mount, mount | {"path": "/mnt/used"}),
        "unmount the shares of cvmfs": {"muster.hpc.node_retire": {}},
    }
    job = cluster.start_job("--nodelist=cpu-0")
    cluster.on("cpu-0", "mkdir -p /mnt/used/folder /etc/muster/services")
    cluster.on("cpu-0", "cat >/etc/muster/services/cvmfs.json", json.dumps(automounted))
    words = cluster.tasks("cpu-0", mounts(mount), *(task | {"ignore_errors": True} for task in changes.values())).words
    assert [change for change in changes if f"This would {change} under these jobs" not in words] == []
    cluster.finish_job(job)
    cluster.tasks("cpu-0", mounts(), {"muster.hpc.node_retire": {}})


def test_bad_shares_are_named_before_any_change(cluster):
    shares = [{"path": "/etc/x", "source": "a:/b"}, {"path": "/data", "source": "a b", "type": "cephfs"}]
    words = cluster.site("--tags=nfs", ok=False, nfs_shares=shares).words
    assert all(f"nfs_shares{key}" in words for key in ("[0].path", "[1].source", "[1].user"))


def test_each_job_has_its_own_tmp_on_the_ephemeral_disk(cluster):
    cluster.compute["cpu-0"] = {"node_volumes": [{"label": "spare", "size": 1}]}
    cluster.up()
    cluster.on(
        "cpu-0", "mkdir /dev/disk/by-label; ln -s $(findmnt -no SOURCE /mnt/spare) /dev/disk/by-label/ephemeral0"
    )
    cluster.site()
    job = cluster.submit("--nodelist=cpu-0", "echo mine >/tmp/note; sleep 3000")
    wait_for(lambda: cluster.on("cpu-0", "find /mnt/spare -name note"))
    assert cluster.as_alice("srun --nodelist=cpu-0 ls -A /tmp | grep note || true") == ""
    assert cluster.as_alice("ssh cpu-0 cat /tmp/note") == "mine"
    cluster.as_alice(f"scancel {job}")
    wait_for(lambda: not cluster.on("cpu-0", "find /mnt/spare -name note 2>/dev/null || true"))


def test_private_tmp_does_not_change_under_a_job(cluster):
    job = cluster.start_job("")
    assert "at which no job runs" in cluster.site(slurm_private_tmp=False).words
    assert cluster.as_alice(f"srun --jobid={job} --overlap echo stepped") == "stepped"
    cluster.finish_job(job)


def test_an_absent_user_keeps_account_and_home_while_a_job_needs_them(cluster):
    def submit(options):
        script = "until test -e go; do sleep 0.2; done; srun true"
        return cluster.ssh("bob@login-0", f"sbatch --parsable {options} --wrap '{script}'").stdout.strip()

    running, queued = submit("--nodelist=cpu-0"), submit("--hold")
    wait_for(lambda: cluster.job_state(running) == "RUNNING")
    bob = cluster.vars["basic_users_users"][1]
    bob |= {"state": "absent", "remove": True}
    named = ", ".join(sorted([running, queued]))
    assert f"because of Slurm job {named}" in cluster.site("--tags=basic_users").words
    cluster.on("control-0", "touch /home/bob/go")
    wait_for(lambda: cluster.job_state(running) == "COMPLETED")
    bob["force"] = True
    cluster.site("--tags=basic_users")
    assert cluster.on("control-0", "squeue --noheader; getent passwd bob || true") == ""


def test_a_new_munge_key_needs_all_nodes(cluster):
    run = cluster.site("--limit=control-0", ok=False, secrets_munge_key="a" * 64)
    assert "run site.yml without --limit" in run.words
