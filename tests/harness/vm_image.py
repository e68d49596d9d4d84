"""The disk that virtual machines boot: the local provider's node image, with Debian's kernel added."""

import fcntl
import hashlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

from harness.sandbox import ROOT, SUDO

CACHE = ROOT / ".cache/slow"
SCRIPT = ROOT / "tests/slow/files/build_disk.sh"
RECIPE = ROOT / "modules/providers/src/local/image"
# The cluster_local_dir in which the disk holds the node image.
LOCAL_DIR = "/var/lib/muster-local"


def built():
    """The folder of disk.raw, vmlinuz, initrd.img and qemu/. A changed recipe builds it again."""
    assert platform.machine() == "x86_64", "The virtual machines run this machine's binaries, and are x86_64."
    inputs = [SCRIPT, RECIPE.with_suffix(".rs"), *sorted(RECIPE.iterdir())]
    folder = CACHE / f"disk-{hashlib.sha256(b''.join(path.read_bytes() for path in inputs)).hexdigest()[:8]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _build(folder)
    return folder


def _build(folder):
    work = CACHE / "building"
    scratch, output = work / "scratch", work / "output"
    _run(*SUDO, "rm", "-rf", scratch, output, *CACHE.glob("disk-*"))
    work.mkdir(mode=0o700, exist_ok=True)
    image = _node_image(work)
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    _run(*SUDO, *unshare, "bash", SCRIPT, image, scratch, output)
    _run(*SUDO, "chown", "-R", f"{os.getuid()}:{os.getgid()}", output)
    output.rename(folder)
    # Nothing of root's stays in the checkout.
    _run(*SUDO, "rm", "-rf", work)


def _node_image(work):
    """The provider builds an image only for a node that needs it, so a node is made and removed."""
    key = work / "key"
    if not key.exists():
        _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    inventory = work / "inventory/cluster.yml"
    inventory.parent.mkdir(exist_ok=True)
    inventory.write_text(json.dumps(one_node("slow-image", work / "local", key, key.with_suffix(".pub").read_text())))
    provision = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory.parent, "playbooks/provision.yml"]
    try:
        _run(*provision)
    finally:
        _run(*provision, "-e", "cluster_state=absent cluster_delete_volumes=all")
    return max((work / "local/images").iterdir(), key=lambda image: image.stat().st_mtime)


def one_node(name, local_dir, key_file, public_key, **more):
    """The inventory of the smallest cluster on the local provider."""
    variables = {
        "cluster_name": name,
        "cluster_provider": "local",
        "cluster_local_dir": str(local_dir),
        "cluster_auto_approve": True,
        "cluster_ssh_private_key_file": str(key_file),
        "cluster_ssh_keys": [public_key.strip()],
        "state_volume_size": 1,
        "home_volume_size": 1,
        **more,
    }
    node = {"hosts": {"node-0": None}}
    return {"all": {"vars": variables}, "control": node, "login": node, "compute": {"children": {"cpu": node}}}


def _run(*command):
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")}
    done = subprocess.run(
        list(map(str, command)), cwd=ROOT, env=environment, input="", capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{command}:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
