"""The homes on a Manila share, and Azimuth's project share, under the operator."""

import subprocess

import pytest
import yaml

from harness.caas_operator import Operator
from harness.cloud_cluster import id_of, in_use
from harness.sandbox import ROOT

UI_META = ROOT / "environments/.caas/ui-meta"


def test_the_form_differs_from_the_plain_one_only_in_the_homes():
    def without_homes(name):
        form = yaml.safe_load((UI_META / name).read_text())
        return form | {"name": "", "parameters": [it for it in form["parameters"] if "home" not in it["name"]]}

    assert without_homes("slurm-infra-manila-home.yml") == without_homes("slurm-infra.yml")


@pytest.mark.slow
def test_a_cluster_is_made_grown_and_deleted(cloud, site_repository, tmp_path):
    cloud.start_shares()
    project = cloud.new_project()
    project.new_share("azimuth-project-share", "NFS")
    before, small = in_use(project), id_of(project, "compute", "flavors", "small")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    variables = {
        "cluster_image": id_of(project, "image", "images", "debian-13"),
        "cluster_storage_network": "campus",
        "cluster_user_ssh_public_key": (tmp_path / "key.pub").read_text(),
        **dict.fromkeys(["login_flavor", "control_flavor", "compute_flavor"], small),
        **dict.fromkeys(["compute_count", "home_volume_size", "state_volume_size"], 1),
        **dict.fromkeys(["cluster_home_manila_share", "cluster_project_manila_share", "caas_project_share"], True),
        # These guests have no client for CephFS.
        "cluster_home_manila_share_protocol": "nfs",
        "cluster_project_manila_share_name": "azimuth-project-share",
        "cluster_project_manila_share_user": f"proj-{project.id}",
    }
    operator = Operator(tmp_path / "operator", project, site_repository, "caas-1", "shared", **variables)
    try:
        operator.run()
        operator.variables["home_volume_size"] = 2
        operator.run()
        shares = {it["name"]: (it["size"], len(project.access_rules(it["id"]))) for it in project.list("shares")}
        assert shares == {"shared-home.share": (2, 3), "azimuth-project-share": (1, 3)}
        assert [it["name"] for it in project.list("volumes")] == ["shared-state"]
        operator.delete()
        assert in_use(project) == before
    finally:
        project.purge()
