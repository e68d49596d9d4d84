"""Packages on Rocky Linux, with real dnf and rpm and a mirror that has only the real repositories' names."""

import pytest
import yaml

from harness import rpms
from harness.sandbox import ROOT

GOLDEN = ROOT / "modules/services/tests/golden"
RECIPES = ROOT / "modules/providers/src/local/image"
MAKERS = ["openhpc", "cuda", "cernvm", "ceph"]


def disguise(host, release, *makers):
    host.run("bash", "-ec", rpms.disguise(release), stdin=rpms.archive(release).read_bytes())
    host.write("/etc/yum.repos.d/makers.repo", "".join(map(rpms.repository, makers)))


def requests(release, pattern):
    return [
        request for path in GOLDEN.glob(pattern.format(f"el{release}")) for request in yaml.safe_load(path.read_text())
    ]


def system_of_control(release):
    (args,) = (it["args"] for it in requests(release, "everything/{}/control-0.yml") if it["module"] == "node_system")
    return args


def packages_in(value):
    """Those that a request names, at any depth. npm's and conda's are not the distribution's."""
    for key, inner in value.items():
        if key == "packages":
            yield from [name for names in inner.values() for name in names] if isinstance(inner, dict) else inner
        elif key == "grafana" and inner:
            yield "grafana"
        elif key not in ("npm", "conda") and isinstance(inner, dict):
            yield from packages_in(inner)


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def install(host, *packages):
    return host.module("node_service", name="demo", packages=packages)


@pytest.mark.parametrize("release", [8, 9])
def test_every_package_of_every_service_is_in_a_repository_that_the_node_has(host, release):
    disguise(host, release, *MAKERS)
    profile = "case $1 in current) cat /run/profile ;; select) echo $3 >/run/profile ;; esac"
    host.add_program("authselect", f"rpm --quiet --query authselect && {profile}")
    assert succeeded(host.module("node_system", **system_of_control(release)))["changed"]
    wanted = {name for request in requests(release, "*/{}/*-0.yml") for name in packages_in(request["args"])}
    assert {"slurm-ohpc", "grafana", "httpd"} < wanted
    succeeded(install(host, *wanted))

    versions = host.sh("rpm --query --queryformat='%{VERSION} ' nodejs mariadb-server").split()
    assert versions == ["22", {8: "10.11", 9: "10.5"}[release]]
    assert not succeeded(host.module("node_system", **system_of_control(release)))["changed"]
    assert host.module("node_facts")["has_ssh_penalties"] == (release == 9)


@pytest.mark.slow
def test_the_mirror_refuses_what_the_real_repositories_refuse(host):
    disguise(host, 9, "openhpc")
    assert "Unable to find a match: node-exporter" in install(host, "node-exporter")["msg"]
    succeeded(install(host, "epel-release"))
    succeeded(install(host, "node-exporter"))
    assert "Unable to find a match" in install(host, "golang-github-prometheus")["msg"]
    assert "nothing provides lua-filesystem" in install(host, "lmod-ohpc")["msg"]


@pytest.mark.slow
def test_a_stream_is_enabled_from_the_sites_own_mirror_and_again_after_a_reset(host):
    disguise(host, 8)
    host.sh("dnf --assumeyes module enable mariadb:10.3; dnf --assumeyes module reset mariadb; dnf clean all")
    host.sh(f"sed -i 's#{rpms.MIRROR}#/out-of-reach#' /etc/yum.repos.d/rocky.repo")
    succeeded(host.module("site_network", repositories=[rpms.repository("appstream")], only_these=True))
    assert succeeded(host.module("node_system", streams=["mariadb:10.11"]))["changed"]
    succeeded(install(host, "mariadb-server"))
    assert host.sh("rpm --query --queryformat='%{VERSION}' mariadb-server") == "10.11"


@pytest.mark.slow
def test_the_recipe_of_the_image_rocky_9_installs_what_the_roles_need(host):
    """The packages are empty, so nothing can be run inside the image."""
    host.run("sh", "-c", "mkdir /var/mirror; tar -xC /var/mirror", stdin=rpms.archive(9).read_bytes())
    names = ["baseos", "appstream", "crb", "extras", "epel", "openhpc"]
    host.write("/var/repositories/own.repo", "".join(rpms.repository(it, mirror="/var/mirror") for it in names))
    host.add_program("chroot", "true")
    host.sh("mkdir -p /var/image/etc/profile.d")
    listed = [name for line in (RECIPES / "rocky.rpms").read_text().splitlines() for name in line.split("#")[0].split()]
    host.run("unshare", "--mount", "sh", "-eu", RECIPES / "rocky.sh", "/var/image", "/var/repositories", *listed)

    installed = host.sh("rpm --dbpath=/var/image/var/lib/rpm --query --all --queryformat='%{NAME}=%{VERSION} '").split()
    assert "nodejs=22" in installed
    needed = {name for request in requests(9, "core/{}/*-0.yml") for name in packages_in(request["args"])}
    # A container mounts no share.
    assert needed - {it.split("=")[0] for it in installed} == {"nfs-utils", "ceph-common"}


@pytest.fixture
def selinux(host):
    """Only its mode. tests/cluster/test_rocky.py has the real tools for its policy."""
    host.sh("rm /etc/os-release; printf 'ID=rocky\\nVERSION_ID=9.8\\n' >/etc/os-release; echo Enforcing >/run/mode")
    host.write(
        "/etc/selinux/config", "# SELINUX= takes one of three values.\nSELINUX=enforcing\nSELINUXTYPE=targeted\n"
    )
    host.sh("rm -f /etc/dnf/automatic.conf")
    host.add_program("selinuxenabled", "! grep -q Disabled /run/mode")
    host.add_program("getenforce", "cat /run/mode")
    modes = "enforcing) echo Enforcing ;; permissive) echo Permissive ;; *) exit 1 ;;"
    host.add_program("setenforce", f"case $1 in {modes} esac >/run/mode")
    host.add_program("semanage", '[ "$*" = export ]')
    return lambda: host.sh("getenforce; grep ^SELINUX= /etc/selinux/config").split()


def test_selinuxs_mode_is_set_for_now_and_the_next_boot_and_goes_back_when_unset(host, selinux):
    def converge(**args):
        return succeeded(host.module("node_system", takes_back=True, **args))["changed"]

    assert not converge()
    assert converge(selinux="permissive", check=True) and selinux() == ["Enforcing", "SELINUX=enforcing"]
    assert converge(selinux="permissive") and selinux() == ["Permissive", "SELINUX=permissive"]
    assert not converge(selinux="permissive")
    assert converge() and selinux() == ["Enforcing", "SELINUX=enforcing"]

    host.sh("setenforce permissive")
    assert not converge()
    assert converge(selinux="enforcing") and selinux() == ["Enforcing", "SELINUX=enforcing"]


def test_enforcing_is_refused_before_any_change_on_a_node_that_runs_without_selinux(host, selinux):
    host.sh("echo Disabled >/run/mode")
    before = host.snapshot()
    assert "unset system_selinux" in host.module("node_system", selinux="enforcing", packages=["tar"])["msg"]
    assert not succeeded(host.module("node_system", selinux="permissive"))["changed"]
    assert host.snapshot() == before


def test_a_name_cannot_become_a_second_command_of_semanage(host, selinux):
    result = host.module("node_system", booleans=["a\nlogin -D"], labelled_like={"/my data": "/home"})
    assert "booleans" in result["msg"] and "labelled_like" in result["msg"]
