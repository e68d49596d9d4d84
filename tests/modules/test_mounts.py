"""A mount is saved for the next boot only once it is known to work."""

import pytest

from harness.sandbox import Sandbox

PATH = "/var/data"


def mount(host: Sandbox, options: str, source: str = "tmpfs", check: bool = False) -> dict:
    mounts = [{"path": PATH, "source": source, "type": "tmpfs", "options": options}]
    return host.module("node_service", name="demo", mounts=mounts, check=check)


def in_force(host: Sandbox) -> list[str]:
    return host.sh(f"findmnt --noheadings --output=OPTIONS {PATH}").split(",")


def keep_busy(host: Sandbox) -> None:
    host.start("sh", "-c", f"cd {PATH}; touch busy; exec sleep 300")
    host.wait_until(f"test -e {PATH}/busy")


@pytest.fixture(autouse=True)
def fstab(host: Sandbox) -> None:
    host.write("/etc/fstab", "")


def test_a_new_mount_that_fails_is_not_saved_and_the_one_before_it_is(host: Sandbox) -> None:
    good = {"path": "/var/a", "source": "tmpfs", "type": "tmpfs"}
    result = host.module("node_service", name="demo", mounts=[good, good | {"path": "/var/b", "options": "noatme"}])
    assert result["failed"] and "noatme" in result["msg"] and "mount_options" in result["msg"]
    assert host.sh("cut -d' ' -f2 /etc/fstab") == "/var/a"


def test_a_missing_device_is_an_error(host: Sandbox) -> None:
    result = host.module("node_service", name="demo", mounts=[{"path": PATH, "source": "/dev/absent", "type": "xfs"}])
    assert result["failed"] and host.read("/etc/fstab") == b""


@pytest.mark.parametrize("check", [False, True])
def test_a_bad_option_for_what_is_mounted_changes_nothing(host: Sandbox, check: bool) -> None:
    mount(host, "nodev")
    before = host.read("/etc/fstab")
    keep_busy(host)
    assert "noatme" in mount(host, "nodev,noatme", check=check)["msg"]
    assert host.read("/etc/fstab") == before and host.succeeds(f"test -e {PATH}/busy")


def test_a_bad_option_that_is_saved_already_is_reported_and_can_be_mended(host: Sandbox) -> None:
    mount(host, "nodev")
    host.sh("sed -i s/nodev/noatme/ /etc/fstab")
    assert "noatme" in mount(host, "noatme")["msg"]
    assert not mount(host, "noatime").get("failed")
    assert "noatime" in in_force(host) and b"noatme" not in host.read("/etc/fstab")


def test_a_new_source_that_fails_leaves_the_old_one_mounted(host: Sandbox) -> None:
    mount(host, "nodev")
    before = host.read("/etc/fstab")
    assert "is mounted as it was" in mount(host, "noatme", source="other")["msg"]
    assert host.read("/etc/fstab") == before and "nodev" in in_force(host)


@pytest.mark.parametrize("busy", [False, True])
def test_an_option_comes_and_goes_at_once(host: Sandbox, busy: bool) -> None:
    mount(host, "size=1m")
    if busy:
        keep_busy(host)
    assert mount(host, "size=1m,noatime,noexec")["changed"]
    assert {"noatime", "noexec"} <= set(in_force(host))
    assert mount(host, "size=1m")["changed"]
    assert not {"noatime", "noexec"} & set(in_force(host))
    assert not mount(host, "size=1m")["changed"]
