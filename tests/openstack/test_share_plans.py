"""`cluster_shares` against real Manila, on servers that boot nothing."""

import pytest

from harness.cloud_cluster import in_use, writes

ABSENT = {"cluster_state": "absent"}


@pytest.fixture(scope="module", autouse=True)
def manila(cloud):
    cloud.start_shares()


def test_a_share_is_made_grown_kept_and_deleted_only_by_name(cluster, project):
    home, name = {"label": "home", "size": 1}, f"{cluster.name}-home.share"
    cluster.vars["cluster_shares"] = [home]
    assert f"share {name} will be created" in cluster.converge().words
    made = cluster.share("home")
    assert list(cluster.owned("volumes")) == ["volume::state"]
    assert cluster.admitted(made) == cluster.outside_addresses()

    home["size"] = 2
    assert '"1 GB" -> "2 GB"' in cluster.provision().words
    assert "only a kept share can be deleted" in cluster.provision(ok=False, cluster_delete_volumes=name).words
    assert f"{name} (2 GB)" in cluster.provision(**ABSENT).words
    assert (cluster.share("home")["id"], cluster.admitted(made)) == (made["id"], set())

    # With neither an entry nor a state volume, only its name leads to it.
    del cluster.vars["cluster_shares"]
    cluster.provision(**ABSENT, cluster_delete_volumes=f"{cluster.name}-state")
    assert "its data is lost for good" in cluster.provision(**ABSENT, cluster_delete_volumes=name).words
    assert project.list("shares") == []


@pytest.mark.slow
def test_the_rules_follow_the_nodes(cluster):
    cluster.vars["node_interfaces"] = [{}, {"network_name": "campus"}]
    cluster.vars["cluster_shares"] = [{"label": "data", "size": 1}]
    cluster.converge()
    share, first = cluster.share("data"), cluster.addresses_on("campus")
    assert len(first) == 3 and cluster.admitted(share) == first
    # Somebody's own rule is not the cluster's to take back.
    cluster.project.allow(share["id"], "ip", "192.0.2.7")

    cluster.compute["cpu-1"] = cluster.compute.pop("cpu-0")
    cluster.provision("--limit=cpu-1")
    assert cluster.admitted(share) > first | {"192.0.2.7"}
    cluster.converge()
    assert len(now := cluster.addresses_on("campus")) == 3 and cluster.admitted(share) == now | {"192.0.2.7"}

    cluster.vars["cluster_shares"][0] |= {"access_to": ["198.51.100.0/24"], "read_only": True}
    cluster.converge()
    levels = {it["access_to"]: it["access_level"] for it in cluster.project.access_rules(share["id"])}
    assert levels == {"198.51.100.0/24": "ro", "192.0.2.7": "rw"}


@pytest.mark.slow
def test_an_existing_share_is_left_as_it_was_and_its_key_is_never_shown(cluster, project, proxy):
    share = project.new_share("theirs", "CEPHFS")
    project.allow(share["id"], "cephx", "somebody")
    before = in_use(project)["shares"]
    cluster.vars["cluster_shares"] = [{"label": "data", "existing": "theirs"}]
    said = cluster.provision("-vvvv", "--diff").output
    assert "share theirs will be updated in place (it is not the cluster's)" in said
    said += cluster.provision("-vvvv").output + cluster.adhoc("status", "-vvvv").output
    keys = [it["access_key"] for it in project.access_rules(share["id"])]
    files = "".join(it.read_text() for it in cluster.folder.rglob("*") if it.is_file())
    assert len(keys) == 2 and not any(key in said + files for key in keys)

    del cluster.vars["cluster_shares"]
    cluster.provision()
    assert in_use(project)["shares"] == before
    proxy.clear()
    cluster.provision()
    assert [it for it in proxy.requests if it.service == "share"] == []
    cluster.provision(**ABSENT, cluster_delete_volumes="all")
    assert in_use(project)["shares"] == before


@pytest.mark.slow
def test_what_cannot_work_is_refused_before_any_change(cluster, project, proxy):
    theirs = project.new_share("theirs", "NFS")
    project.allow(theirs["id"], "ip", "192.0.2.0/24", "ro")
    quotas = {"shares": 2, "gigabytes": 10, "per_share_gigabytes": 8}
    project.cloud.admin.call("share", "PUT", f"/quota-sets/{project.id}", {"quota_set": quotas})
    data = {"label": "data", "size": 1}
    for shares, words in [
        ([{"label": "data"}], "cluster_shares[0].size: is needed"),
        ([data, data], "the label data is used twice"),
        ([data | {"mount_point": "/etc/data"}], "would hide the system's files"),
        ([data | {"mount_point": "/var/lib/state"}], "has a share at /var/lib/state too"),
        ([data | {"label": "home", "read_only": True}], "users must write in their homes"),
        ([data | {"access_to": ["10.0.0.1/24"]}], "write 10.0.0.0/24"),
        ([data | {"access_to": ["campsu"]}], "campus"),
        ([data | {"type": "standrad"}], "standard"),
        ([data | {"type": "private"}], "share_network: the type private needs one"),
        ([data | {"size": 9}], "allows one share 8 GB"),
        ([data, data | {"label": "more"}], "quota exceeded for shares"),
        ([data | {"size": 8}, data | {"label": "more", "size": 2}], "quota exceeded for share_gigabytes"),
        ([{"label": "data", "existing": "their"}], "theirs"),
        ([{"label": "data", "existing": "theirs", "access_to": "192.0.2.0/24"}], "read-only or has failed"),
    ]:
        assert words in cluster.provision(ok=False, cluster_shares=shares).words
    assert writes(proxy) == []

    cluster.provision(cluster_shares=[data | {"size": 2}])
    words = cluster.provision(ok=False, cluster_shares=[data | {"protocol": "cephfs"}]).words
    assert "cannot shrink" in words and "protocol: that of" in words


@pytest.mark.slow
def test_a_share_that_manila_cannot_make_fails_with_its_reason(cluster, project):
    project.cloud.admin.call("share", "PUT", f"/quota-sets/{project.id}", {"quota_set": {"gigabytes": -1}})
    cluster.vars["cluster_shares"] = [{"label": "data", "size": 50000}]
    assert "Manila left the share in `error`: allocate host" in cluster.provision(ok=False).words
    assert project.list("shares") == []
    assert "run provision.yml first" in cluster.site(ok=False).words
