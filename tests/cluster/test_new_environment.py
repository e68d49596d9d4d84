"""What `new_environment.yml` writes works from inside its folder."""

import shutil

from harness.cluster import PLAYBOOKS, Cluster


def test_its_ansible_cfg_finds_the_collection_of_a_checkout(tmp_path):
    cluster = Cluster(tmp_path)
    (tmp_path / ".ssh").mkdir()
    shutil.copy(cluster.key.with_suffix(".pub"), tmp_path / ".ssh/id_ed25519.pub")
    cluster.environment["HOME"] = str(tmp_path)
    folder = tmp_path / "my work" / f"{cluster.name}-new"
    cluster.execute(cluster.command("new_environment.yml", environment_path=str(folder)))

    del cluster.environment["ANSIBLE_CONFIG"]
    cluster.prefix = ["env", f"--chdir={folder}"]
    assert (
        f"Cluster {folder.name} " in cluster.execute(["ansible-playbook", PLAYBOOKS / "provision.yml", "--check"]).plan
    )
