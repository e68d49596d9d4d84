"""Debian's packages for nodes, which have no route to a mirror."""

import hashlib
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness.cluster import STORE, as_root
from harness.sandbox import TOOLS

# Runs a script in a throwaway overlay of the image, with this machine's apt settings. It is to fill /repository.
IN_IMAGE = r"""
image=$1 work=$2 script=$3; shift 3
mount -t overlay -o "lowerdir=$image,upperdir=$work/upper,workdir=$work/work" overlay "$work/root"
apt-config dump | grep -E '^Acquire::(Check-|https?::)' >"$work/root/etc/apt/apt.conf.d/host" || true
cp /etc/resolv.conf /etc/hosts "$work/root/etc/"
mount --rbind /dev "$work/root/dev"
mount -t proc proc "$work/root/proc"
mount --mkdir --bind "$work/repository" "$work/root/repository"
chroot "$work/root" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 sh -ec "$script" script "$@" </dev/null
rm -rf "$work/upper" "$work/work"
"""
DOWNLOAD = """
apt-get --quiet update
apt-get --quiet install --download-only --yes --no-install-recommends "$@"
cp /var/cache/apt/archives/*.deb /repository
"""
# SchedMD's own packages, as a site builds them. The source is the one that Debian's archive keeps.
BUILD_SLURM = r"""
sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/source.list
apt-get --quiet update
mkdir -p /build/source && cd /build
apt-get --quiet source --download-only slurm-wlm
tar --extract --strip-components=1 --directory=source --file slurm-wlm_*.orig.tar.*z
cp /var/lib/dpkg/status status
apt-get --quiet --yes --no-install-recommends build-dep ./source
(cd source && DEB_BUILD_OPTIONS='noopt noautodbgsym parallel=2' DEB_CFLAGS_APPEND=-g0 dpkg-buildpackage -b -uc -us)
# What they need beyond the image.
apt-get clean
apt-get --quiet --yes --no-install-recommends --download-only -o Dir::State::status=/build/status install \
  ./slurm-smd_*.deb ./slurm-smd-client_*.deb ./slurm-smd-slurm*d_*.deb ./slurm-smd-sackd_*.deb
find . /var/cache/apt/archives -maxdepth 1 -name '*.deb' -exec cp {} /repository ';'
"""
SOURCE = "deb [trusted=yes] file:/srv/repository ./"


def _repository(image, packages, script):
    archive = TOOLS / "repositories" / f"{image}-{hashlib.sha256(str(packages).encode()).hexdigest()[:8]}.tar"
    if archive.exists():
        return archive
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as name:
        work = Path(name)
        for folder in ("upper", "work", "root", "repository"):
            (work / folder).mkdir()
        root = STORE / "images" / image / "root"
        as_root("unshare", "--mount", "bash", "-ec", IN_IMAGE, "in-image", root, work, script, *packages)
        with (work / "repository/Packages").open("w") as index:
            subprocess.run(["dpkg-scanpackages", "."], cwd=work / "repository", stdout=index, check=True)
        with tarfile.open(work / "tar", "w") as tar:
            tar.add(work / "repository", "repository")
        (work / "tar").rename(archive)
    return archive


def offer(cluster, host, packages, script=DOWNLOAD):
    """Puts what the node lacks of them in a repository on it, which `SOURCE` names."""
    # The host itself may have an image that a test has built on top of control's.
    archive = _repository(cluster.server("control-0")["disk"]["image"], packages, script)
    cluster.tasks(host, {"unarchive": {"src": str(archive), "dest": "/srv"}})


def offer_alone(cluster, host, packages):
    """That repository becomes the node's only one."""
    cluster.await_boot(host)
    cluster.on(host, "cat >/etc/apt/sources.list; rm -f /etc/apt/sources.list.d/*", SOURCE)
    offer(cluster, host, packages)


def install(cluster, hosts, packages):
    """`hosts` is one name, or a list."""
    offer(cluster, hosts, packages)
    for host in [hosts] if isinstance(hosts, str) else hosts:
        cluster.on(host, "DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get install --yes /srv/repository/*.deb")
