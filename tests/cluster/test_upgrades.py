"""A new image and new packages reach a cluster that is at work. The tests go in order."""

import subprocess

import pytest

from harness import packages
from harness.cluster import STORE, Cluster, as_root, wait_for

NODES = ["cpu-0", "cpu-1", "cpu-2"]
CHECK = {"name": "Check the fan", "command": "test ! -e /home/alice/fail", "changed_when": False}
# Puts a later version of an installed package, with the same files, in a repository on the node.
OFFER = r"""
offer() {
  local work=$(mktemp -d)
  mkdir -p /srv/repository "$work/DEBIAN"
  chmod 755 "$work"
  dpkg -L "$1" | xargs -d'\n' stat --format='%F:%n' 2>/dev/null | sed -nE 's/^(regular file|symbolic link)://p' |
    grep ^/usr | xargs -r -d'\n' cp --archive --parents --target-directory="$work"
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: Muster\nDescription: a test\n' "$1" "$2" \
    >"$work/DEBIAN/control"
  printf '#!/bin/sh\n%s\n' "${3-}" | install -m 755 /dev/stdin "$work/DEBIAN/postinst"
  dpkg-deb -Znone --build "$work" "/srv/repository/$1.deb" >/dev/null
  cd /srv/repository
  for deb in *.deb; do
    dpkg-deb --field "$deb"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(stat -c%s "$deb")" "$(sha256sum <"$deb" | cut -c-64)"
  done >Packages
}
sed -i -E 's/(slurm[a-z-]*) \(= [^)]*\)/\1/g' /var/lib/dpkg/status
rm -rf /srv/repository /etc/apt/sources.list.d/*
mkdir /srv/repository
: >/srv/repository/Packages
echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list
"""
# As Debian's cloud image has them, but from that repository, and whenever they are started.
AUTOMATIC = """
cat >/etc/apt/apt.conf.d/60automatic <<'END'
APT::Periodic::Update-Package-Lists "always";
APT::Periodic::Unattended-Upgrade "always";
Unattended-Upgrade::Origins-Pattern { "site=*"; };
END
ln -sf /bin/true /usr/lib/systemd/systemd-networkd-wait-online
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=NODES) as cluster:
        cluster.hook("post", [{"hosts": "compute", "gather_facts": False, "become": True, "tasks": [CHECK]}])
        cluster.hook("image_post", [{"copy": {"dest": "/etc/edition", "content": "new\n"}}])
        yield cluster
    as_root("rm", "-rf", STORE / "images" / f"{cluster.name}-new")


def test_an_image_needs_no_cluster_and_holds_no_secret(cluster):
    cluster.adhoc("build_image", build_image_name=f"{cluster.name}-new")
    assert not cluster.records("networks", f"{cluster.name}-build")
    layer = STORE / "images" / f"{cluster.name}-new/root"
    assert as_root("cat", layer / "etc/edition") == "new\n"
    for telltale in ("PRIVATE KEY", cluster.vars["cluster_ssh_keys"][0].split()[1], "image-builder"):
        with pytest.raises(subprocess.CalledProcessError, match="status 1"):
            print(as_root("grep", "--recursive", "--files-with-matches", "--fixed-strings", telltale, layer))
    assert (
        as_root("find", layer, "-type", "f", "(", "-name", "machine-id", "-o", "-name", "*seed", ")", "-size", "+0")
        == ""
    )
    assert "already an image" in cluster.adhoc("build_image", ok=False, build_image_name=f"{cluster.name}-new").words


def test_a_build_that_fails_cleans_up_unless_told_to_keep(cluster):
    def builders():
        return cluster.records("servers", f"{cluster.name}-build")

    cluster.hook("image_pre", [{"fail": {"msg": "no licence"}}])
    assert "No image was made" in cluster.adhoc("build_image", ok=False).words
    assert not builders()
    cluster.adhoc("build_image", ok=False, build_image_keep=True)
    assert len(builders()) == 1
    cluster.adhoc("build_image", build_image_discard=True)
    assert not builders()


def test_a_rolling_rebuild_stops_after_failures_and_leaves_the_rest_in_service(cluster):
    cluster.up()
    assert not cluster.records("credentials")
    cluster.inventory["compute"]["vars"] = {"node_image_name": f"{cluster.name}-new"}
    cluster.as_alice("touch fail")
    cluster.adhoc("rebuild_via_slurm", rebuild_max_failures=1)
    cluster.until(lambda: "setup failed: Check the fan" in cluster.reasons())
    cluster.until(lambda: sorted(cluster.node_states().values())[1:] == ["idle", "idle"])
    assert "0 of 3 done; failed: cpu-0; it has stopped" in cluster.adhoc("status").words
    cluster.as_alice("rm fail")


def test_a_rolling_rebuild_under_a_stream_of_jobs_loses_none(cluster):
    cluster.on("control-0", "scontrol update NodeName=cpu-2 State=DRAIN Reason='bad fan'")
    long = cluster.start_job("--nodelist=cpu-1")
    early = [cluster.start_batch("", "sleep 2") for _ in range(3)]
    cluster.adhoc("rebuild_via_slurm", rebuild_batch_size=1)
    stream = [cluster.start_batch("", "cat /etc/edition; sleep 1") for _ in range(12)]
    assert not cluster.adhoc("rebuild_via_slurm").changed
    cluster.until(lambda: "2 of 3 done; waiting: cpu-1" in cluster.adhoc("status").words, 180)
    cluster.finish_job(long)
    stream += [cluster.start_batch("--nodelist=cpu-1", "cat /etc/edition")]
    assert [cluster.output_of(job) for job in stream] == ["new"] * 13
    for job in early:
        cluster.output_of(job)
    assert (
        cluster.on("control-0", "sacct --allocations --duplicates --noheader --format=State | sort -u") == "COMPLETED"
    )
    assert cluster.reasons() == "cpu-2 bad fan"
    cluster.on("control-0", "scontrol update NodeName=cpu-2 State=RESUME")
    assert "muster-agent" not in cluster.on("cpu-1", "cat ~muster/.ssh/authorized_keys")

    assert "credential" in cluster.provision().plan
    cluster.site()
    assert not cluster.records("credentials")


def started(cluster, host, unit):
    return int(cluster.on(host, f"systemctl show --value --property=ActiveEnterTimestampMonotonic {unit}"))


def test_slurm_restarts_in_its_order_under_a_job(cluster):
    job = cluster.start_job("--nodelist=cpu-0")
    units = [("control-0", "slurmdbd"), ("control-0", "slurmctld"), ("cpu-0", "slurmd"), ("login-0", "sackd")]
    before = [started(cluster, *unit) for unit in units]
    cluster.adhoc("restart_slurm")
    after = [started(cluster, *unit) for unit in units]
    assert min(after) > max(before) and after[0] < after[1] < after[2]
    cluster.finish_job(job)


def test_a_node_newer_than_its_controller_is_refused_by_name(cluster):
    for host in ("control-0", "login-0", *NODES):
        cluster.on(host, OFFER)
    cluster.on("cpu-2", OFFER + "offer slurm-client 25.05.1")
    words = cluster.adhoc("update_packages", "--limit=cpu-2", ok=False).words
    assert "Nothing was upgraded: slurm-client 25.05.1 is newer than control-0's" in words
    cluster.on("cpu-2", "dpkg --install /srv/repository/slurm-client.deb")
    assert "not ready: cpu-2: slurm: slurm-client 25.05.1" in cluster.site(ok=False).words
    cluster.rebuild("--limit=cpu-2")
    cluster.on("cpu-2", OFFER)


def test_an_update_dumps_the_database_first_and_reboots_only_where_needed(cluster):
    cluster.on("control-0", OFFER + "offer slurmdbd 24.11.9 'echo 24.05.0 >/var/lib/state/slurmdbd/version'")
    cluster.on("cpu-1", OFFER + "offer less 9999 'touch /run/reboot-required'")
    for host in NODES:
        cluster.on(host, "touch /run/old-boot")
    before = started(cluster, "control-0", "slurmctld")
    job = cluster.start_job("--nodelist=cpu-1")
    run = cluster.start(cluster.command("adhoc/update_packages.yml", cluster_auto_approve=True))
    cluster.until(lambda: cluster.node_states()["cpu-1"] == "draining")
    cluster.finish_job(job)
    output = run.communicate(timeout=300)[0]
    assert run.returncode == 0 and f"job {job} of alice on cpu-1" in output, output
    assert [host for host in NODES if cluster.ssh(host, "test -e /run/old-boot").returncode] == ["cpu-1"]
    assert started(cluster, "control-0", "slurmctld") == before
    assert "INSERT INTO" in cluster.on("control-0", "zgrep -m1 INSERT /var/lib/state/slurmdbd/before-*/database.sql.gz")
    assert cluster.run_job("--nodelist=cpu-1", "echo back") == "back"


def test_automatic_updates_go_on_and_leave_alone_what_jobs_run_on(cluster: Cluster) -> None:
    added = ["mpich", "mariadb-backup", "nfs-kernel-server", "linux-image-cloud-amd64", "nvidia-driver-cuda"]
    packages.install(cluster, "cpu-0", ["unattended-upgrades"])
    installed = "".join(f"offer {name} 1:999; dpkg --install /srv/repository/{name}.deb\n" for name in added)
    offers = "".join(f"offer {name} 1:9999\n" for name in ["slurmd", "munge", "libmunge2", *added, "less"])
    cluster.on("cpu-0", f"{OFFER}{installed}{offers}{AUTOMATIC}")
    cluster.on("cpu-0", "systemctl start apt-daily.service apt-daily-upgrade.service")
    assert cluster.on("cpu-0", "dpkg-query --show | grep 1:9999 | cut -f1") == "less"


@pytest.mark.slow
def test_automatic_updates_give_way_to_a_run(cluster: Cluster) -> None:
    cluster.up()
    packages.install(cluster, "cpu-0", ["unattended-upgrades"])
    # Each takes ten seconds to install.
    slow = [f"slow{number}" for number in range(4)]
    installed = "".join(f"offer {name} 1; dpkg --install /srv/repository/{name}.deb\n" for name in slow)
    offers = "".join(f"offer {name} 2 'touch /run/upgrading; sleep 10'\n" for name in slow)
    cluster.on("cpu-0", f"{OFFER}{installed}{offers}offer wanted 1{AUTOMATIC}apt-get update")
    cluster.on("cpu-0", "systemctl start --no-block apt-daily-upgrade.service")
    wait_for(lambda: cluster.ssh("cpu-0", "test -e /run/upgrading").returncode == 0)
    cluster.tasks("cpu-0", {"muster.hpc.node_service": {"name": "demo", "packages": ["wanted"]}})
    assert "1" in cluster.on("cpu-0", "dpkg-query --show 'slow*' | cut -f2") and not cluster.on("cpu-0", "dpkg --audit")

    # Its timer's next turn waits for the run to be over.
    cluster.tasks("cpu-0", {"muster.hpc.node_facts": {}})
    cluster.on("cpu-0", "systemctl unmask apt-daily-upgrade.timer")
    soon = "[Timer]\nOnActiveSec=1\nAccuracySec=1\nRandomizedDelaySec=0\n"
    cluster.on(
        "cpu-0", "systemctl edit --stdin apt-daily-upgrade.timer; systemctl restart apt-daily-upgrade.timer", soon
    )
    wait_for(lambda: "sleep 60" in cluster.ssh("cpu-0", "systemctl status apt-daily-upgrade.service").stdout)
    cluster.on("cpu-0", "systemctl mask --now apt-daily-upgrade.timer; systemctl kill apt-daily-upgrade.service")
