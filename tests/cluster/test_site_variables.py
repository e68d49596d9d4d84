"""Both playbooks check the services' variables before any change, and editors can do the same with the schema."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import pytest
import yaml
from jsonschema import Draft202012Validator

from harness.cluster import Cluster
from harness.sandbox import ROOT

SCHEMA = json.loads((ROOT / "meta/inventory.schema.json").read_text())
INVENTORIES = sorted(ROOT.glob("environments/**/inventory/**/*.yml"))
GOLDEN_INPUTS = sorted(ROOT.glob("modules/services/tests/golden/*/input.json"))
FAULTY = {
    "slurm_confg": {"MaxJobCount": 5000},
    "monitoring_retention_day": 30,
    "monitoring_retention_days": "ninety",
    "mariadb_buffer_pool_size": "8 gallons",
    "openhpc_config": {"MaxJobCount": 5000},
    "nfs_configurations": [{"nfs_server": "files.example.org", "nfs_export": "/apps", "nfs_client_mnt_point": "/apps"}],
}


@pytest.fixture
def unbuilt(tmp_path: Path) -> Cluster:
    """An inventory with monitoring on, from which nothing is provisioned."""
    cluster = Cluster(tmp_path)
    cluster.join("monitoring", "control")
    return cluster


def schema_faults(document: Any) -> list[str]:
    return [f"{error.json_path}: {error.message}" for error in Draft202012Validator(SCHEMA).iter_errors(document)]


@pytest.mark.parametrize("playbook", ["provision.yml", "site.yml"])
def test_all_faults_are_named_together_and_as_they_were_written(new_cluster: Any, playbook: str) -> None:
    cluster = new_cluster(**FAULTY)
    cluster.join("monitoring", "control")
    words = cluster.execute(cluster.command(playbook, cluster_auto_approve=True), ok=False).words
    assert "Nothing was changed" in words
    assert re.search(r"slurm_confg\b[^:]*: there is no such variable; did you mean slurm_config\?", words)
    assert re.search(r"monitoring_retention_day\b[^:]*: [^?]* did you mean monitoring_retention_days\?", words)
    assert "monitoring_retention_days on control-0: expected a whole number of days" in words
    assert "mariadb_buffer_pool_size on control-0: expected a whole number of MiB" in words
    assert "openhpc_config" in words and "nfs_configurations" in words
    assert cluster.resources() == {"servers": 0, "volumes": 0, "networks": 0}


def test_the_advice_for_an_appliances_variable_can_be_pasted(unbuilt: Cluster) -> None:
    output = unbuilt.provision("--check", ok=False, openhpc_config={"MaxJobCount": 5000}).output
    advice = re.search(r"^( +)slurm_config:\n(\1 +.*\n)+", output, re.M)
    assert advice, output
    pasted = yaml.safe_load(advice[0])
    assert pasted == {"slurm_config": {"MaxJobCount": 5000}}
    assert "will be created" in unbuilt.provision("--check", **pasted).plan


def test_a_site_keeps_its_own_variables_that_only_look_like_slips(unbuilt: Cluster) -> None:
    unbuilt.vars |= {"slurm_confg": "ours", "openhpc_config": {"read": "by a hook"}, "monitoring_retention_day": 1}
    unbuilt.vars["cluster_own_variables"] = ["slurm_confg", "openhpc_config"]
    words = unbuilt.provision("--check", ok=False).words
    assert "monitoring_retention_day" in words and "list it in cluster_own_variables" in words
    assert "slurm_confg" not in words and "openhpc_config" not in words
    unbuilt.vars["cluster_own_variables"].append("monitoring_retention_day")
    assert "will be created" in unbuilt.provision("--check").plan


def test_a_service_that_is_off_is_not_checked(unbuilt: Cluster) -> None:
    del unbuilt.inventory["monitoring"]
    unbuilt.vars |= {"monitoring_retention_day": 30, "monitoring_retention_days": "ninety"}
    assert "will be created" in unbuilt.provision("--check").plan


def test_a_fault_of_one_host_names_that_host(unbuilt: Cluster) -> None:
    unbuilt.compute["cpu-1"] = {"site_services": [{"name": "licence", "fils": []}]}
    words = unbuilt.site(ok=False).words
    assert re.search(r"site_services\[0\]\S* on cpu-1: ", words) and "fils" in words and "cpu-0" not in words


def test_removing_a_cluster_checks_no_services_variables(unbuilt: Cluster) -> None:
    unbuilt.vars |= FAULTY
    assert "No changes" in unbuilt.remove().words


def test_the_schema_is_one_and_has_inventories_to_judge() -> None:
    Draft202012Validator.check_schema(SCHEMA)
    assert ROOT / "environments/.caas/inventory/group_vars/all/users.yml" in INVENTORIES and GOLDEN_INPUTS


@pytest.mark.parametrize("path", INVENTORIES, ids=lambda path: str(path.relative_to(ROOT / "environments")))
def test_the_schema_accepts_the_shipped_inventories(path: Path) -> None:
    assert schema_faults(yaml.safe_load(path.read_text())) == []


@pytest.mark.parametrize("path", GOLDEN_INPUTS, ids=lambda path: path.parent.name)
def test_the_schema_accepts_the_variables_of_the_golden_files(path: Path) -> None:
    assert schema_faults({"all": {"hosts": json.loads(path.read_text())["variables"]}}) == []


def test_the_schema_accepts_units_and_templates() -> None:
    variables = {"mariadb_buffer_pool_size": "8G", "fail2ban_ban_time": "1h", "monitoring_retention_days": "{{ days }}"}
    assert schema_faults(variables) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (
            {"basic_users_users": [{"name": "bob", "uid": 2002, "shell": "/bin/sh"}]},
            {"basic_users_users": [{"name": "bob", "uid": 2002, "shel": "/bin/sh"}]},
        ),
        ({"cluster_provider": "local"}, {"cluster_provider": "lokal"}),
        ({"monitoring_retention_days": 90}, {"monitoring_retention_days": "ninety"}),
    ],
    ids=["a misspelt key", "a bad choice", "a word for a number"],
)
def test_the_schema_refuses_a_fault_wherever_variables_stand(right: dict[str, Any], wrong: dict[str, Any]) -> None:
    def placed(variables: dict[str, Any]) -> list[Any]:
        of_a_host = {"compute": {"children": {"cpu": {"hosts": {"cpu-0": variables}}}}}
        return [variables, {"all": {"vars": variables}}, of_a_host]

    assert [schema_faults(document) for document in placed(right)] == [[], [], []]
    assert [document for document in placed(wrong) if not schema_faults(document)] == []
