"""What a cluster with a file server must do, on any provider."""

from harness.cluster import wait_for
from harness.site_runs import provision_confirmed

FILES = "mkdir -p thesis; head -c 3000000 /dev/urandom >thesis/data; ln -f thesis/data hard; ln -sfn thesis/data soft"
# An inode's number shows that no file was copied.
LISTING = r"find thesis hard soft -printf '%p %i %m %U %n %T@ %l\n' -type f -exec sha256sum {} \; | sort"
# It keeps one file open, and notes each second in it.
WRITER = "exec >ticks; until [ -e stop ]; do date +%s; sync ticks; sleep 1; done; echo end"


def move_homes(cluster, host):
    """Returns the plan."""
    cluster.as_alice(FILES)
    before = cluster.as_alice(LISTING)
    if host == "control-0":
        del cluster.inventory["nfs_server"]
    else:
        cluster.inventory["nfs_server"] = {"hosts": {host: {}}}
    run = provision_confirmed(cluster)
    cluster.site()
    assert cluster.as_alice(LISTING) == before
    return run


def rebuild_control_under_a_job(cluster, node):
    """Returns the longest time, in seconds, for which the job could not write."""
    job = cluster.start_batch(f"--nodelist={node} --mem=50", WRITER)
    wait_for(lambda: cluster.ssh(f"alice@{cluster.login}", "test -s ticks").returncode == 0, 90 * cluster.slowness)
    cluster.on("control-0", "touch /root/old-disk")
    assert "Jobs on the other nodes go on" in cluster.rebuild("--limit=control-0").words
    cluster.on("control-0", "test ! -e /root/old-disk")
    assert cluster.on("control-0", f"squeue --noheader --format=%T --jobs={job}") == "RUNNING"
    cluster.as_alice("touch stop")
    cluster.output_of(job, 150 * cluster.slowness)
    *ticks, end = cluster.as_alice("cat ticks; rm ticks stop").split()
    assert end == "end"
    return max(int(later) - int(earlier) for earlier, later in zip(ticks, ticks[1:]))
