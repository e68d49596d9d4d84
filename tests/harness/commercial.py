"""Clusters on the clouds that OpenTofu drives. Everything runs in a network namespace that has only loopback."""

import json
import subprocess
import sys

from harness.cluster import ENVIRONMENT, Cluster, wait_for
from harness.opentofu import TOOLS, offline
from harness.sandbox import ROOT

MOTO = ROOT / ".cache/moto/bin"
ISOLATED = ["unshare", "--user", "--map-root-user", "--net"]
# No server boots there. This answers for all of them, and Slurm has the jobs of the file `squeue`.
SSH = """#!/bin/sh
for command; do :; done
for word; do case $word in HostKeyAlias=*) host=${word#*=} ;; esac; done
cd "$(dirname "$0")"
echo "$host $command" | tr '\\n' ' ' >>ssh.log; echo >>ssh.log
case $command in
  *" squeue "*) cat squeue ;;
  *" sinfo "*) echo 'cpu-0|idle|none' ;;
  *slurmstepd*|*"sh slurmctld") exit 1 ;;
esac
"""
AS_AWS_ADMIN = {
    "AWS_ENDPOINT_URL": "http://127.0.0.1:5000",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": "*",
}
CALL = """
import boto3, botocore.exceptions, json, sys
service, operation, arguments = json.loads(sys.argv[1])
try:
    reply = getattr(boto3.client(service, "eu-west-1"), operation)(**arguments)
except botocore.exceptions.ClientError as refusal:
    reply = refusal.response
print(json.dumps(reply, default=str))
"""


class Commercial(Cluster):
    def __init__(self, parent, provider, compute=("cpu-0",), **variables):
        super().__init__(parent, compute, cluster_provider=provider, node_image_name="debian-13", **variables)
        self.workspace = self.folder / ".opentofu" / provider
        self.tools = self.folder / "tools"
        self.prefix = ISOLATED
        own = {
            name: value
            for name, value in ENVIRONMENT.items()
            if not name.startswith(("AWS_", "GOOGLE_", "ARM_", "TF_"))
        }
        self.environment = own | offline(self.tools) | {"HOME": str(self.tools)}
        self.environment["PATH"] = f"{self.tools}:{TOOLS}/bin:{own['PATH']}"
        self.stand_in("ssh", SSH)
        (self.tools / "squeue").touch()

    def stand_in(self, program, script):
        (self.tools / program).write_text(script)
        (self.tools / program).chmod(0o755)

    def tofu(self, *arguments):
        return self.execute([TOOLS / "bin/tofu", f"-chdir={self.workspace}", *arguments]).output

    def on_deploy_host(self, *tasks):
        play = {"hosts": "localhost", "gather_facts": False, "tasks": list(tasks)}
        (self.folder / "tasks.yml").write_text(json.dumps([play]))
        return self.execute(self.command(self.folder / "tasks.yml"))

    def nodes(self):
        """The generated inventory's."""
        return json.loads((self.folder / ".muster/hosts.json").read_text())

    def put_in_service(self):
        """What site.yml records once it has reached the nodes."""
        keys = dict.fromkeys(self.nodes(), " ".join(self.vars["cluster_ssh_keys"][0].split()[:2]))
        arguments = {"hosts": list(keys), "public_keys": keys}
        self.on_deploy_host(
            *({"muster.hpc.cluster_host_keys": arguments | {"state": it}} for it in ("expected", "installed"))
        )

    def ssh_log(self):
        """What was run on the nodes since the last look."""
        log = self.tools / "ssh.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines


def start_moto(prefix, address, stderr=subprocess.DEVNULL):
    assert (MOTO / "moto_server").exists(), "`make opentofu` installs it"
    command = [*prefix, MOTO / "python", "-B", ROOT / "tests/harness/aws_cloud/inside", address]
    environment = ENVIRONMENT | {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false", "AWS_EC2_METADATA_DISABLED": "true"}
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=stderr)


class Moto:
    """AWS's API."""

    def __enter__(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = start_moto([*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"], "127.0.0.1")
        self.prefix = ["nsenter", f"--target={self.process.pid}", "--user", "--net", "--preserve-credentials"]
        connect = [*self.prefix, sys.executable, "-c", "import socket; socket.create_connection(('127.0.0.1', 5000))"]
        # Until the process has left this namespace, nsenter fails.
        wait_for(lambda: subprocess.run(connect, **quiet).returncode == 0)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def cluster(self, parent, **variables):
        defaults = {"cluster_region": "eu-west-1", "node_flavor_name": "m7i.large"}
        cluster = Commercial(parent, "aws", **defaults | variables)
        cluster.prefix = self.prefix
        cluster.environment |= AS_AWS_ADMIN
        return cluster

    def call(self, operation, service="ec2", **arguments):
        reply = self.call_in(self.prefix, service, operation, arguments)
        assert "Error" not in reply, reply
        return reply

    @staticmethod
    def call_in(prefix, service, operation, arguments, keys=None):
        """`keys` are as the metadata service gives them."""
        command = [*prefix, MOTO / "python", "-c", CALL, json.dumps([service, operation, arguments])]
        names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey", "SESSION_TOKEN": "Token"}
        environment = AS_AWS_ADMIN | {f"AWS_{name}": keys[it] for name, it in names.items() if keys}
        done = subprocess.run(command, env=environment | {"PATH": ENVIRONMENT["PATH"]}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def servers(self):
        """Those that are not terminated, by name."""
        found = [it for group in self.call("describe_instances")["Reservations"] for it in group["Instances"]]
        return _by_name(it for it in found if it["State"]["Name"] != "terminated")

    def volumes(self):
        return _by_name(
            self.call("describe_volumes", Filters=[{"Name": "tag-key", "Values": ["muster_cluster"]}])["Volumes"]
        )


def _by_name(resources):
    named = [
        (next(tag["Value"] for tag in it.get("Tags", []) if tag["Key"] == "Name"), it)
        for it in resources
        if it.get("Tags")
    ]
    assert len(dict(named)) == len(named), "a name is used twice"
    return dict(named)
