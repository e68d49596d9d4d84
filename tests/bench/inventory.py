"""The deploy host's costs for many hosts, pool nodes and users. Exits with 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import costs
from harness.cluster import Cluster
from harness.targets import Targets


def plan(folder, hosts):
    """Its cost, and the floor's."""
    cluster = Cluster(folder, cluster_cidr="10.232.0.0/16", cluster_local_dir=str(Path(folder) / "empty"))
    own = {"node_flavor_name": "{{ 'large' if inventory_hostname is search('0$') else 'small' }}"}
    own |= {"node_volumes": [{"label": "scratch", "size": 10}], "node_features": ["{{ group_names | last }}"]}
    groups = {f"p{n}": {"hosts": {f"p{n}-[1:{hosts // 10}]": None}, "vars": own} for n in range(10)}
    cluster.inventory["compute"]["children"] = groups
    for service in ("software", "monitoring", "logs"):
        cluster.join(service, "control", "login", "compute")
    cost = costs.median(cluster, "provision.yml", "--check")
    assert f"{hosts} volumes" in cost.output, cost.output
    return cost, costs.floor(cluster)


def many_hosts(folder, targets):
    (few, _), (many, floor) = (plan(folder, hosts) for hosts in (500, 5000))
    targets.ratio("a plan for 5,000 hosts / the floor", many.seconds, floor.seconds, most=3)
    targets.ratio("a plan for 5,000 / 500 hosts", many.seconds, few.seconds, most=12)
    targets.count("a plan for 5,000 hosts: MiB of the largest process", many.mib, most=1024)


def unchanged(cluster, playbook):
    cost = costs.median(cluster, playbook)
    assert "changed=0" in cost.output.rsplit("PLAY RECAP")[-1], cost.output
    return cost


def a_large_pool(cluster, targets):
    playbooks = ("adhoc/status.yml", "site.yml")
    without = [unchanged(cluster, it) for it in playbooks]
    cluster.inventory["compute"]["children"]["burst"] = {"hosts": {"b-[1:2000]": None}, "vars": {"node_pool": True}}
    cluster.up()
    floor = costs.floor(cluster)
    for playbook, before in zip(playbooks, without):
        more = unchanged(cluster, playbook).seconds - before.seconds
        targets.ratio(f"{playbook}: what 2,000 pool nodes add / the floor", more, floor.seconds, most=3)
    del cluster.inventory["compute"]["children"]["burst"]
    cluster.up()


def many_users(cluster, targets):
    key = cluster.vars["cluster_ssh_keys"][0]
    users = [{"name": f"user{n}", "uid": 10_000 + n, "public_key": key} for n in range(19_999)]
    (cluster.source / "group_vars").mkdir()
    listed = {"basic_users_users": cluster.vars["basic_users_users"] + users, "home_volume_size": 4}
    (cluster.source / "group_vars/all.yml").write_text(yaml.safe_dump(listed))
    cluster.up()
    cost, floor = unchanged(cluster, "site.yml"), costs.floor(cluster)
    targets.ratio("site.yml with 20,000 users / the floor", cost.seconds, floor.seconds, most=3)
    targets.ratio("the same, in CPU on the deploy host", cost.cpu, floor.cpu, most=3)
    targets.ratio("the same, in MiB", cost.mib, floor.mib, most=3)
    (cluster.source / "group_vars/all.yml").write_text("home_volume_size: 4\n")


def main():
    with Targets() as targets, tempfile.TemporaryDirectory() as folder:
        many_hosts(folder, targets)
        with Cluster(folder, cluster_cidr="10.233.0.0/16") as cluster:
            cluster.up()
            a_large_pool(cluster, targets)
            many_users(cluster, targets)


if __name__ == "__main__":
    main()
