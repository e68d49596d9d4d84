"""Nodes come, go and die while the cluster works."""

import time

from harness.cluster import Run, wait_for


def test_adding_and_removing_a_node_loses_no_running_job(cluster):
    job = cluster.start_job("--nodes=2")
    cluster.compute["cpu-2"] = {"node_flavor_name": "small", "node_features": ["tiny"]}
    assert cluster.provision().plan.endswith("Plan: 1 to add, 0 to change, 0 to destroy.")
    cluster.site("--limit=cpu-2")
    for host in ("control-0", "login-0", "cpu-0"):
        assert cluster.server("cpu-2")["address"] in cluster.on(host, "getent hosts cpu-2")
    # The small node is the lightest, so it is chosen first.
    assert cluster.as_alice("srun printenv SLURMD_NODENAME") == "cpu-2"
    assert cluster.as_alice("srun --constraint=tiny printenv SLURMD_NODENAME") == "cpu-2"
    assert not cluster.site().changed

    queued = cluster.submit("--hold --nodelist=cpu-2")
    del cluster.compute["cpu-2"]
    assert "cpu-2" not in cluster.provision("--limit=cpu-0").plan
    assert cluster.provision().plan.endswith("Plan: 0 to add, 0 to change, 1 to destroy.")
    assert f"job {queued} of alice, queued in cpu: it asks for cpu-2" in cluster.site("--tags=slurm", ok=False).words
    cluster.on("control-0", f"scontrol update JobId={queued} ReqNodeList=")
    cluster.site()
    assert cluster.as_alice(f"squeue --noheader --format=%T --jobs={queued}") == "PENDING"
    assert set(cluster.node_states()) == {"cpu-0", "cpu-1"}
    assert "cpu-2" not in cluster.on("cpu-0", "cat /etc/hosts")
    cluster.finish_job(job)


def test_removing_a_busy_node_names_the_job_and_waits_for_it(cluster):
    job = cluster.start_job("--nodelist=cpu-1")
    del cluster.compute["cpu-1"]
    assert f"job {job} of alice on cpu-1" in cluster.site(ok=False).words
    impatient = cluster.provision(ok=False, cluster_drain_timeout=1)
    assert f"job {job} of alice on cpu-1" in impatient.plan
    wait_for(lambda: cluster.node_states()["cpu-1"] == "mixed")

    patient = cluster.start(cluster.command("provision.yml", cluster_auto_approve=True))
    wait_for(lambda: cluster.node_states()["cpu-1"] == "draining")
    cluster.finish_job(job)
    run = Run(patient.wait(timeout=120), patient.stdout.read())
    assert run.status == 0, run.output
    assert "cpu-1" not in [server["host"] for server in cluster.records("servers")]

    cluster.compute["cpu-1"] = {}
    cluster.up()
    assert cluster.as_alice("srun --nodelist=cpu-1 echo back") == "back"


def test_a_resized_node_keeps_its_disk_and_offers_the_new_flavor(cluster):
    cluster.on("cpu-0", "echo kept >/root/note")
    for flavor, offer in (("small", "1 768 idle"), ("medium", "2 1792 idle")):
        cluster.compute["cpu-0"] = {"node_flavor_name": flavor}
        cluster.up()
        assert cluster.as_alice("sinfo --noheader --nodes=cpu-0 --format='%c %m %T'") == offer
    assert cluster.on("cpu-0", "cat /root/note") == "kept"


def test_an_admins_drain_outlives_a_rebuild_and_slurms_own_does_not(cluster):
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=DRAIN Reason='Prolog error'")
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=DRAIN Reason='bad fan'")
    assert "cpu-0 stays out of service (idle+drain, reason: bad fan)" in cluster.rebuild("--limit=cpu").words
    assert cluster.node_states() == {"cpu-0": "drained", "cpu-1": "idle"}
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=RESUME")


def test_one_dead_node_does_not_stop_the_others(cluster):
    cluster.power_off("cpu-0")
    cluster.vars["basic_users_users"].append({"name": "bob", "uid": 2002})
    run = cluster.site(ok=False)
    assert "these are not ready: cpu-0: it is stopped; provision.yml starts it (it catches up from control" in run.words
    assert cluster.on("cpu-1", "id -u bob") == "2002"

    assert '"stopped" -> "running"' in cluster.provision().plan
    cluster.site()
    assert cluster.on("cpu-0", "id -u bob") == "2002"


def test_a_node_that_fails_later_is_listed_too(cluster):
    cluster.on("cpu-0", "mv /etc/munge /etc/munge.away; touch /etc/munge")
    cluster.vars["slurm_config"] = {"MaxArraySize": 77}
    assert "not ready: cpu-0: munge: " in cluster.site(ok=False).words
    assert "77" in cluster.on("control-0", "scontrol show config | grep MaxArraySize")
    cluster.on("cpu-0", "rm /etc/munge; mv /etc/munge.away /etc/munge")


def test_a_node_that_reboots_returns_by_itself(cluster):
    cluster.on("cpu-1", "touch /run/old-boot")
    cluster.on("control-0", "scontrol reboot nextstate=resume cpu-1")
    wait_for(lambda: cluster.ssh("cpu-1", "test ! -e /run/old-boot").returncode == 0)
    assert cluster.as_alice("srun --nodelist=cpu-1 findmnt --noheadings --output=TARGET /home") == "/home"


def test_jobs_that_died_in_a_power_cut_end_when_their_nodes_are_back(cluster):
    again, once = (cluster.start_job(it) for it in ("--nodes=2", "--nodelist=cpu-1 --no-requeue"))
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=DRAIN Reason='bad fan'")
    # slurmctld saves its state within five seconds.
    time.sleep(6)
    cluster.restart("cpu-0", "cpu-1", "control-0", crash=True)

    def jobs():
        return cluster.ssh("control-0", f"squeue --noheader --states=all --format=%T --jobs={again},{once}").stdout

    cluster.until(lambda: sorted(jobs().split()) == ["NODE_FAIL", "PENDING"])
    cluster.until(lambda: cluster.node_states() == {"cpu-0": "idle", "cpu-1": "drained"})
    assert cluster.reasons().startswith("cpu-1 bad fan")
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=RESUME")


def test_a_login_node_becomes_a_compute_node_and_stops_being_one(cluster):
    cluster.compute["login-0"] = {}
    cluster.site()
    assert cluster.as_alice("srun --nodelist=login-0 printenv SLURMD_NODENAME") == "login-0"
    wait_for(lambda: not cluster.on("control-0", "squeue --noheader"))
    del cluster.compute["login-0"]
    cluster.site()
    assert cluster.as_alice("srun echo fine") == "fine"
