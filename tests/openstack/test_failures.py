"""Servers that fail, a cloud that falters, and runs that meet."""

import json
import time

import pytest

from harness.cloud_cluster import in_use, writes
from harness.cluster import Run, kill_tree, wait_for


def finished(process):
    output = process.communicate(timeout=600)[0]
    return Run(process.returncode, output)


def start(cluster, **variables):
    return cluster.start(cluster.command("provision.yml", cluster_auto_approve=True, **variables))


def creations(proxy, name):
    return [it for it in writes(proxy) if it.path.endswith("/servers") and it.json()["server"]["name"].startswith(name)]


@pytest.mark.slow
def test_a_server_in_error_is_tried_three_times_and_then_by_the_next_run(cluster, project, proxy):
    cluster.compute["cpu-1"] = {"node_root_volume": {"size": 1}}
    project.cloud.fail_spawns(f"cpu-0.{cluster.name}.invalid", 3)
    project.cloud.fail_spawns(f"cpu-1.{cluster.name}.invalid", 1)
    words = cluster.provision(ok=False).words
    assert "server cpu-0 could not be created: Build of instance" in words and "(Nova put it in ERROR 3 times)" in words
    assert "Not finished: server cpu-0 " in words
    assert [len(creations(proxy, host)) for host in ("cpu-0", "cpu-1", "login-0")] == [3, 2, 1]
    healthy = [cluster.server(host)["id"] for host in ("control-0", "login-0", "cpu-1")]

    assert "never started: Build of instance" in cluster.converge().plan
    assert [cluster.server(host)["id"] for host in ("control-0", "login-0", "cpu-1")] == healthy
    assert (cluster.server("cpu-0")["status"], len(cluster.owned("volumes"))) == ("ACTIVE", 3)


@pytest.mark.slow
def test_passing_faults_are_waited_out_and_a_lost_reply_makes_nothing_twice(cluster, project, proxy):
    cluster.sign_in_with(proxy.auth(project) | {"api_timeout": 8})
    busy = proxy.when("GET", "/networks$", times=2).answer(429, retry_after=2)
    rules = [
        proxy.when("POST", "/auth/tokens$").answer(503),
        proxy.when("GET", "/flavors/detail$").hang(),
        proxy.when("GET", "/volumes/detail$").reset(),
        proxy.when("POST", "/servers$").hang(forward=True),
        proxy.when("POST", "/volumes$").answer(504, forward=True),
        proxy.when("POST", "/routers$").answer(500),
        *(proxy.when("POST", f"/{it}$").drop_reply() for it in ("security-groups", "networks", "ports", "floatingips")),
    ]
    asked = []
    busy.before(lambda _: asked.append(time.monotonic()))
    cluster.converge()
    assert [rule for rule in rules if not rule.hits] == []
    assert asked[1] - asked[0] >= 2
    kinds = ("servers", "volumes", "networks", "routers", "ports", "floatingips", "security_groups")
    assert [len(cluster.owned(kind)) for kind in kinds] == [3, 2, 1, 1, 3, 1, 2]


def test_a_listing_that_fails_is_never_taken_for_an_empty_one(cluster, proxy):
    proxy.when("GET", "/servers/detail$", times=None).answer(200, body={"maintenance": True})
    assert "cannot read what Nova says of /servers/detail" in cluster.provision(ok=False).words
    assert writes(proxy) == []


@pytest.mark.slow
def test_of_two_runs_at_once_one_is_told_who_holds_the_cluster(cluster, project, proxy):
    before = in_use(project)
    # The holder cannot finish before the other has given up.
    runs = []
    proxy.when("POST", "/networks$").before(lambda _: wait_for(lambda: any(it.poll() is not None for it in runs)))
    runs += [start(cluster), start(cluster)]
    holder, other = sorted(map(finished, runs), key=lambda it: it.status)
    assert holder.status == 0, holder.output
    assert "another run is changing the cluster (" in other.words and f"from {cluster.folder})" in other.words
    assert not cluster.provision().changed
    cluster.remove()
    assert in_use(project) == before


def test_the_claim_of_a_run_that_died_elsewhere_expires(cluster, project):
    terms = json.dumps({"lease": 3, "machine": "elsewhere", "pid": 1, "renewals": 4})
    mark = f"muster1:{cluster.name}/{cluster.name}/{cluster.name}/claim {terms}"
    project.create("security_groups", name="claimed by ann on her laptop", description=mark)
    assert "Taking over the claim of ann on her laptop, which has expired" in cluster.remove().words
    assert cluster.owned("security_groups") == {}


def test_a_run_that_loses_its_claim_stops_writing(cluster, project, proxy):
    def take_the_claim(_):
        project.call("network", "DELETE", f"/security-groups/{cluster.owned('security_groups')['claim']['id']}")
        wait_for(lambda: any(it.method == "PUT" and it.status == 404 for it in proxy.requests))
        time.sleep(0.5)
        lost_at.append(len(proxy.requests))

    lost_at = []
    proxy.when("POST", "/networks$").after(take_the_claim)
    assert "has lost its claim on the cluster, and has stopped writing" in cluster.provision(ok=False).words
    assert [it.path for it in writes(proxy) if it.position >= lost_at[0] and it.status != 404] == []
    assert cluster.owned("servers") == {}


@pytest.mark.slow
def test_a_second_server_from_a_request_that_was_slower_than_every_look_is_cleared(cluster, project, proxy):
    def repeat(request):
        body = request.json()
        body["server"]["networks"] = "none"
        project.call("compute", "POST", "/servers", body)
        kill_tree(run.pid)

    proxy.when("POST", "/servers$").after(repeat)
    run = start(cluster)
    run.communicate()
    assert "a second server for its host" in cluster.converge().plan
    assert all(cluster.ports(role[7:])[0]["device_id"] == it["id"] for role, it in cluster.owned("servers").items())
