"""`cluster_provider: none`, on machines that the test has made. The tests go in order."""

import pytest

from harness.cluster import wait_for
from harness.own_machines import ADMIN, PASSWORD, OwnCluster

MACHINES = ["head", "node1", "node2"]
# Its own Slurm, a user with files, and an ssh that takes passwords.
LIVED_IN = """
echo ClusterName=old >/etc/slurm/slurm.conf
head -c 64 /dev/urandom | install -o munge -m 400 /dev/stdin /etc/munge/munge.key
useradd --create-home --uid 1500 bob
echo thesis >/home/bob/thesis
echo 'PasswordAuthentication yes' >/etc/ssh/sshd_config.d/40-site.conf
"""
STATE = r"find /etc /home /usr/local /cluster /exports -type f ! -name '.sudo_*' -printf '%p %C@\n' 2>/dev/null | sort"


@pytest.fixture(scope="module")
def site(cloud, tmp_path_factory):
    project = cloud.new_project()
    try:
        site = OwnCluster(tmp_path_factory.mktemp("environments"), project, MACHINES).learn_keys()
        # The stand-in for NFS can serve only a whole disk.
        site.disk = site.add_disk("head")
        site.host_vars["head"] = {"node_volumes": [{"label": "home", "device": site.disk}]}
        site.on("node1", LIVED_IN)
        site.old_key = site.on("node1", "sha256sum </etc/munge/munge.key")
        yield site
    finally:
        project.purge()


def test_the_first_run_shows_what_it_takes_over_and_asks(site):
    before = [site.on(host, STATE) for host in MACHINES]
    words = site.site(ok=False, cluster_auto_approve=False).words
    for phrase in ("the Slurm that is there", "munge, which gets another key", "no longer takes passwords"):
        assert phrase in words
    assert f"{site.disk}, which is blank and is formatted" in words and "nobody to confirm" in words
    assert [site.on(host, STATE) for host in MACHINES] == before


@pytest.mark.slow
def test_what_would_hide_files_or_mix_up_users_is_refused(site):
    alice = site.vars["basic_users_users"][0]
    for edit, words in [
        ({"home_mount_point": "/home"}, "/home is in use, and a mount there would hide its files"),
        ({"basic_users_users": [alice | {"uid": 1500}]}, "bob"),
        ({"basic_users_users": [alice | {"name": ADMIN}]}, "Muster comes in by that account"),
        ({"ansible_become_password": "wrong"}, "Its account cannot become root"),
        ({"cluster_known_hosts": "key.pub", "ansible_ssh_args": "-oControlPath=none"}, "Its ssh host key is not known"),
        ({"node_pool": True}, "node_pool"),
    ]:
        assert words in site.site("--check", ok=False, **edit).words
    assert "there is nothing to provision" in site.provision(ok=False).words
    assert "never reimages" in site.rebuild(ok=False).words


@pytest.mark.leads_up
def test_one_command_makes_a_cluster_that_runs_mpi(site):
    assert PASSWORD not in site.site("-vvvv").output
    assert sorted(line.split()[3] for line in site.run_mpi_job()) == ["node1:", "node2:"]
    assert site.as_alice("pwd") == "/cluster/home/alice"
    assert site.on("node1", "cat /home/bob/thesis") == "thesis"
    assert [site.as_admin(host, "id -u") for host in MACHINES] == ["0"] * 3
    assert site.on("head", "sinfo --Node --noheader --format=%c | uniq") == site.on("node1", "nproc --all")
    assert not site.site().changed
    assert site.doctor()[0] == []


def test_only_the_nodes_reach_the_inner_ports(site):
    assert [site.from_outside("head", it) for it in (22, 6817, 6819, 2049)] == [True, False, False, False]
    assert not site.from_outside("node1", 6818)


@pytest.mark.slow
def test_it_is_all_there_after_a_reboot(site):
    site.adhoc("reboot")
    assert not site.from_outside("head", 6817)
    assert site.run_job("--nodelist=node1", "ls hello.c") == "hello.c"
    assert not site.site().changed
    assert "idle" in site.adhoc("status").words


@pytest.mark.slow
def test_hooks_and_the_other_playbooks_become_root_there(site):
    site.adhoc("restart_slurm")
    site.adhoc("backup", backup_passphrase="correct horse battery staple")
    site.tasks("node2", {"copy": {"dest": "/root/hooked", "content": "yes"}})
    assert site.on("node2", "cat /root/hooked") == "yes"


@pytest.mark.slow
def test_no_edit_puts_the_homes_out_of_sight(site):
    assert "would be out of sight" in site.site(ok=False, node_volumes=[]).words
    assert "it belongs to the cluster" in site.site("--check", ok=False, cluster_name="other").words
    assert site.as_alice("ls hello.c") == "hello.c"


@pytest.mark.leads_up
def test_a_machine_is_released_with_its_data_and_its_old_settings(site):
    site.vars["basic_users_users"].append({"name": "bob", "uid": 1500})
    assert "node1: take over the account bob, whose files stay in /home/bob" in site.site().words
    site.released.append("node1")
    assert "it is still the cluster's" in site.adhoc("release", ok=False).words
    site.compute.remove("node1")
    site.released.clear()
    assert "The cluster's key is still on node1" in site.site().words
    site.released.append("node1")
    assert "still on" not in site.site().words
    site.adhoc("release")
    assert site.on("node1", "cat /etc/slurm/slurm.conf; su - bob -c 'cat thesis'") == "ClusterName=old\nthesis"
    assert site.on("node1", "sha256sum </etc/munge/munge.key") == site.old_key
    left = (
        "find /etc /usr/local /var/cache -ipath '*muster*' ! -path '/etc/cloud/*'; grep -i muster /etc/fstab /etc/hosts"
    )
    assert site.on("node1", f"{left} || true; pgrep -l 'slurm|munge' || true").split() == [
        "/etc/muster",
        "/etc/muster/basic_users.json",
    ]
    assert site.from_outside("node1", 6818) and site.as_admin("node1", "id -u") == "0"
    assert site.ssh("alice@node1", "true").returncode != 0
    assert not site.adhoc("release").changed


@pytest.mark.slow
def test_the_cluster_is_taken_off_and_made_again_with_its_files_and_history(site):
    job = site.start_job("")
    assert "job" in site.adhoc("release", ok=False, cluster_state="absent").words
    site.finish_job(job)
    site.adhoc("release", cluster_state="absent")
    assert site.on("head", "pgrep -l 'slurm|munge|mariadb' || true") == ""
    assert site.on("head", "ls /exports/home/alice/hello.c")
    site.compute.append(site.released.pop())
    site.site()
    assert site.run_job("--nodelist=node1", "ls hello.c") == "hello.c"
    assert wait_for(lambda: site.job_state(job)) == "COMPLETED"


@pytest.mark.slow
def test_one_machine_with_plain_folders_is_a_whole_cluster(project, tmp_path):
    alone = OwnCluster(tmp_path, project, ["desk"]).learn_keys()
    alone.site()
    assert alone.run_job("", "pwd; hostname") == "/cluster/home/alice\ndesk"
    alone.restart("desk")
    assert alone.run_job("", "echo again") == "again"
    assert not alone.site().changed
