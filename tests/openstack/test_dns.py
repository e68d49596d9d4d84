"""The cluster's records in real Designate."""

import pytest

from harness.cloud_cluster import CloudCluster

pytestmark = pytest.mark.slow


def test_records_follow_the_cluster_and_leave_others_alone(cloud, project, tmp_path):
    def records():
        listed = project.call("dns", "GET", f"/zones/{zone}/recordsets")["recordsets"]
        return {it["name"]: it["records"] for it in listed if it["type"] == "A" and it["action"] != "DELETE"}

    cloud.start_dns()
    tld = f"{project.name}.test"
    zone = project.call("dns", "POST", "/zones", {"name": f"{tld}.", "email": "admin@example.test"})["id"]
    others = {f"www.{tld}.": ["192.0.2.80"]}
    project.call(
        "dns", "POST", f"/zones/{zone}/recordsets", {"name": f"www.{tld}.", "type": "A", "records": ["192.0.2.80"]}
    )
    cluster = CloudCluster(tmp_path, project, cluster_tld=tld, dns_provider="designate")
    cluster.join("dns", "login")
    cluster.converge()
    (public,) = (it["floating_ip_address"] for it in cluster.owned("floatingips").values())
    assert records() == others | {f"{it}{cluster.name}.{tld}.": [public] for it in ("", "login-0.")}

    cluster.join("portal", "login")
    cluster.converge()
    assert records()[f"portal.{cluster.name}.{tld}."] == [public]

    # This run deletes the volumes that say where the records are.
    del cluster.inventory["dns"], cluster.vars["dns_provider"]
    cluster.remove()
    assert records() == others
