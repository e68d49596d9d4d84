"""Secrets, and a cluster that comes back from one file."""

import base64

import pytest

from harness.cluster import Cluster, wait_for

pytestmark = pytest.mark.slow

PASSPHRASE = {"backup_passphrase": "a long enough passphrase"}


def munge_key(cluster, host):
    return cluster.on(host, "base64 --wrap=0 /etc/munge/munge.key")


def test_a_secret_is_shown_on_the_screen_and_in_no_log(cluster):
    log = cluster.folder / "log"
    command = cluster.command("adhoc/secrets.yml", "-vvv", secrets_show="munge_key")
    key = munge_key(cluster, "cpu-0")
    assert cluster.execute(command, environment={"ANSIBLE_LOG_PATH": str(log)}).output.count(key) == 1
    assert "Ask control" in log.read_text() and key not in log.read_text()
    assert "there is no such secret" in cluster.adhoc("secrets", ok=False, secrets_show="munge").words


def test_each_secret_rotates_alone(cluster):
    def secrets():
        password = cluster.on("control-0", "grep StoragePass /etc/slurm/slurmdbd.conf")
        return munge_key(cluster, "cpu-1"), password, cluster.host_key("login-0")

    job = cluster.start_job("")
    assert f"job {job} of alice" in cluster.adhoc("secrets", ok=False, secrets_rotate="munge_key").words
    cluster.finish_job(job)
    for place, name in enumerate(["munge_key", "database_password", "host_key:login-0"]):
        before = secrets()
        cluster.adhoc("secrets", secrets_rotate=name)
        assert [old != new for old, new in zip(before, secrets())] == [it == place for it in range(3)]
    assert cluster.run_job("--nodes=2", "echo ran") == "ran"


def test_a_cluster_whose_state_volume_was_destroyed_is_restored(cluster):
    cluster.finish_job(finished := cluster.start_job(""))
    queued = cluster.start_batch("--hold", "echo released")
    keys = munge_key(cluster, "cpu-0"), cluster.host_key("login-0")
    assert "nobody to type" in cluster.adhoc("backup", ok=False).words
    cluster.adhoc("backup", **PASSPHRASE)
    (backup,) = (cluster.folder / "backups").glob("*.age")
    content = backup.read_bytes()
    assert content.startswith(b"age-encryption.org/v1") and base64.b64decode(keys[0]) not in content
    assert backup.stat().st_mode & 0o077 == 0

    cluster.output_of(later := cluster.start_batch("", "true"))
    cluster.provision(cluster_state="absent", cluster_delete_volumes=[f"{cluster.name}-state"])
    assert [it["key"]["label"] for it in cluster.records("volumes")] == ["home"]
    cluster.provision()
    (cut := backup.with_name("cut")).write_bytes(content[:-20])
    assert "damaged or cut short" in cluster.adhoc("restore", ok=False, backup_file=str(cut), **PASSPHRASE).words
    wrong = cluster.adhoc("restore", ok=False, backup_file=str(backup), backup_passphrase="another")
    assert "does not open" in wrong.words
    cluster.adhoc("restore", backup_file=f"backups/{backup.name}", **PASSPHRASE)

    assert (munge_key(cluster, "cpu-0"), cluster.host_key("login-0")) == keys
    wait_for(lambda: cluster.job_state(finished) == "COMPLETED")
    cluster.as_alice(f"scontrol release {queued}")
    assert cluster.output_of(queued) == "released"
    assert int(cluster.start_batch("", "true")) > int(later)


def test_a_restore_over_a_working_cluster_keeps_what_was_there(cluster):
    (backup,) = (cluster.folder / "backups").glob("*.age")
    job = cluster.start_job("")
    assert f"job {job} of alice" in cluster.adhoc("restore", ok=False, backup_file=str(backup), **PASSPHRASE).words
    cluster.finish_job(job)
    assert "/var/lib/state/replaced-" in cluster.adhoc("restore", backup_file=str(backup), **PASSPHRASE).words
    assert cluster.job_state(job) == ""
    kept = cluster.on("control-0", "ls $(ls -d /var/lib/state/replaced-* | tail -n 1)")
    assert kept.split() == ["mariadb", "muster", "slurm", "slurmdbd"]
    assert cluster.run_job("--nodes=2", "echo ran") == "ran"


