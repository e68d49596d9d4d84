"""Control saves the state and the shared volumes through restic. The tests go in order."""

import json
import time

import pytest

from harness import packages, s3
from harness.cluster import Cluster, wait_for

pytestmark = pytest.mark.slow

PASSPHRASE = "a long enough passphrase"
FILES = r"""
mkdir -p thesis/'a [draft]*' /project/chemistry/runs
head -c 20000000 /dev/urandom >thesis/data; truncate --size=1G thesis/sparse
ln thesis/data hard; ln -s thesis/data soft
echo first >thesis/'a [draft]*'/$'line\nbreak'; mkfifo pipe; chmod 2750 thesis; touch --date=2020-01-01 old
echo shared >/project/chemistry/runs/résultat
"""
# Names, kinds, modes, owners, links, times of files, and contents.
LISTING = r"""cd /exports
find home/* project/* -printf '%p %y %m %U %G %l\n' -type f -printf '%n %s %T@\n' -exec sha256sum {} \; | sort"""
HISTORY = "sacct --allusers --starttime=2020-01-01 --parsable2 --format=JobID,User,Account,State,Start,End,NodeList"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3.serve(tmp_path_factory.mktemp("s3")) as running:
        yield running


def provision(cluster, server):
    cluster.provision()
    cluster.await_boot("control-0")
    packages.install(cluster, "control-0", ["restic"])
    server.plug(cluster)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, server):
    settings = {"backup_repository": f"s3:{s3.URL}/backups", "backup_passphrase": PASSPHRASE, **s3.KEYS}
    settings |= {"project_volume_size": 1, "basic_users_groups": [{"name": "chemistry", "gid": 3000, "project": True}]}
    with Cluster(tmp_path_factory.mktemp("environments"), ["cpu-0"], **settings) as cluster:
        cluster.vars["basic_users_users"][0]["groups"] = ["chemistry"]
        cluster.vars["basic_users_guest_count"] = 1
        cluster.join("backup", "control")
        provision(cluster, server)
        yield cluster


def backups(cluster):
    return [line.split("  ")[1] for line in cluster.on("control-0", "muster backup").splitlines() if "  " in line]


def problem(cluster):
    return json.loads(cluster.on("control-0", "muster alerts"))["backup"]


def test_the_first_run_makes_the_bucket_and_the_repository(cluster):
    cluster.site()
    assert cluster.on("control-0", "muster backup") == "There is no backup yet."


def test_bad_settings_are_refused_and_the_good_ones_stay(cluster):
    for variable, value, words in [
        ("backup_passphrase", "another long passphrase", "it does not open"),
        ("backup_secret_key", "wrong", "control cannot use"),
        ("backup_schedule", "at times", "it names no time to come"),
        ("backup_repository", "/exports/home/backups", "would be lost with it"),
        ("backup_repository", "backups", "write it as"),
    ]:
        assert words in cluster.site(ok=False, **{variable: value}).words
    assert not cluster.site().changed


def test_the_timer_makes_a_backup_and_old_ones_go(cluster):
    cluster.as_alice(FILES)
    cluster.run_job("", "true")
    keep = {"last": 2, "daily": 0, "weekly": 0, "monthly": 0}
    cluster.site(backup_schedule="*:*:0/5", backup_keep=keep)
    first = wait_for(lambda: backups(cluster))[0]
    wait_for(lambda: first not in backups(cluster), 200)
    cluster.site()
    wait_for(lambda: cluster.ssh("control-0", "systemctl is-active muster-backup").returncode)
    assert len(backups(cluster)) == 2 and cluster.doctor() == [[], []]
    assert cluster.ssh("control-0", "muster backup").returncode


def test_a_folder_comes_back_as_of_a_date_beside_what_is_there(cluster):
    date = backups(cluster)[-1]
    cluster.as_alice("echo second | tee thesis/a*/line*")
    cluster.on("control-0", "muster backup now")
    cluster.adhoc("restore", restore_folder="/home/alice/thesis/a [draft]*", restore_date=date)
    assert (
        cluster.as_alice("cat thesis/a*/line* restored-*/thesis/a*/line*; ls restored-*/thesis")
        == "second\nfirst\na [draft]*"
    )
    for words, variables in {
        "has no /home/alice/other": {"restore_folder": "/home/alice/other"},
        "restore_fodler: restore.yml has no such variable": {"restore_fodler": "/home/alice"},
        "give the whole path": {"restore_folder": "/home/alice/../../etc"},
        "the oldest backup is of": {"restore_folder": "/home/alice", "restore_date": "2020-01-01"},
        "is empty": {"restore_folder": ""},
    }.items():
        assert words in cluster.adhoc("restore", ok=False, **variables).words
    cluster.as_alice("rm -r restored-*")
    assert (
        "without --limit" in cluster.adhoc("restore", "--limit=login-0", ok=False, restore_folder="/home/alice").words
    )
    assert "has no" in cluster.adhoc("restore", "--check", ok=False, restore_folder="/home/alice/other").words
    cluster.adhoc("restore", "--check", restore_folder="/home/alice/thesis")
    assert "restored" not in cluster.as_alice("ls")


