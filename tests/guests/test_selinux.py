"""An enforcing kernel and firewalld, on a guest that poses as Rocky Linux. The policy is Debian's."""

import base64

import pytest

from harness import rpms
from harness.vm_commercial import on_google_cloud, private_network

ROLES = "--tags=system,volumes,mariadb"
HOST = "control-0"
DATABASE = "/var/lib/state/mariadb"
QUERY = "mariadb --skip-column-names --execute='select @@datadir'"
# A machine outside the cluster.
NEIGHBOUR = """
ip netns add neighbour
ip link add near type veth peer far netns neighbour
ip address add 192.0.2.1/24 dev near
ip link set near up
ip -netns neighbour address add 192.0.2.2/24 dev far
ip -netns neighbour link set far up
systemd-run --quiet socat TCP-LISTEN:6817,fork,reuseaddr 'EXEC:echo heard'
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with private_network() as network:
        yield on_google_cloud(tmp_path_factory.mktemp("selinux"), network, "selinux")


@pytest.fixture(scope="module")
def cluster(server):
    cluster = server.cluster
    with server.running():
        disguise = f"exec < <(base64 --decode)\n{rpms.disguise(9)}\nln -s /etc/mysql/mariadb.conf.d /etc/my.cnf.d"
        cluster.on(HOST, disguise, base64.b64encode(rpms.archive(9).read_bytes()).decode())
        assert cluster.on(HOST, "systemctl start firewalld; getenforce") == "Permissive"
        # The guest has less memory than the flavor of the mock.
        cluster.vars |= {"system_selinux": "enforcing", "mariadb_buffer_pool_size": 32}
        cluster.site(ROLES)
        yield cluster


def test_mariadb_runs_confined_on_a_new_volume(cluster):
    assert cluster.on(HOST, "getenforce") == "Enforcing"
    assert ":mysqld_t:" in cluster.on(HOST, "ps --no-headers -o label -C mariadbd")
    assert cluster.on(HOST, QUERY) == f"{DATABASE}/data/"


def test_a_denial_is_shown_and_lost_labels_are_mended(cluster):
    cluster.on(HOST, f"systemctl stop mariadb; chcon --recursive --type=unlabeled_t {DATABASE}")
    start = {"muster.hpc.node_service": {"name": "database", "units": [{"name": "mariadb"}]}}
    said = cluster.tasks(HOST, start, ok=False).words
    assert "SELinux has denied" in said and "system_r:mysqld_t" in said and "object_r:unlabeled_t" in said
    cluster.site("--tags=mariadb")
    assert cluster.on(HOST, QUERY) == f"{DATABASE}/data/"


def test_firewalld_admits_only_those_whom_it_trusts(cluster):
    def is_heard():
        return cluster.ssh(HOST, "sudo ip netns exec neighbour socat -u TCP:192.0.2.1:6817 -").stdout == "heard\n"

    cluster.on(HOST, NEIGHBOUR)
    assert not is_heard()
    cluster.tasks(HOST, {"muster.hpc.node_system": {"trusted": ["192.0.2.2"]}})
    assert is_heard()


def test_the_mode_outlasts_a_reboot_and_goes_with_its_variable(server, cluster):
    server.reboot()
    assert cluster.on(HOST, f"getenforce; systemctl start mariadb; {QUERY}").split() == [
        "Enforcing",
        f"{DATABASE}/data/",
    ]
    del cluster.vars["system_selinux"]
    cluster.site("--tags=system")
    assert cluster.on(HOST, "getenforce; grep ^SELINUX= /etc/selinux/config").split() == [
        "Permissive",
        "SELINUX=permissive",
    ]
