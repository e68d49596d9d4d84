"""Muster's client and control's service account, on the stand-in for Google Cloud. The tests go in order."""

import collections
import json
import re

import pytest

from harness import mocked_clouds
from harness.gcp_cloud import Cloud
from harness.gcp_cloud.catalog import REGION, ZONES
from harness.gcp_cloud.instances import metadata_of
from harness.machines import Machines

pytestmark = pytest.mark.slow

ON_POOL = "--partition=gpu"


@pytest.fixture(scope="module")
def google(tmp_path_factory):
    with Machines(tmp_path_factory.mktemp("machines")) as machines, Cloud(machines) as running:
        yield running


@pytest.fixture(scope="module")
def cluster(google, tmp_path_factory):
    cluster = google.cluster(tmp_path_factory.mktemp("environments"), compute=())
    cluster.compute.clear()
    cluster.compute["cpu-0"] = {"node_spot": True, "node_root_volume": {"size": 20, "type": "pd-standard"}}
    cluster.add_pool(["gpu-0"])
    cluster.pool["vars"] |= {"node_flavor_fallbacks": ["custom-2-2048"], "node_metadata": {"owner": "physics"}}
    return cluster


class Troubles:
    """Every kind of request meets each trouble once, and then gets through."""

    def __init__(self):
        self.seen = collections.Counter()
        self.sent = collections.defaultdict(set)

    def __call__(self, request):
        if request_id := request.parameters.get("requestId"):
            self.sent[request.method].add(request_id)
        troubles = ["throttled", "lost", "expired", "early" if request.verb == "wait" else "failed"]
        self.seen[request.method] += 1
        return dict(enumerate(troubles, 1)).get(self.seen[request.method])


def as_control(google, cluster, verb, path, body=None, **query):
    (account,) = google.engine.find(f"{ZONES[0]}/instances/{cluster.name}-control-0")["serviceAccounts"]
    token = google.tokens.issue(account["email"])["access_token"]
    _, reply = google.answer(verb, f"/compute/v1/{path}", query, json.dumps(body), f"Bearer {token}")
    google.violations.clear()
    return reply.get("error", {}).get("message", "")


@pytest.mark.parametrize("way", ["key", "login", "token", "none"])
def test_a_deploy_host_signs_in_as_the_provider_does_and_asks_no_metadata_service(google, tmp_path, monkeypatch, way):
    asked = []
    monkeypatch.setattr(google.tokens, "metadata", lambda *_: asked.append(1) or (404, "Not Found"))
    cluster = google.cluster(tmp_path, compute=())
    cluster.add_pool(["gpu-0"])
    cluster.pool["vars"]["node_flavor_name"] = "n2-highcpu-3"
    for name in ("GOOGLE_CREDENTIALS", "GCE_METADATA_HOST"):
        del cluster.environment[name]
    # Nothing may sign in but Muster.
    cluster.stand_in("tofu", mocked_clouds.WITHOUT_A_CLOUD)
    (login := cluster.tools / ".config/gcloud/application_default_credentials.json").parent.mkdir(parents=True)
    if way == "key":
        (cluster.tools / "key.json").write_text(json.dumps(google.tokens.key_file))
        cluster.environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(cluster.tools / "key.json")
    elif way == "login":
        login.write_text(json.dumps(google.tokens.login_file))
    elif way == "token":
        cluster.environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = google.tokens.issue(None)["access_token"]
    words = cluster.provision("--check", ok=False).words
    assert ("there are no credentials; run `gcloud auth" in words) == (way == "none")
    assert ("node_flavor_name" in words) == (way != "none")
    assert not asked


def test_a_fallback_that_cannot_have_the_root_disk_is_refused(google, tmp_path):
    cluster = google.cluster(tmp_path, compute=())
    cluster.add_pool(["gpu-0"])
    root = {"size": 20, "type": "pd-balanced"}
    cluster.pool["vars"] |= {"node_flavor_fallbacks": [google.flavors[1]], "node_root_volume": root}
    assert f"{google.flavors[1]} cannot have the root disk" in cluster.provision(ok=False).words


def test_a_cluster_with_a_spot_node_is_made_and_then_stays_as_it_is(google, cluster):
    assert "quota N2_CPUS: 2 of 24" in cluster.provision().plan
    cluster.site()
    run = cluster.provision()
    assert not run.changed, run.output
    assert google.violations == []


def test_a_pool_node_comes_and_goes_through_throttling_and_lost_replies(google, cluster):
    troubles = google.trouble = Troubles()
    level = len(google.resources())
    job = cluster.start_batch(ON_POOL, "until rm go.$SLURM_JOB_ID; do sleep 1; done 2>&-")
    cluster.until(lambda: cluster.node_states()["gpu-0"] == "mixed", 240)
    metadata = metadata_of(google.instances()["gpu-0"])
    assert (metadata["owner"], metadata["block-project-ssh-keys"]) == ("physics", "TRUE")
    assert "cloud-init" in metadata["startup-script"] and "muster_cluster" not in metadata
    cluster.finish_job(job)
    cluster.until(lambda: len(google.resources()) == level, 180)
    assert troubles.seen["compute.instances.insert"] == 5 and len(troubles.sent["compute.instances.insert"]) == 1
    assert google.violations == []


