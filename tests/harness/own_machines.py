"""A site's own machines. They are servers of a test cloud that Muster knows nothing of, with a password for sudo."""

import base64
import shlex
import subprocess

import yaml

from harness.cloud_cluster import CloudCluster, id_of
from harness.cluster import QUICK_LOGIN, Run, wait_for

PASSWORD = "it's a $ecret"
ADMIN = "sysop"
INVENTORY = """\
{machines}

[control]
{control}

[login]
{control}

[compute:children]
cpu

[cpu]
{compute}

[released]
{released}

[all:vars]
cluster_provider={provider}
ansible_user={admin}
"""


class OwnCluster(CloudCluster):
    """Its inventory is an INI file, with `vars` and `host_vars` beside it. The first machine is control and login."""

    def __init__(self, parent, project, machines, image="debian-13", flavor="small", **variables):
        super().__init__(parent, project)
        public_key = self.vars["cluster_ssh_keys"][0]
        self.vars = {"cluster_known_hosts": "known_hosts", "basic_users_users": self.vars["basic_users_users"]}
        self.vars |= {"ansible_ssh_private_key_file": str(self.key), **variables}
        self.provider, self.login, self.public_key = "none", machines[0], public_key
        self.compute, self.released, self.host_vars = list(machines[1:] or machines), [], {}
        self.environment["ANSIBLE_BECOME_PASSWORD_FILE"] = str(self.folder.parent / f"{self.name}-password")
        (self.folder.parent / f"{self.name}-password").write_text(PASSWORD)
        self.servers = {name: self._boot(name, image, flavor) for name in machines}
        self.addresses = {}
        for name, server in self.servers.items():
            (port,) = project.wait_for("servers", server, "ACTIVE")["addresses"]["campus"]
            self.addresses[name] = port["addr"]

    def _boot(self, name, image, flavor):
        user = {"name": ADMIN, "groups": "sudo", "shell": "/bin/bash", "ssh_authorized_keys": [self.public_key]}
        user |= {"plain_text_passwd": PASSWORD, "lock_passwd": False}
        # The tests come in as root, which Muster is not told of.
        settings = {"users": [user], "hostname": name, "disable_root": False, "ssh_authorized_keys": [self.public_key]}
        group = self.project.create("security_groups", name=f"{self.name}-{name}")["id"]
        self.project.create("security_group_rules", security_group_id=group, direction="ingress")
        return self.project.create(
            "servers",
            name=name,
            imageRef=id_of(self.project, "image", "images", image),
            flavorRef=id_of(self.project, "compute", "flavors", flavor),
            networks=[{"uuid": id_of(self.project, "network", "networks", "campus")}],
            security_groups=[{"name": group}],
            user_data=base64.b64encode(f"#cloud-config\n{yaml.safe_dump(settings)}".encode()).decode(),
        )["id"]

    def learn_keys(self):
        """Waits for the machines to boot. Their keys are taken on trust, as their admin took them long ago."""
        self.save()
        for name in self.servers:
            wait_for(lambda name=name: self._is_up(name), 120 * self.slowness)
        return self

    def _is_up(self, name):
        trusting = ["-oStrictHostKeyChecking=accept-new", "-oBatchMode=yes", "-oConnectTimeout=30"]
        ssh = ["ssh", "-F", self.folder / "ssh_config", *trusting, name, "test -e /run/cloud-init/result.json"]
        return subprocess.run([*self.prefix, *ssh], capture_output=True).returncode == 0

    def add_disk(self, host):
        """A blank one. Returns its lasting name."""
        volume = self.project.create("volumes", size=1)["id"]
        self.project.wait_for("volumes", volume, "available")
        attachment = {"volumeAttachment": {"volumeId": volume}}
        self.project.call("compute", "POST", f"/servers/{self.servers[host]}/os-volume_attachments", attachment)
        self.project.wait_for("volumes", volume, "in-use")
        return f"/dev/disk/by-id/virtio-{volume[:20]}"

    def save(self):
        lists = {"compute": self.compute, "released": self.released}
        lists["machines"] = [f"{name} ansible_host={it}" for name, it in self.addresses.items()]
        # Only ssh's own settings know where the last one is.
        lists["machines"][-1] = f"{list(self.addresses)[-1]} ansible_ssh_common_args='-F {self.folder}/ssh_config'"
        lists = {key: "\n".join(lines) for key, lines in lists.items()}
        (self.source / "hosts").write_text(
            INVENTORY.format(control=self.login, provider=self.provider, admin=ADMIN, **lists)
        )
        files = {"group_vars/all.yml": self.vars} | {f"host_vars/{name}.yml": it for name, it in self.host_vars.items()}
        for name, content in files.items():
            (self.source / name).parent.mkdir(exist_ok=True)
            (self.source / name).write_text(yaml.safe_dump(content))
        blocks = [f"Host {name}\n  HostName {it}" for name, it in self.addresses.items()]
        common = f"Host *\n  User root\n  IdentityFile {self.key}\n  UserKnownHostsFile {self.folder}/known_hosts"
        (self.folder / "ssh_config").write_text("\n".join([*blocks, common, "  UpdateHostKeys no\n"]))

    def ssh(self, destination, script, stdin=""):
        options = [*QUICK_LOGIN, f"-oConnectTimeout={10 * self.slowness}"]
        command = [*self.prefix, "ssh", "-F", self.folder / "ssh_config", *options, destination, script]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300 * self.slowness)

    def on(self, host, script, stdin=""):
        return super().on(self.login if host == "control-0" else host, script, stdin)

    def from_outside(self, host, port):
        """Whether the deploy host, which is no node, gets any answer there."""
        try:
            self.project.cloud.connect(self.addresses[host], port, timeout=2 * self.slowness).close()
        except ConnectionRefusedError:
            pass
        except TimeoutError:
            return False
        return True

    def as_admin(self, host, script):
        """Through sudo with its password, as Muster comes in."""
        done = self.ssh(f"{ADMIN}@{host}", shlex.join(["sudo", "-S", "-p", "", "sh", "-ec", script]), PASSWORD + "\n")
        assert done.returncode == 0, done.stderr
        return Run(0, done.stdout).words
