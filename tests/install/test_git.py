"""Installing from a git URL. The build at first use takes minutes, and is among the slow tests."""

import platform

import pytest

from harness.checkout import Checkout
from harness.installation import Installation


@pytest.fixture
def installed(checkout, tmp_path):
    installation = Installation(tmp_path)
    installation.install(f"git+file://{checkout.folder}")
    return installation


def test_without_cargo_it_says_what_to_install(installed):
    words = installed.new_environment("mine", ok=False).words
    assert "there is no cargo" in words and "ansible-galaxy collection install --force muster-hpc-" in words


def test_what_is_installed_is_a_whole_workspace(installed):
    installed.add_cargo()
    assert "muster-node" in installed.run("cargo", "tree", "--locked", "--depth=0", cwd=installed.collection).output


def test_a_build_that_fails_is_reported_and_tried_again(installed):
    installed.add_cargo()
    (installed.collection / "modules/node/Cargo.toml").write_text("not toml")
    for _ in range(2):
        words = installed.new_environment("mine", ok=False).words
        assert "Building Muster's binaries" in words and "cargo could not build" in words


def test_a_caas_version_has_the_binaries_and_leaves_the_branch_alone(tmp_path):
    checkout = Checkout(tmp_path / "site")
    assert "TAG=" in checkout.make("caas-version", ok=False)
    checkout.write("notes", "")
    assert "git status" in checkout.make("caas-version", "TAG=caas-1", ok=False)
    checkout.commit()
    checkout.make("caas-version", "TAG=caas-1")
    assert "already exists" in checkout.make("caas-version", "TAG=caas-1", ok=False)
    assert checkout.run("git", "ls-tree", "main", "bin") + checkout.run("git", "status", "--short") == ""

    installation = Installation(tmp_path)
    installation.install(f"git+file://{checkout.folder},caas-1")
    assert (installation.collection / "bin" / platform.machine() / "muster-node").exists()
    assert "Building" not in installation.new_environment("mine").output


def test_a_clone_has_unix_line_ends_whatever_git_is_set_to(checkout, tmp_path):
    checkout.run("git", "clone", "--config=core.autocrlf=true", ".", tmp_path)
    files = checkout.run("git", "-C", tmp_path, "ls-files", "--eol").splitlines()
    assert files and [line for line in files if "w/crlf" in line] == []
