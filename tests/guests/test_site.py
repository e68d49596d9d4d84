"""site.yml on Debian's cloud image, and what only a node with its own kernel, disks and power can show."""

import re
import secrets

from harness.guest_cloud import await_success

HOSTS = ["control-0", "login-0"]
ALL_ARE_IDLE = 'test "$(sinfo --noheader --format=%T)" = idle'
MPI = ["gcc", "libc6-dev", "openmpi-bin", "libopenmpi-dev"]


def size_gb(cluster, host, path):
    return round(int(cluster.on(host, f"df --block-size=1 --output=size {path}").split()[-1]) / 2**30)


def test_the_packages_come_from_the_clouds_mirror(cloud, cluster):
    served = (cloud.logs / "mirror.log").read_text()
    for package in ("slurmctld", "slurmd", "mariadb-server", "nfs-kernel-server", "chrony"):
        assert re.search(rf'/{package}\.deb HTTP/1.1" 200', served)
        assert f"install {package}:" in cluster.on("control-0", "cat /var/log/dpkg.log")


def test_no_unit_has_failed_and_the_images_own_stay_enabled(cluster):
    for host in HOSTS:
        assert cluster.on(host, "systemctl --failed --no-legend") == ""
        assert cluster.on(host, "systemctl is-enabled unattended-upgrades systemd-resolved").split() == ["enabled"] * 2


def test_a_job_writes_to_a_home_on_kernel_nfs(cluster):
    assert cluster.mounted("login-0", "/home", "FSTYPE") == "nfs4"
    cluster.as_alice("srun --nodelist=login-0 sh -c 'echo $SLURMD_NODENAME >from-a-job'")
    assert cluster.on("control-0", "cd /exports/home/alice; cat from-a-job; stat -c %U from-a-job") == "login-0\nalice"


def test_a_second_run_changes_nothing(cluster):
    for run in (cluster.provision(), cluster.site()):
        assert not run.changed, run.output


def test_a_job_over_its_memory_is_killed(cluster):
    fill = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    cluster.as_alice(f"srun --mem=400 {fill}")
    job = cluster.start_batch("--mem=100", fill)
    await_success(cluster, "control-0", f"sudo sacct --jobs={job} --format=State%20 | grep OUT_OF_MEMORY")
    await_success(cluster, "alice@login-0", f"grep oom_kill slurm-{job}.out")


def test_the_homes_are_encrypted_on_the_clouds_disks(cloud, cluster):
    def copies(label):
        file = f"/srv/state/volumes/{cluster.volume(label)['id']}/data"
        return int(cloud.on_host(f"grep --count --text {words} {file} || true"))

    words = secrets.token_hex(16)
    cluster.on("control-0", f"echo {words} | tee /exports/home/words /var/lib/state/words; sync")
    assert copies("state") > 0 and copies("home") == 0


def test_an_admin_who_may_not_make_keys_is_told_which_role_is_missing(cloud, cluster):
    first = cluster.project
    cluster.sign_in_with(cloud.new_member(first.id, first.name, f"{first.user}-second", roles=["member"]).auth)
    try:
        cluster.login_vars["node_volumes"] = [{"label": "data", "size": 1, "type": "encrypted"}]
        assert "Most clouds ask for the role `creator`" in cluster.provision(ok=False).words
    finally:
        del cluster.login_vars["node_volumes"]
        cluster.sign_in_with(first.auth)


def test_an_encrypted_volume_grows_while_it_is_exported(cluster):
    assert size_gb(cluster, "login-0", "/home") == 1
    cluster.vars["home_volume_size"] = 3
    cluster.provision()
    cluster.site("--tags=volumes")
    assert size_gb(cluster, "login-0", "/home") == 3


def test_the_cluster_returns_from_a_power_cut_with_login_before_control(cluster):
    cluster.as_alice("echo kept >before-the-cut; sync before-the-cut")
    cluster.cut_power(*HOSTS)

    cluster.power_on("login-0")
    await_success(cluster, "login-0", "true")
    has_failed = "sudo journalctl --boot --unit=home.mount --grep='Failed with result'"
    assert cluster.ssh("login-0", has_failed).returncode == 1, "The admin was kept out until /home had failed."
    await_success(cluster, "login-0", has_failed)
    cluster.power_on("control-0")
    await_success(cluster, "control-0", ALL_ARE_IDLE)
    await_success(cluster, "alice@login-0", "test -e before-the-cut")

    assert cluster.as_alice("srun --nodes=2 cat before-the-cut").split() == ["kept"] * 2
    run = cluster.site()
    assert not run.changed, run.output


def test_a_rebuilt_node_has_a_new_disk_and_keeps_its_identity_and_homes(cluster):
    cluster.on("login-0", "touch /root/old-disk")
    cluster.as_alice("echo kept >before-the-rebuild")
    before = (cluster.host_key("login-0"), cluster.public_address())
    cluster.rebuild("--limit=login-0")
    assert cluster.ssh("login-0", "sudo test ! -e /root/old-disk").returncode == 0
    assert (cluster.host_key("login-0"), cluster.public_address()) == before
    assert cluster.as_alice("srun --nodelist=login-0 cat before-the-rebuild") == "kept"


def test_an_mpi_job_spans_two_guests(cluster):
    cluster.vars["site_services"] = [{"name": "mpi", "packages": ["openmpi-bin"]}]
    cluster.login_vars["site_services"] = [{"name": "mpi", "packages": MPI}]
    cluster.site("--tags=site_services")
    ranks = [f"rank {rank} on {host}" for rank, host in enumerate(HOSTS)]
    assert [re.match(r"rank \d on [\w-]+", line)[0] for line in cluster.run_mpi_job()] == ranks
