"""Forty guests sign in and start at the same moment, while their teacher runs site.yml."""

from concurrent.futures import ThreadPoolExecutor

from harness.cluster import Cluster, wait_for
from harness.portal_client import Guest

GUESTS = 40


def test_forty_guests_start_at_once_and_a_run_strands_nobody(tmp_path):
    partition = {"name": "cpu", "params": {"OverSubscribe": f"FORCE:{GUESTS}"}}
    settings = {"basic_users_guest_count": GUESTS, "node_flavor_name": "large", "cluster_partitions": [partition]}
    with Cluster(tmp_path, compute=["cpu-0"], **settings) as cluster, ThreadPoolExecutor(GUESTS) as pool:
        cluster.join("portal", "login")
        cluster.join("fail2ban", "login")
        passphrases = cluster.up().guests()
        guests = [Guest(f"https://{cluster.server('login-0')['address']}/") for _ in passphrases]
        hub = "systemctl show --property=InvocationID jupyterhub"
        before = cluster.on("control-0", hub)
        list(pool.map(Guest.start, guests, passphrases, passphrases.values()))
        listing = "squeue --noheader --sort=u --format='%u %i'"
        jobs = wait_for(lambda: (it := cluster.on("control-0", listing)).split()[::2] == list(passphrases) and it)

        waiting = pool.map(Guest.await_terminal, guests)
        cluster.site(monitoring_admins=["guest001"])
        list(waiting)
        assert cluster.on("control-0", hub) != before
        list(pool.map(Guest.await_terminal, guests))
        assert cluster.on("control-0", "squeue --noheader --sort=u --states=running --format='%u %i'") == jobs

        cluster.on("control-0", "scancel --account=guests")
        wait_for(lambda: not cluster.on("control-0", "squeue --noheader"))
        shells = pool.map(lambda name: cluster.ssh_with_password(name, passphrases[name], "id -un").stdout, passphrases)
        assert list(map(str.strip, shells)) == list(passphrases)