def test_a_quota_that_is_used_up_leads_to_the_fallback(google, cluster, monkeypatch):
    cluster.until(lambda: cluster.node_states()["gpu-0"] == "idle~")
    (quota,) = (it for it in google.engine.find(f"regions/{REGION}")["quotas"] if it["metric"] == "N2_CPUS")
    monkeypatch.setitem(quota, "limit", 4.0)
    job = cluster.start_batch(ON_POOL, "echo ran")
    assert cluster.until(lambda: "gpu-0" in google.servers() and google.servers()["gpu-0"]["running"])
    assert google.servers()["gpu-0"]["flavor"] == "custom-2-2048"
    assert cluster.output_of(job, 240) == "ran"
    cluster.until(lambda: "gpu-0" not in google.servers(), 180)


def test_a_rebuild_waits_for_its_new_role_and_survives_the_same_troubles(google, cluster):
    troubles = google.trouble = Troubles()
    # The pool's bindings are older than this.
    google.iam.delay = 60
    cluster.compute["cpu-0"]["node_user_data"] = {"write_files": [{"path": "/etc/edition", "content": "new"}]}
    cluster.adhoc("rebuild_via_slurm")
    assert cluster.output_of(cluster.start_batch("--nodelist=cpu-0", "cat /etc/edition"), 400) == "new"
    assert google.iam.too_early > 0 and len(troubles.sent["compute.disks.insert"]) == 1
    root = google.engine.root_disk(google.instances()["cpu-0"])
    assert (root["name"], root["sizeGb"]) == (f"{cluster.name}-cpu-0", "20") and root["type"].endswith("/pd-standard")
    assert google.violations == []


def test_control_cannot_harm_what_is_not_its_to_manage(google, cluster, tmp_path):
    """It has the roles of both a pool and a rebuild now."""
    google.trouble, google.iam.delay = None, 0
    other = google.cluster(tmp_path, compute=(), cluster_name=f"{cluster.name}-pool")
    other.provision()
    servers, disks = f"{ZONES[0]}/instances", f"{ZONES[0]}/disks"
    own, rebuilt = f"{cluster.name}--pool-gpu-0", f"{servers}/{cluster.name}-cpu-0"
    control, others = f"{cluster.name}-control-0", f"{cluster.name}-pool-control-0"

    def lacks(*request, **query):
        found = re.match(r"Required '(?:compute\.)?(.*?)' permission", as_control(google, cluster, *request, **query))
        return found and found[1]

    assert not lacks("DELETE", f"{servers}/{own}") and not lacks("GET", rebuilt)
    assert lacks("DELETE", rebuilt) == "instances.delete"
    for name in (control, others, f"{cluster.name}-login-0", f"{cluster.name}-pool--pool-gpu-0"):
        assert lacks("DELETE", f"{servers}/{name}") == "instances.delete"
        assert lacks("POST", f"{servers}/{name}/stop") == "instances.stop"
        assert lacks("POST", f"{servers}/{name}/setMetadata", {"items": []}) == "instances.setMetadata"
    home = f"{disks}/{cluster.name}-home"
    assert google.engine.find(home) and lacks("DELETE", home) == "disks.delete"
    assert lacks("POST", f"{rebuilt}/attachDisk", {"source": home}) == "disks.use"

    (template,) = google.engine.all("instanceTemplates")
    address = google.engine.find(f"regions/{REGION}/addresses/{cluster.name}-gpu-0")
    interface = {"subnetwork": address["subnetwork"], "networkIP": address["address"]}

    def launch(**changes):
        body = {"name": own, "machineType": f"{ZONES[0]}/machineTypes/n2-highcpu-2", "networkInterfaces": [interface]}
        return lacks("POST", servers, body | changes, sourceInstanceTemplate=template)

    account = google.engine.find(f"{servers}/{control}")["serviceAccounts"][0]
    assert launch(serviceAccounts=[account]) == "instances.setServiceAccount"
    assert lacks("POST", f"{rebuilt}/setServiceAccount", account) == "instances.setServiceAccount"
    assert launch(name=f"{cluster.name}-login-0") == "instances.create"
    assert launch(disks=[{"boot": True}, {"source": home}]) == "disks.use"
    assert launch(networkInterfaces=[interface | {"accessConfigs": [{}]}]) == "subnetworks.useExternalIp"
    (elsewhere,) = google.engine.find(f"{servers}/{others}")["networkInterfaces"]
    assert launch(networkInterfaces=[elsewhere]) == "subnetworks.use"
