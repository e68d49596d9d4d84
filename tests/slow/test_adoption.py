"""A running cluster that real OpenTofu made is taken over from its state file."""

import base64
import json
import subprocess

import pytest

from harness.cloud_cluster import CloudCluster, in_use
from harness.openstack import Cloud
from harness.opentofu import OpenTofu

ON_CONTROL = """
mkdir -p /var/lib/state /exports/home
for pair in {state}:state:/var/lib/state {home}:home:/exports/home; do
  IFS=: read id label path <<<$pair
  mkfs.ext4 -q -L $label /dev/disk/by-id/virtio-$id
  echo "LABEL=$label $path ext4 defaults,nofail 0 0" >>/etc/fstab
  mount /dev/disk/by-id/virtio-$id $path
done
install -d -o 2001 -g 2001 -m 700 /exports/home/alice
echo thesis >/exports/home/alice/thesis
mkdir -p /var/lib/state/mysql /etc/exports.d
touch /var/lib/state/mysql/ibdata1
echo "/exports/home {clients}" >/etc/exports.d/old.exports
systemctl start nfs-server
"""
ON_CLIENTS = """
echo "{address} {control}" >>/etc/hosts
echo "{control}:/exports/home /home nfs defaults,_netdev 0 0" >>/etc/fstab
mount /home
"""


@pytest.fixture
def project():
    with Cloud() as cloud:
        project = cloud.new_project()
        yield project
        project.purge()


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "rsa", "-b", "3072", "-N", "", "-C", "", "-f", path], check=True)
    return path.read_text(), path.with_suffix(".pub").read_text().strip()


def identities(project):
    kinds = ("servers", "ports", "volumes", "networks", "subnets", "routers", "floatingips", "security_groups")
    return {kind: sorted(it["id"] for it in project.list(kind)) for kind in kinds}


def test_a_cluster_is_adopted_whole_and_configured_with_its_homes_and_keys(project, tmp_path):
    empty = in_use(project)
    cluster = CloudCluster(tmp_path, project, node_image_name="debian-13", cluster_admin_user="rocky")
    private, public = new_key(tmp_path / "host")
    admin = {"name": "rocky", "homedir": "/var/lib/rocky", "uid": 1000, "sudo": "ALL=(ALL) NOPASSWD:ALL"}
    admin |= {"shell": "/bin/bash", "ssh_authorized_keys": cluster.vars["cluster_ssh_keys"]}
    user_data = {"users": [admin], "ssh_keys": {"rsa_private": private, "rsa_public": public}}
    tofu = OpenTofu(cluster, compute=1, image="debian-13", user_data=f"#cloud-config\n{json.dumps(user_data)}")
    tofu.run("apply", "-auto-approve")
    before = identities(project)

    # The hosts, the domain and the partition keep their names.
    control, login, cpu = hosts = [f"{cluster.name}-{it}" for it in ("control-0", "login-0", "cpu-0")]
    cluster.login = login
    cluster.inventory["control"]["hosts"], cluster.inventory["login"]["hosts"] = {control: {}}, {login: {}}
    cluster.inventory["compute"]["children"] = {"standard": {"hosts": {cpu: {}}}}
    munge_key = base64.b64encode(b"the key that the old cluster had all along").decode()
    cluster.vars |= {
        "node_fqdn": "{{ inventory_hostname }}.old.example",
        "cluster_adopt": str(tofu.state_file),
        "cluster_adopt_known_hosts": "known_hosts",
        "secrets_munge_key": munge_key,
        "secrets_host_keys": {"login": private},
    }
    (cluster.folder / "known_hosts").write_text(f"{','.join(hosts)} {public}\n")
    assert cluster.converge().plan.endswith("Plan: 13 to adopt, 0 to add, 3 to change, 0 to destroy.")
    assert identities(project) == before
    del cluster.vars["cluster_adopt"]
    assert not cluster.provision().changed

    # What the other tool had set up on the nodes.
    cluster.await_boot(*hosts)
    ids = {label: cluster.volume(label)["id"][:20] for label in ("state", "home")}
    cluster.on(control, ON_CONTROL.format(**ids, clients=f"{cluster.address(login)} {cluster.address(cpu)}"))
    for host in (login, cpu):
        cluster.on(host, ON_CLIENTS.format(address=cluster.address(control), control=control))

    assert "docs/migration.md" in cluster.site(ok=False).words
    cluster.on(control, "mv /var/lib/state/mysql /var/lib/state/mysql.migrated")
    cluster.site()
    assert cluster.as_alice("srun --partition=standard cat thesis") == "thesis"
    assert cluster.on(cpu, "base64 /etc/munge/munge.key") == munge_key
    assert public in cluster.on(login, "ssh-keyscan localhost")
    assert not cluster.site().changed

    cluster.rebuild()
    assert cluster.as_alice("srun sh -c 'hostname; cat thesis'") == f"{cpu}.old.example\nthesis"
    assert cluster.on(control, "findmnt --noheadings --output=FSTYPE /exports/home") == "ext4"
    cluster.remove()
    assert in_use(project) == empty
