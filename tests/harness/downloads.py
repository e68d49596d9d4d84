"""Packages of PyPI, npm and conda-forge for nodes, which have no route to them."""

import asyncio
import hashlib
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rattler
from rattler.index import index_fs

from harness.sandbox import TOOLS

# Debian 13's.
WHEELS = ["--python-version=3.13", "--only-binary=:all:", "--no-deps"]


def _put(cluster, hosts, fill, *wanted):
    """Returns the folder on the hosts."""
    name = f"{fill.__name__.strip('_')}-{hashlib.sha256(str(wanted).encode()).hexdigest()[:8]}"
    archive = TOOLS / "downloads" / f"{name}.tar"
    if not archive.exists():
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=archive.parent) as work:
            folder = Path(work) / name
            folder.mkdir()
            # A browser's event loop may be running in this thread.
            with ThreadPoolExecutor() as pool:
                pool.submit(fill, folder, wanted).result()
            with tarfile.open(f"{work}/tar", "w") as tar:
                tar.add(folder, name)
            Path(f"{work}/tar").rename(archive)
    cluster.tasks(hosts, {"unarchive": {"src": str(archive), "dest": "/srv"}})
    return f"/srv/{name}"


def _wheels(folder, wanted):
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "--quiet", f"--dest={folder}", *WHEELS, *wanted], check=True
    )


def _node_modules(folder, wanted):
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts", f"--prefix={folder}", *wanted], check=True)


def _channel(folder, wanted):
    for record in asyncio.run(rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())):
        (folder / record.subdir).mkdir(exist_ok=True)
        urllib.request.urlretrieve(record.url, folder / record.subdir / record.file_name)
    asyncio.run(index_fs(folder))


def offer_wheels(cluster, host, *requirements):
    """The node's pip then finds these and no others."""
    settings = f"[install]\nno-index = true\nfind-links = {_put(cluster, host, _wheels, *requirements)}\n"
    cluster.on(host, "mkdir -p /root/.config/pip; cat >/root/.config/pip/pip.conf", settings)


def node_modules(cluster, host, *packages):
    return _put(cluster, host, _node_modules, *packages)


def conda_channel(cluster, host, *packages):
    return f"file://{_put(cluster, host, _channel, *packages)}"
