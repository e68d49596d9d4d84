"""One cluster's life under the operator, on the test cloud. The tests go in order."""

import http.client
import ssl
import subprocess

import pytest
import yaml

from harness.caas_operator import Operator
from harness.cloud_cluster import id_of, in_use, new_network
from harness.cluster import wait_for
from harness.sandbox import ROOT

pytestmark = pytest.mark.leads_up

UI_META = ROOT / "environments/.caas/ui-meta"
COMMENT = "{{ lookup('pipe', 'false') }} it's mine"


class Portal:
    """What the portal's user has and does."""

    def __init__(self, folder, project, repository):
        self.project, self.folder = project, folder
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", COMMENT, "-f", folder / "key"], check=True)
        public = id_of(project, "network", "networks", "public")
        network = new_network(project, "portal-internal", "192.168.3.0/24")
        new_network(project, "portal-storage", "192.168.4.0/24")
        router = project.create("routers", name="portal", external_gateway_info={"network_id": public})["id"]
        (subnet,) = (it["id"] for it in project.list("subnets") if it["network_id"] == network)
        project.call("network", "PUT", f"/routers/{router}/add_router_interface", {"subnet_id": subnet})
        floating = project.create("floatingips", floating_network_id=public)
        self.address = floating["floating_ip_address"]
        self.image = id_of(project, "image", "images", "debian-13")
        small, medium = (id_of(project, "compute", "flavors", name) for name in ("small", "medium"))
        self.operator = Operator(
            folder / "operator",
            project,
            repository,
            "caas-1",
            "7-samurai",
            cluster_image=self.image,
            home_volume_type_fast="fast",
            cluster_network="portal-internal",
            cluster_storage_network="portal-storage",
            cluster_external_network="public",
            cluster_floating_network="public",
            cluster_user_ssh_public_key=(folder / "key.pub").read_text(),
            cluster_floating_ip=floating["id"],
            login_flavor=small,
            control_flavor=medium,
            compute_flavor=small,
            compute_count=2,
            home_volume_size=2,
            state_volume_size=1,
            use_home_volume_type_fast=True,
            cluster_run_validation=True,
        )

    def ssh(self, script):
        """The user accepts the first host key, and no other."""
        options = ["StrictHostKeyChecking=accept-new", f"UserKnownHostsFile={self.folder}/known_hosts", "BatchMode=yes"]
        ssh = ["ssh", "-F", "/dev/null", "-i", self.folder / "key", *(f"-o{option}" for option in options)]
        command = [*self.project.cloud.prefix, *ssh, f"azimuth@{self.address}", f"set -e; {script}"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start_job(self, node):
        job = self.ssh(f"sbatch --parsable --output=/dev/null --nodelist={node} --wrap 'sleep 3000'")
        wait_for(lambda: self.ssh(f"squeue --noheader --format=%T --jobs={job}") == "RUNNING")
        return job

    def nodes(self):
        return self.ssh("sinfo --noheader --format='%N %T'")

    def servers(self):
        return {it["name"].split(".")[0]: (it["id"], it["image"]["id"]) for it in self.project.list("servers")}

    def secrets(self):
        return self.ssh("ssh control-0 sudo sha256sum /etc/munge/munge.key /etc/ssh/muster_host_key")


@pytest.fixture(scope="module")
def portal(cloud, site_repository, tmp_path_factory):
    project = cloud.new_project()
    portal = Portal(tmp_path_factory.mktemp("portal"), project, site_repository)
    portal.before = in_use(project)
    yield portal
    project.purge()


@pytest.fixture(scope="module")
def new_image(portal):
    """Another image that boots, as the site would upload it."""
    return portal.project.new_image("debian-13-patched", testcloud_rootfs="/srv/guest")


def test_creation_gives_the_address_and_leaks_nothing(portal):
    job = portal.operator.run()
    assert job.outputs == {"cluster_access_ip": portal.address, "portal_url": f"https://{portal.address}/"}
    assert job.result_of("Run the tests")["tested"] == ["compute-0", "compute-1"]
    assert "site.extras:1.0.0 was installed" in job.log
    assert [it for it in job.text.splitlines() if "WARNING" in it and "ara_" not in it] == []
    munge_key = portal.ssh("sudo base64 --wrap=0 /etc/munge/munge.key")
    assert [it for it in (portal.operator.secret, munge_key, "PRIVATE KEY") if it in job.log] == []


def test_the_portal_answers_at_the_public_address(portal):
    unchecked = ssl._create_unverified_context()
    client = http.client.HTTPConnection(portal.address)
    with unchecked.wrap_socket(portal.project.cloud.connect(portal.address, 443)) as client.sock:
        client.request("GET", "/hub/login")
        assert "password_input" in client.getresponse().read().decode()
    ports = {rule["port_range_min"] for rule in portal.project.list("security_group_rules")}
    assert ports == {None, 22, 80, 443}


def test_the_form_reached_the_cloud(portal):
    plain, fast = (yaml.safe_load((UI_META / f"slurm-infra{it}.yml").read_text()) for it in ("", "-fast-volume-type"))
    assert {it["name"] for it in fast["parameters"]} <= portal.operator.variables.keys()
    assert plain == fast | {
        "parameters": [it for it in fast["parameters"] if it["name"] != "use_home_volume_type_fast"]
    }
    volumes = {it["name"]: (it["size"], it["volume_type"]) for it in portal.project.list("volumes")}
    assert volumes["7-samurai-home"] == (2, "fast")
    assert volumes["7-samurai-state"][0] == 1 and volumes["7-samurai-state"][1] != "fast"
    servers = portal.project.list("servers")
    flavors = {it["name"].split(".")[0]: it["flavor"]["original_name"] for it in servers}
    assert flavors == {"control-0": "medium", "login-0": "small", "compute-0": "small", "compute-1": "small"}
    assert {tuple(sorted(it["addresses"])) for it in servers} == {("portal-internal", "portal-storage")}


def test_the_portals_user_has_sudo_and_runs_a_job(portal):
    assert portal.ssh("sudo whoami; ssh compute-1 sudo whoami") == "root\nroot"
    assert COMMENT in portal.ssh("cat .ssh/authorized_keys")
    assert portal.ssh("echo thesis >thesis; srun --job-name=first --nodes=2 cat thesis") == "thesis\nthesis"


@pytest.mark.slow
def test_growing_touches_no_job_and_no_secret(portal):
    job, secrets, servers = portal.start_job("compute-0"), portal.secrets(), portal.servers()
    portal.operator.variables["compute_count"] = 3
    assert portal.operator.run().result_of("Run the tests")["tested"] == ["compute-1", "compute-2"]
    assert portal.ssh(f"squeue --noheader --format=%T --jobs={job}; scancel {job}") == "RUNNING"
    assert portal.secrets() == secrets
    assert servers.items() < portal.servers().items()


@pytest.mark.slow
def test_a_shrink_or_a_patch_that_would_end_a_job_names_it_and_changes_nothing(portal, new_image):
    job, before = portal.start_job("compute-2"), portal.servers()
    for change in ({"compute_count": 2}, {"cluster_image": new_image, "compute_count": 4}):
        error = portal.operator.run(ok=False, **change).error
        assert f"job {job} of azimuth on compute-2" in error and "scancel" in error
    assert portal.servers() == before
    assert "drain" not in portal.nodes()
    portal.ssh(f"scancel {job}")


def test_shrinking(portal):
    portal.operator.variables |= {"compute_count": 1, "cluster_run_validation": False}
    portal.operator.run()
    assert sorted(portal.servers()) == ["compute-0", "control-0", "login-0"]
    assert portal.nodes() == "compute-0 idle"


@pytest.mark.slow
def test_a_patch_that_is_cut_off_is_finished_by_the_next_with_homes_and_history(portal, new_image):
    secrets, servers = portal.secrets(), portal.servers()
    portal.ssh("for host in login-0 control-0 compute-0; do ssh $host sudo touch /root/marker; done")
    portal.operator.variables["cluster_image"] = new_image
    portal.operator.run(ok=False, timeout_at="server control-0: rebuilding")
    assert portal.operator.run().outputs == {
        "cluster_access_ip": portal.address,
        "portal_url": f"https://{portal.address}/",
    }
    assert portal.servers() == {host: (server, new_image) for host, (server, _) in servers.items()}
    assert portal.ssh("for host in login-0 control-0 compute-0; do ssh $host sudo ls /root; done") == ""
    assert portal.secrets() == secrets
    assert portal.ssh("srun cat thesis") == "thesis"
    assert portal.ssh("sacct --allocations --noheader --parsable2 --format=State --name=first") == "COMPLETED"


def test_a_job_with_nothing_to_do_changes_nothing_though_the_image_is_gone(portal, new_image):
    portal.project.call("image", "DELETE", f"/images/{new_image}")
    assert portal.operator.run().changed == []


def test_a_node_that_fails_is_named_with_its_cause_in_the_last_message(portal):
    portal.ssh(
        "ssh compute-0 sudo ln -sf /bin/false /usr/local/sbin/chronyd; ssh compute-0 sudo rm /etc/chrony/chrony.conf"
    )
    error = portal.operator.run(ok=False).error
    assert "compute-0: chrony: " in error and "/etc/chrony/chrony.conf" in error


def test_a_host_key_that_is_not_the_recorded_one_stops_the_job(portal):
    swap = "rm muster_host_key*; ssh-keygen -q -t ed25519 -N '' -f muster_host_key; systemctl reload ssh"
    portal.start_job("compute-0")
    portal.ssh(f"ssh control-0 'sudo sh -s' <<'END'\ncd /etc/ssh; {swap}\nEND")
    error = portal.operator.run(ok=False).error
    assert "control-0: It" in error and "does not answer with its recorded ssh host key" in error


def test_deletion_waits_for_no_job_and_leaves_the_project_as_it_was(portal):
    assert portal.operator.delete().outputs is None
    assert in_use(portal.project) == portal.before
    assert portal.operator.delete().changed == []