def test_the_homes_do_not_leave_the_backups_unasked_and_are_missed_in_a_restore(cluster):
    less = {"backup_volumes": ["project"], "backup_keep": {"daily": 1}}
    plan = cluster.site(ok=False, cluster_auto_approve=False, **less).plan
    assert "stop backing up /home" in plan and "delete the backups" in plan
    cluster.site(backup_volumes=["project"])
    cluster.on("control-0", "muster backup now")
    cluster.site()
    assert "has no homes, so nothing was changed" in cluster.adhoc("restore", ok=False).words


def test_a_failed_or_missed_backup_is_a_fault(cluster):
    cluster.on("control-0", "ip link set bucket down; ! muster backup now; ip link set bucket up")
    assert "the last backup has failed" in cluster.doctor(ok=False)[0][0]
    assert "the last backup has failed" in cluster.adhoc("status").words
    cluster.on("control-0", "muster backup now")
    assert not problem(cluster)
    path = "/var/lib/state/muster/backup.json"
    record = cluster.on("control-0", f"cat {path}")
    cluster.on("control-0", f"cat >{path}", json.dumps(json.loads(record) | {"due": int(time.time()) - 600}))
    assert "was missed" in problem(cluster)
    cluster.on("control-0", f"cat >{path}", record)


def test_everything_comes_back_after_the_cluster_and_its_volumes_were_deleted(cluster, server):
    def all_of_it():
        users = cluster.on("login-0", "getent passwd alice guest001; getent shadow guest001 | cut -d: -f2")
        return cluster.on("control-0", LISTING), cluster.on("control-0", HISTORY), users, cluster.host_key("login-0")

    before = all_of_it()
    assert "résultat" in before[0] and "COMPLETED" in before[1]
    cluster.on("control-0", "muster backup now")
    cluster.remove()
    assert cluster.resources() == {"servers": 0, "volumes": 0, "networks": 0}
    provision(cluster, server)
    cluster.adhoc("restore")
    assert all_of_it() == before
    assert json.loads(cluster.on("control-0", "cat /var/lib/state/muster/backup.json"))["last_success"]
    assert cluster.run_job("", "cat /project/chemistry/runs/*") == "shared"
    cluster.on("control-0", "muster backup now")
    assert cluster.doctor() == [[], []] and not cluster.site().changed


def test_an_empty_cluster_of_the_name_does_not_push_the_backups_out(cluster, server):
    cluster.remove()
    provision(cluster, server)
    assert "has the backups of an earlier cluster" in cluster.site(ok=False).words
    cluster.on("control-0", "usermod --login carol --home /home/carol alice")
    assert "uid 2001 owns /home/alice in that backup" in cluster.adhoc("restore", ok=False).words
    cluster.on("control-0", "usermod --login alice --home /home/alice carol")
    assert " /home/.muster-replaced/" in cluster.adhoc("restore").words
    assert cluster.as_alice("cat thesis/a*/line*") == "second"


def test_a_folder_and_sftp_work_too_and_switching_off_takes_the_keys_away(cluster):
    cluster.inventory["control"]["hosts"]["control-0"] = {"node_volumes": [{"label": "backups", "size": 1}]}
    cluster.provision()
    sftp = {
        "backup_ssh_key": cluster.key.read_text().replace("\n", "\r\n"),
        "backup_host_key": cluster.host_key("login-0"),
    }
    for settings in [
        {"backup_repository": "/mnt/backups/restic"},
        {"backup_repository": "sftp:alice@login-0:/tmp/r", **sftp},
    ]:
        cluster.site(**settings)
        cluster.on("control-0", "muster backup now")
        assert len(backups(cluster)) == 1
    del cluster.inventory["backup"]
    assert "switch off backup" in cluster.site().words
    cluster.on("control-0", "! grep -rs 'long enough' /etc; ! systemctl is-active muster-backup.timer")
    assert cluster.doctor() == [[], []]
