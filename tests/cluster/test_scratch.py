"""Purging /scratch."""

import pytest

pytestmark = pytest.mark.slow

HOST = "control-0"
# A file's time of change cannot be set, so the file system is edited while it is not mounted.
AGE = """
device=$(findmnt --noheadings --output=SOURCE /scratch)
inodes=$(cd /scratch; stat --format=%i alice/old alice/empty alice/link 'alice/line
break')
umount --all-targets $device
for inode in $inodes; do
  for time in atime mtime ctime; do debugfs -w -R "set_inode_field <$inode> $time 202001010000" $device; done
done
mount --all
"""
FILES = """
mkdir -p /scratch/alice/empty; cd /scratch/alice
touch old new 'line
break'; touch --date=2020-01-01 unpacked ~/kept; ln -s ~/kept link
"""


def test_it_is_off_until_asked_shows_what_would_go_and_deletes_only_that(new_cluster):
    volumes = [{"label": "scratch", "filesystem": "ext4"}]
    cluster = new_cluster(compute=(), scratch_volume_size=1, node_volumes=volumes).up()
    cluster.as_alice(FILES)
    cluster.on(HOST, AGE)
    assert cluster.on(HOST, "systemctl list-timers --all --no-legend 'muster-purge*'") == ""

    cluster.vars["scratch_purge_after"] = "4weeks"
    unasked = cluster.site("--diff", ok=False, cluster_auto_approve=False)
    assert "4 files" in unasked.plan and "alice/old" in unasked.plan and "alice/unpacked" not in unasked.plan
    cluster.site()
    assert "for 28 days" in cluster.as_alice("ls /scratch/alice/old >/dev/null; muster limits")
    cluster.on(HOST, "systemctl start muster-purge-scratch")
    assert cluster.as_alice("ls kept /scratch/alice").split() == ["kept", "/scratch/alice:", "new", "unpacked"]
    assert "alice /scratch/alice/old" in cluster.on(HOST, "cat /var/log/muster-scratch.log")
    assert "nothing harmful" in cluster.site("--check", scratch_purge_after=60).plan

    assert "containers cannot have quotas" in cluster.site(ok=False, home_quota=1).words
    del cluster.vars["scratch_purge_after"]
    cluster.site()
    assert (
        cluster.on(HOST, "systemctl list-timers --all --no-legend 'muster-purge*'; find /etc/motd.d -name 'muster*'")
        == ""
    )
