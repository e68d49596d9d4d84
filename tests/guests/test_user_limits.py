"""Quotas and the login node's limits, which containers cannot have."""

import re

from harness.guest_cloud import await_success

# Space is given and counted at once, and nothing is written.
TAKE = "fallocate --length={}M {}"


def refused(cluster, script, user="alice"):
    done = cluster.ssh(f"{user}@login-0", script)
    return done.returncode and done.stderr


def test_a_user_has_a_share_of_the_login_node_and_the_admin_all_of_it(cluster):
    fill = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    assert "Memory: 1.5 GB\n  CPUs: 1\n  Processes and threads: 4096" in cluster.as_alice("muster limits")
    cluster.vars["login_limits"] = {"memory": 150, "tasks": 40}
    cluster.site("--tags=login_limits")
    assert cluster.ssh("alice@login-0", f"{fill}; echo $?").stdout == "137\n"
    threads = "import threading, time; [threading.Thread(target=time.sleep, args=[5]).start() for _ in range(50)]"
    assert "can't start new thread" in refused(cluster, f"python3 -c '{threads}'")
    cluster.on("login-0", f"{fill}; python3 -c '{threads}'")
    cluster.as_alice(f"srun --nodelist=login-0 --mem=400 {fill}")
    del cluster.vars["login_limits"]
    cluster.site("--tags=login_limits")
    cluster.as_alice(fill)


def test_quotas_are_switched_on_in_a_running_cluster_and_hold_over_nfs(cluster):
    (alice,) = users = cluster.vars["basic_users_users"]
    users.append(alice | {"name": "bob", "uid": 2002, "quota": 0})
    alice["groups"] = ["optics"]
    cluster.vars |= {"home_quota": 1, "home_volume_size": 3, "project_volume_size": 2}
    cluster.vars["basic_users_groups"] = [{"name": "optics", "project": True, "quota": "1G"}]
    cluster.provision()
    assert "/exports/home for a moment" in cluster.site().plan

    assert "Disk quota exceeded" in refused(cluster, TAKE.format(1100, "large"))
    assert not refused(cluster, f"{TAKE.format(1100, 'large')}; rm large", "bob")
    assert "No space left" in refused(cluster, TAKE.format(1100, "/project/optics/large"))
    cluster.as_alice(f"rm large /project/optics/large; {TAKE.format(500, 'half')}")
    said = cluster.as_alice("muster limits")
    assert "Your home: 0.5 of 1.0 GB" in said and re.search(r"/project/optics: 0\.0 of 1\.0 GB", said)

    cluster.restart("control-0")
    await_success(cluster, "alice@login-0", "muster limits | grep 'Your home: 0.5 of 1.0'")
    assert "Disk quota exceeded" in refused(cluster, TAKE.format(600, "large"))
    assert not cluster.site("--tags=volumes,quotas").changed
    del cluster.vars["home_quota"]
    cluster.site("--tags=volumes,quotas")
    assert not refused(cluster, TAKE.format(600, "large"))
