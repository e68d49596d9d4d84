"""The roles install their packages on a node that has only what a distribution's cloud image has."""

import subprocess
import tarfile

from harness.cluster import ROOT, STORE, as_root, wait_for

RECIPE = ROOT / "modules/providers/src/local/image/cluster.packages"

# Runs in a throwaway overlay of the stock image, with this machine's apt settings.
DOWNLOAD = r"""
image=$1 work=$2; shift 2
mount -t overlay -o "lowerdir=$image,upperdir=$work/upper,workdir=$work/work" overlay "$work/root"
apt-config dump | grep -E '^Acquire::(Check-|https?::)' >"$work/root/etc/apt/apt.conf.d/host" || true
cp /etc/resolv.conf /etc/hosts "$work/root/etc/"
mount --rbind /dev "$work/root/dev"
chroot "$work/root" apt-get --quiet update
chroot "$work/root" apt-get --quiet install --download-only --yes --no-install-recommends "$@"
cp "$work"/root/var/cache/apt/archives/*.deb "$work/repository"
rm -rf "$work/upper" "$work/work"
"""


def repository(image, work):
    """What the roles need, as a flat repository: nodes have no route to a mirror."""
    for folder in ("upper", "work", "root", "repository"):
        (work / folder).mkdir(parents=True)
    for_the_roles = RECIPE.read_text().split("# To build")[0]
    packages = [name for line in for_the_roles.splitlines()[1:] for name in line.split()]
    as_root("unshare", "--mount", "bash", "-ec", DOWNLOAD, "download", image, work, *packages)
    with (work / "repository/Packages").open("w") as index:
        subprocess.run(["dpkg-scanpackages", "."], cwd=work / "repository", stdout=index, check=True)
    with tarfile.open(work / "repository.tar", "w") as archive:
        archive.add(work / "repository", "repository")
    return work / "repository.tar"


def test_the_roles_install_their_packages(new_cluster, tmp_path):
    cluster = new_cluster(compute=(), node_image_name="debian-13-stock")
    cluster.provision()
    wait_for(lambda: cluster.ssh("control-0", "cloud-init status --wait").stdout)
    assert cluster.on("control-0", "command -v slurmd munged mariadbd chronyd mkfs.xfs || true") == ""

    archive = repository(STORE / "images" / cluster.server("control-0")["disk"]["image"] / "root", tmp_path / "apt")
    source = {"dest": "/etc/apt/sources.list", "content": "deb [trusted=yes] file:/srv/repository ./\n"}
    cluster.tasks("all", {"unarchive": {"src": str(archive), "dest": "/srv"}}, {"copy": source})
    cluster.site()
    assert cluster.as_alice("srun --mpi=pmix echo installed") == "installed"
    assert cluster.on("control-0", "systemctl is-system-running --wait || systemctl --failed") == "running"
    assert not cluster.site().changed