def test_no_job_of_a_backup_runs_again_until_it_is_released(cluster: Cluster) -> None:
    def queue(fields: str) -> list[str]:
        return cluster.on("control-0", f"squeue --noheader --sort=i --format='{fields}'").splitlines()

    work = "echo $SLURM_JOB_ID >>starts; until [ -e go ]; do sleep 0.2; done; echo result"
    cluster.as_alice("rm -f go starts")
    running = cluster.start_batch("--nodelist=cpu-0 --output=result.txt", work)
    once = cluster.start_batch("--nodelist=cpu-0 --no-requeue", work)
    array = cluster.start_batch("--nodelist=cpu-1 --array=1-4%1", f"[ $SLURM_ARRAY_TASK_ID = 1 ] || {{ {work}; }}")
    queued = cluster.start_batch(f"--dependency=afterany:{running}", work)
    forbidden = cluster.start_batch("--begin=now+1day", work)
    cluster.until(lambda: len(cluster.as_alice("cat starts || true").split()) == 3)
    cluster.on("control-0", f"scontrol hold {forbidden}; scontrol update NodeName=cpu-1 State=DRAIN Reason='bad fan'")
    backup = cluster.folder / "with-jobs.age"
    backup.unlink(missing_ok=True)
    cluster.adhoc("backup", backup_file=str(backup), **PASSPHRASE)
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=RESUME")
    cluster.as_alice("touch go")
    cluster.output_of(later := cluster.start_batch(f"--dependency=afterany:{queued}:{array}:{once}", "true"))
    starts = cluster.as_alice("cat starts")

    words = cluster.adhoc("restore", backup_file=str(backup), **PASSPHRASE).words
    held = [running, f"{array}_[2-4]", queued, forbidden]
    assert sorted(queue("%i,%Q,%N")) == sorted(f"{job},0," for job in held)
    assert all(f"job {job} of alice" in words for job in held)
    assert f"so they are cancelled: job {once} of alice." in words
    assert cluster.node_states() == {"cpu-0": "idle", "cpu-1": "drained"} and cluster.reasons() == "cpu-1 bad fan"
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=RESUME")

    cluster.adhoc("restart_slurm")
    cluster.output_of(new := cluster.start_batch("--nodes=2", "true"))
    assert int(new) > int(later)
    assert (cluster.as_alice("cat starts"), cluster.as_alice("cat result.txt")) == (starts, "result")

    assert cluster.ssh("alice@login-0", f"scontrol release {forbidden}").returncode
    cluster.as_alice(f"scontrol release {running}; scontrol update JobId={running} StartTime=now")
    cluster.until(lambda: cluster.as_alice("cat starts") == f"{starts}\n{running}")


def test_restored_jobs_of_every_kind_free_their_nodes_and_start_no_pool_node(cluster: Cluster) -> None:
    def state(job: str) -> str:
        return cluster.on("control-0", f"squeue --noheader --format=%T --jobs={job} | sort -u")

    cluster.add_pool(["gpu-0"])
    cluster.up()
    pooled = cluster.start_job("--partition=gpu")
    suspended = cluster.start_job("--partition=cpu --nodelist=cpu-0")
    cluster.on("control-0", f"scontrol suspend {suspended}")
    mixed = cluster.submit("--partition=cpu --nodelist=cpu-0 : --partition=cpu --nodelist=cpu-1")
    cluster.until(lambda: state(mixed) == "RUNNING")
    cluster.as_alice("salloc --no-shell --partition=cpu --nodelist=cpu-1")
    backup = cluster.folder / "with-pool.age"
    cluster.adhoc("backup", backup_file=str(backup), **PASSPHRASE)
    cluster.as_alice("scancel --me")
    cluster.await_off(["gpu-0"])

    words = cluster.adhoc("restore", backup_file=str(backup), **PASSPHRASE).words
    queue = cluster.on("control-0", "squeue --noheader --format=%i,%Q,%N").split()
    assert sorted(queue) == sorted(f"{job},0," for job in (pooled, suspended, f"{mixed}+0", f"{mixed}+1"))
    assert "so they are cancelled: job" in words and not cluster.running(["gpu-0"])
    assert cluster.run_job("--partition=gpu", "hostname -s") == "gpu-0"
