"""SeaweedFS as an S3 server, in a network namespace of its own, with a cable to control."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

from harness.cluster import as_root, kill_tree, wait_for
from harness.sandbox import ROOT, SUDO, TOOLS

WEED = TOOLS / "seaweedfs/bin/weed"
KEYS = {"backup_access_key": "muster", "backup_secret_key": "the secret of the bucket"}
URL = "http://192.0.2.1:8333"
SERVE = """ip link set lo up
exec "$1" server -dir="$2" -ip=127.0.0.1 -ip.bind=0.0.0.0 -master.telemetry=false -master.volumeSizeLimitMB=64 \
  -volume.max=50 -s3 -s3.config="$2/s3.json" """
PLUG = """ip link delete cable 2>/dev/null || true
ip link add cable up type veth peer bucket netns "$1"
ip address add 192.0.2.1/30 dev cable
nsenter --target "$1" --net sh -c 'ip address add 192.0.2.2/30 dev bucket; ip link set bucket up'"""


class Server:
    def __init__(self, pid):
        self._enter = ["nsenter", "--target", pid, "--net"]

    def plug(self, cluster):
        as_root(*self._enter, "sh", "-ec", PLUG, "plug", cluster.init_of("control-0"))
        wait_for(lambda: cluster.ssh("control-0", "bash -c ': </dev/tcp/192.0.2.1/8333'").returncode == 0)


@contextlib.contextmanager
def serve(folder: Path):
    if not WEED.exists():
        subprocess.run([sys.executable, ROOT / "tools/conda_forge.py", WEED.parents[1], "seaweedfs"], check=True)
    keys = {"accessKey": KEYS["backup_access_key"], "secretKey": KEYS["backup_secret_key"]}
    identity = {"name": "muster", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [*SUDO, "unshare", "--net", "sh", "-c", f"echo $$; exec >&2; {SERVE}", "serve", WEED, folder]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process:
        try:
            yield Server(int(process.stdout.readline()))
        finally:
            kill_tree(process.pid)
