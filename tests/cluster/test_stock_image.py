"""The roles install their packages on a node that has only what a distribution's cloud image has."""

import pytest

from harness import packages
from harness.cluster import ROOT

pytestmark = pytest.mark.slow

RECIPE = ROOT / "modules/providers/src/local/image/cluster.packages"


def test_the_roles_install_their_packages_from_the_sites_mirror(new_cluster):
    cluster = new_cluster(compute=(), node_image_name="debian-13-stock", site_network_repositories=[packages.SOURCE])
    cluster.vars["site_network_only_these"] = True
    cluster.join("site_network", "control")
    cluster.provision()
    cluster.await_boot("control-0")
    assert cluster.on("control-0", "command -v slurmd munged mariadbd chronyd mkfs.xfs || true") == ""

    for_the_roles = RECIPE.read_text().split("# To build")[0]
    packages.offer(cluster, "control-0", [name for line in for_the_roles.splitlines()[1:] for name in line.split()])
    cluster.site()
    assert cluster.as_alice("srun --mpi=pmix echo installed") == "installed"
    assert cluster.on("control-0", "systemctl is-system-running --wait || systemctl --failed") == "running"
    assert not cluster.site().changed
