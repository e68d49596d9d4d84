"""Control holds only the secrets that pool nodes use. The tests go in order."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

from harness.cluster import Cluster
from harness.site_runs import changing_nothing, play
from harness.vault import keep_in_vault, secrets_on_control

pytestmark = pytest.mark.slow

VAULT = {
    "vault_backup_passphrase": "the-passphrase-of-the-backups",
    "vault_staging_cloud_secret": "the-secret-of-another-cloud",
    "vault_alice_hash": "$6$fixedsalt$" + "TheHashOfAlicesPassword".ljust(86, "x"),
    "vault_licence": "the-key-of-the-licence",
}
USED_BY_POOL_NODES = {"vault_alice_hash"}
WRITE_LICENCE = {"copy": {"dest": "/etc/licence", "content": "{{ licence | default('none') }}"}}
# Control's agent looks here first. The script notes each run, and passes it on.
NOTING_ANSIBLE = """#!/bin/sh
echo "$*" >>/root/ansible-runs
exec /usr/bin/ansible-playbook "$@"
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("environments"), compute=()) as cluster:
        cluster.add_pool(["gpu-0"])
        keep_in_vault(cluster, VAULT)
        cluster.vars["basic_users_users"][0]["password"] = "{{ vault_alice_hash }}"
        cluster.vars |= {
            "backup_passphrase": "{{ vault_backup_passphrase }}",
            "clouds": {"staging": {"secret": "{{ vault_staging_cloud_secret }}"}},
            "licence": "{{ vault_licence }}",
        }
        cluster.provision()
        cluster.await_boot("control-0")
        cluster.on("control-0", "install -D /dev/stdin /opt/muster/ansible/bin/ansible-playbook", NOTING_ANSIBLE)
        cluster.site()
        yield cluster


def ansible_runs(cluster: Cluster) -> str:
    return cluster.on("control-0", "cat /root/ansible-runs 2>/dev/null || true")


def test_with_no_hooks_control_runs_no_ansible_and_has_only_what_the_manifests_use(cluster: Cluster) -> None:
    job = cluster.start_job("--partition=gpu")
    # It brings ssh's settings up to date.
    cluster.provision()
    assert VAULT["vault_alice_hash"] in cluster.on("gpu-0", "getent shadow alice")
    assert secrets_on_control(cluster, VAULT) == USED_BY_POOL_NODES
    assert ansible_runs(cluster) == ""
    cluster.finish_job(job)
    cluster.await_off(["gpu-0"])


def test_a_hook_that_reads_an_unlisted_variable_is_refused_before_any_change(cluster: Cluster) -> None:
    cluster.hook("post", play("compute", WRITE_LICENCE))
    cluster.vars["basic_users_users"].append({"name": "bob", "uid": 2002})
    with changing_nothing(cluster):
        words = cluster.site(ok=False).words
    assert "cluster_hook_variables: add licence to it" in words and "hooks/post.yml reads that" in words
    assert VAULT["vault_licence"] not in words


def test_once_it_is_listed_the_hook_has_it_and_control_has_no_other(cluster: Cluster) -> None:
    cluster.vars["cluster_hook_variables"] = ["licence"]
    cluster.site()
    assert cluster.run_job("--partition=gpu", "cat /etc/licence") == VAULT["vault_licence"]
    assert "--limit" in ansible_runs(cluster)
    # Control is a compute node too, so the hook has written the file there.
    cluster.on("control-0", "rm /etc/licence /home/alice/slurm-*.out")
    assert secrets_on_control(cluster, VAULT) == USED_BY_POOL_NODES | {"vault_licence"}
    cluster.await_off(["gpu-0"])


def test_a_secret_leaves_control_with_its_hook(cluster: Cluster) -> None:
    (cluster.folder / "hooks/post.yml").unlink()
    cluster.site()
    assert secrets_on_control(cluster, VAULT) == USED_BY_POOL_NODES
