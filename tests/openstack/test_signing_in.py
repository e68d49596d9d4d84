"""Muster signs in as the `openstack` client does. Each run stops after its plan."""

import pytest
import yaml

from harness.cloud_cluster import CloudCluster
from harness.cluster import ROOT
from harness.proxy import Proxy


def plan(cluster, ok=True, **shell):
    run = cluster.execute(cluster.command("provision.yml", "--check", "-vvv"), ok, shell)
    assert cluster.project.password not in run.output
    assert not ok or f"project {cluster.project.name} ({cluster.project.id})" in run.plan
    return run.words


def openrc(entry):
    return {f"OS_{name.upper()}": value for name, value in entry["auth"].items()}


def test_secure_yaml_completes_a_clouds_yml_in_the_home_folder_however_it_was_saved(cluster, project, tmp_path):
    entry = project.auth | {"auth_type": "v3password", "interface": "internal", "regions": ["RegionOne"]}
    secret = {"auth": {"password": entry["auth"].pop("password")}}
    folder = tmp_path / ".config/openstack"
    folder.mkdir(parents=True)
    for name, document in (("clouds.yml", entry), ("secure.yaml", secret)):
        text = yaml.safe_dump({"clouds": {"test": document}})
        (folder / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    plan(cluster, HOME=str(tmp_path), XDG_CONFIG_HOME="", OS_CLIENT_CONFIG_FILE="")


def test_os_cloud_or_an_openrc_serves_when_the_inventory_names_no_cloud(cluster, project):
    del cluster.vars["cluster_cloud"]
    assert "cluster_cloud: no cloud is chosen" in plan(cluster, ok=False)
    plan(cluster, OS_CLOUD="test")
    by_ids = {"OS_USER_ID": project.user_id, "OS_PASSWORD": project.password, "OS_TENANT_ID": project.id}
    plan(cluster, OS_AUTH_URL="http://127.0.0.1:5000/", **by_ids)


def test_the_inventory_wins_over_the_shell(cluster, cloud):
    plan(cluster, OS_CLOUD="other", OS_REGION_NAME="Elsewhere", **openrc(cloud.new_project().auth))


def test_another_clouds_password_is_never_sent(cluster, project, proxy):
    entry = proxy.auth(project)
    del entry["auth"]["password"]
    cluster.sign_in_with(entry)
    assert "there is no password in the entry test" in plan(
        cluster, False, OS_AUTH_URL="http://127.0.0.1:1", OS_PASSWORD="x"
    )
    assert proxy.requests == []
    plan(cluster, OS_PASSWORD=project.password)


def test_application_credentials_and_tokens(cluster, project):
    path = f"/users/{project.user_id}/application_credentials"
    made = project.call("identity", "POST", path, {"application_credential": {"name": "ci"}})["application_credential"]
    url = {"auth_url": project.auth["auth"]["auth_url"]}
    by_id = {"application_credential_id": made["id"], "application_credential_secret": made["secret"]}
    for kind, auth in [
        ("v3applicationcredential", by_id),
        ("token", {"token": project.token}),
        ("v3token", {"token": project.token, "project_id": project.id}),
    ]:
        cluster.sign_in_with({"auth_type": kind, "auth": url | auth})
        words = plan(cluster)
        assert made["secret"] not in words and project.token not in words


def test_a_private_authority_is_trusted_only_when_it_is_named(cloud, project, tmp_path):
    with Proxy(cloud, tls=True) as proxy:
        cluster = CloudCluster(tmp_path, project, proxy)
        plan(cluster)
        entry = proxy.auth(project)
        authority = entry.pop("cacert")
        cluster.sign_in_with(entry)
        assert "is not trusted" in plan(cluster, ok=False)
        plan(cluster, OS_CACERT=authority)
        # As one of the system's roots.
        plan(cluster, SSL_CERT_FILE=authority)


def test_a_token_that_expires_mid_run_is_renewed(cluster, project, proxy):
    def revoke(request):
        token = request.headers["x-auth-token"]
        headers = {"X-Auth-Token": token, "X-Subject-Token": token}
        assert project.cloud.http(5000, "DELETE", "/v3/auth/tokens", None, headers)[0] == 204

    # Services cache a token that they have seen, so this is Glance's first sight of it.
    proxy.when("GET", "/images$").before(revoke)
    plan(cluster)
    assert [it.status for it in proxy.requests if it.service == "image"][-1] == 200
    proxy.clear()
    proxy.when("GET", "/servers/detail$").answer(401)
    plan(cluster)
    assert len([it for it in proxy.requests if it.service == "identity"]) == 2


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda it: it.vars.update(cluster_cloud="tset"), "has no entry tset; it has test"),
        (lambda it: it.vars.update(cluster_region="Mars"), "one of the cloud's regions: RegionOne"),
        (lambda it: it.clouds_file.write_text(f"a: [{it.project.password}\n"), "is not valid YAML; mend line"),
        (lambda it: it.clouds_file.write_text(it.clouds_file.read_text().replace("password: ", "password: x")), "401"),
    ],
)
def test_a_failed_sign_in_says_why(cluster, edit, words):
    edit(cluster)
    assert words in plan(cluster, ok=False)


def test_a_new_environment_plans_as_it_is_written(cluster, tmp_path):
    (tmp_path / ".ssh").mkdir()
    key = cluster.key.with_suffix(".pub").read_text().strip()
    (tmp_path / ".ssh/id_ed25519.pub").write_text(f'{key} "{{{{ laptop }}}}"\n')
    write = ["ansible-playbook", ROOT / "ansible/new_environment.yml", "-e", f"environment_path={tmp_path}/first"]
    cluster.execute(write, environment={"HOME": str(tmp_path)})
    assert "has an inventory, which stays as it is" in cluster.execute(write, ok=False).words

    check = ["ansible-playbook", "-i", tmp_path / "first/inventory", ROOT / "ansible/provision.yml", "--check"]
    assert "the nearest names are medium" in cluster.execute(check, False, {"OS_CLOUD": "test"}).words
    run = cluster.execute([*check, "-e", "node_flavor_name=medium"], environment={"OS_CLOUD": "test"})
    assert "Cluster first (id first-" in run.plan and "public address of login-0 will be created" in run.plan
