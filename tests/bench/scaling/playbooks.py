"""Every playbook on a small and a large cluster, beside one `raw` task."""

import time

from harness.cluster import STORE, Cluster, as_root
from harness.targets import Targets
from scaling.clusters import await_boots, medians_from_cold, of_size, play, raw_task, seconds_from_cold

# The nodes have no route out, so they get a repository with nothing new.
NO_UPDATES = """mkdir /srv/repository && touch /srv/repository/Packages && rm -f /etc/apt/sources.list.d/* &&
echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list"""


def measure(folder: str, targets: Targets, nodes: int, repeats: int) -> None:
    with of_size(folder, nodes) as cluster:
        cluster.add_pool(["gpu-0"])
        cluster.provision()
        await_boots(cluster)
        cluster.site()
        play(cluster, "muster_nodes", [{"ansible.builtin.raw": NO_UPDATES}], become=True)
        (raw,) = medians_from_cold(cluster, repeats, lambda: raw_task(cluster))
        for title, (playbook, *options) in runs(cluster).items():
            command = cluster.command(playbook, *options, cluster_auto_approve=True)
            taken = seconds_from_cold(cluster, lambda command=command: cluster.execute(command))
            targets.ratio(f"{nodes} nodes: {title} / raw", taken, raw)
            # What a run has restarted must not count against the next.
            time.sleep(3)
    as_root("rm", "-rf", STORE / "images" / cluster.name)


def runs(cluster: Cluster) -> dict[str, list[str]]:
    """In an order in which each can follow the last."""
    backup = [f"-ebackup_file={cluster.folder}/backup", "-ebackup_passphrase=correct-horse-battery-staple"]
    return {
        "new_environment.yml": ["new_environment.yml", f"-eenvironment_path={cluster.folder}/another"],
        "provision.yml, no change": ["provision.yml"],
        "site.yml --check": ["site.yml", "--check"],
        "status.yml": ["adhoc/status.yml"],
        "doctor.yml": ["adhoc/doctor.yml"],
        "drain.yml, all compute nodes": ["adhoc/drain.yml", "--limit=cpu", "-edrain_reason=bench"],
        "resume.yml": ["adhoc/resume.yml", "--limit=cpu"],
        "restart_slurm.yml": ["adhoc/restart_slurm.yml"],
        "update_packages.yml, nothing new": ["adhoc/update_packages.yml"],
        "rebuild_via_slurm.yml, none outdated": ["adhoc/rebuild_via_slurm.yml"],
        # Containers share their cores, so they take turns.
        "hpctests.yml, two nodes": ["adhoc/hpctests.yml", "--limit=cpu-0,cpu-1", "-ehpctests_hpl_size=200"],
        "usage.yml": ["adhoc/usage.yml"],
        "secrets.yml, a new munge key": ["adhoc/secrets.yml", "-esecrets_rotate=munge_key"],
        "backup.yml": ["adhoc/backup.yml", *backup],
        "restore.yml": ["adhoc/restore.yml", *backup],
        "reboot.yml, one node": ["adhoc/reboot.yml", "--limit=cpu-0"],
        "rebuild.yml, one node": ["adhoc/rebuild.yml", "--limit=cpu-0"],
        "build_image.yml": ["adhoc/build_image.yml", f"-ebuild_image_name={cluster.name}"],
        "wake.yml": ["adhoc/wake.yml"],
    }
