"""Each cloud's module, with what Muster makes of an inventory, against the real provider's schema and a mock."""

import json
import re
from pathlib import Path

import pytest

from harness.mocked_clouds import inventories, plan_and_apply, run_mocked, store, without_a_cloud
from harness.sandbox import ROOT

HERE = Path(__file__).parent
CLOUDS = ["aws", "gcp", "azure"]
# Those that mean the same on every provider, or that test_refusals.py and test_aws.py have.
ELSEWHERE = """cluster_(provider|local_dir|state|auto_approve|max_removals|protected|delete_volumes|replace|adopt.*
|rebuild_outdated|drain_timeout|end_jobs|pool_.*|control_credential|hook_.*|own_variables|ssh_.*|key_pair|external_network
|force_detach|partitions|repair.*|shares|known_hosts|scheduler|endpoints)|home_share|tf_.*
|node_(config_drive|pool|mig|features|slurm_params|switch|scratch_volume|existing|flavor_fallbacks)"""


@pytest.mark.parametrize("layout", ["own", pytest.param("existing", marks=pytest.mark.slow)])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_module_is_valid_and_keeps_the_rules(tmp_path, cloud, layout):
    cluster = without_a_cloud(tmp_path, cloud, layout)
    (cluster.source / "common.yml").write_text((HERE / "inventories/common.yml").read_text())
    run_mocked(cluster, cloud, runs := (HERE / f"mocked/{cloud}.{layout}.tftest.hcl").read_text())
    assert json.loads(cluster.tofu("validate", "-json", "-no-tests"))["diagnostics"] == []
    assert f"{runs.count('run ')} passed, 0 failed" in cluster.tofu("test", "-no-color")


def test_the_inventories_use_every_variable():
    used = "".join(path.read_text() for path in HERE.glob("inventories/*"))
    described = (ROOT / "docs/inventory.md").read_text()
    variables = set(re.findall(r"^\| `((?:cluster|node|tf)_\w+|\w+_volume_size)` ", described, re.M))
    assert len(variables) > 60
    assert [it for it in variables if f"{it}:" not in used and not re.fullmatch(ELSEWHERE, it, re.X)] == []


@pytest.mark.parametrize(("cloud", "device"), [("gcp", r"m[0-9a-f]{19}"), ("azure", r"azure-lun-[01]-\w+")])
def test_the_plan_and_the_state_are_understood(tmp_path, cloud, device):
    """test_aws.py has the same for AWS."""
    cluster = without_a_cloud(tmp_path, cloud, "existing", compute=(), node_public=True)
    planned, made = plan_and_apply(cluster, cloud)
    planned["output_changes"]["muster"]["after"]["found"] = []
    (cluster.workspace / "plan.json").write_text(json.dumps(planned))
    plan = cluster.provision("--check").plan
    flavor = inventories(cloud)["existing"]["all"]["vars"]["node_flavor_name"]
    for words in (
        "server control-0 will be created",
        'attached_to = "control-0"',
        "tcp 22 from anywhere",
        f'flavor = "{flavor}"',
    ):
        assert words in plan
    assert "PRIVATE KEY" not in plan

    store(cluster, made)
    node = cluster.nodes()["control-0"]
    assert (node["node_addresses"], node["node_public_address"], node["ansible_user"]) == (
        ["10.8.0.5"],
        "10.8.0.5",
        "muster",
    )
    assert node["instance_id"] and "ssh-ed25519" in (cluster.folder / ".muster/known_hosts").read_text()
    ids = {it["id"] for it in node["muster_node"]["volumes"]}
    assert len(ids) == 2 and all(re.fullmatch(device, it) for it in ids)
