"""Stock Debian on virtual machines that Muster did not make, with plain folders over kernel NFS."""

from harness.own_machines import OwnCluster

MACHINES = ["head", "node1"]


class OwnGuests(OwnCluster):
    slowness = 4


def test_one_command_makes_a_cluster_that_runs_mpi_and_another_takes_it_off(cloud, tmp_path):
    project = cloud.new_project()
    try:
        site = OwnGuests(tmp_path, project, MACHINES, "debian-13-genericcloud", "guest", ansible_ssh_timeout=120)
        site.compute = MACHINES
        site.vars["site_services"] = [{"name": "mpi", "packages": ["gcc", "libc6-dev", "libopenmpi-dev"]}]
        site.learn_keys().site()
        assert sorted(line.split()[3] for line in site.run_mpi_job()) == ["head:", "node1:"]
        assert site.on("node1", "findmnt --noheadings --output=FSTYPE /cluster/home") == "nfs4"
        assert [site.from_outside("head", port) for port in (22, 2049, 6817)] == [True, False, False]
        assert not site.site().changed

        site.restart("head", "node1")
        site.until(lambda: set(site.node_states().values()) == {"idle"}, 400)
        assert site.as_alice("srun --nodelist=node1 ls hello.c") == "hello.c"

        site.adhoc("release", cluster_state="absent")
        assert site.on("head", "ls /exports/home/alice/hello.c; exportfs -s") == "/exports/home/alice/hello.c"
        assert site.on("node1", "grep -c /cluster/home /proc/mounts || true") == "0"
        assert [site.as_admin(host, "id -u") for host in MACHINES] == ["0", "0"]
    finally:
        project.purge()
