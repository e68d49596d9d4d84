"""Every rule of Ansible's inventories applies, and a broken inventory destroys nothing."""

import json
import re

import pytest
import yaml

from harness.cluster import PLAYBOOKS, ROOT

INI = """\
[all:vars]
cluster_provider=local
cluster_ssh_private_key_file=key
cluster_ssh_keys={keys}
cluster_protected=yes
state_volume_size="1"
home_volume_size=1

[control]
control-0

[login]
login-0 node_flavor_name=small

[compute:children]
cpu

[cpu]
cpu-[0:199]

[cpu:vars]
node_volumes=[{{"label": "scratch", "size": "5"}}]
"""


def plan_of(cluster, *sources, ok=True, options=()):
    inventories = [f"--inventory={source}" for source in sources]
    return cluster.execute(["ansible-playbook", *inventories, PLAYBOOKS / "provision.yml", "--check", *options], ok)


def test_an_ini_inventory_gives_the_same_plan_as_its_yaml_twin(new_cluster):
    cluster = new_cluster(compute=["cpu-[0:199]"], cluster_protected=True)
    cluster.inventory["login"]["hosts"]["login-0"] = {"node_flavor_name": "small"}
    cluster.inventory["compute"]["children"]["cpu"]["vars"] = {"node_volumes": [{"label": "scratch", "size": 5}]}
    from_yaml = cluster.provision("--check").plan
    assert "cpu-[0-199]" in from_yaml and '"5 GB"' in from_yaml

    (cluster.source / "cluster.yml").unlink()
    text = INI.format(keys=json.dumps(cluster.vars["cluster_ssh_keys"]))
    (cluster.source / "hosts").write_bytes(text.replace("\n", "\r\n").encode())
    assert plan_of(cluster, cluster.source).plan == from_yaml


def test_files_as_people_save_them_give_the_same_plan(new_cluster):
    def save_badly(path, text):
        path.write_bytes(f"# Zoë's\n{text}".replace("\n", "  \r\n").encode("utf-8-sig"))

    cluster = new_cluster(node_volumes=[{"label": "scratch", "size": 5}], cluster_cidr="10.233.0.0/24")
    clean = cluster.provision("--check").plan
    public = cluster.vars["cluster_ssh_keys"][0]
    save_badly(cluster.folder / "admins.pub", f"{public[:50]}\n{public[50:]} Zoë\n")
    cluster.vars |= {"cluster_ssh_keys": [f"{{{{ lookup('file', '{cluster.folder}/admins.pub') }}}}"]}
    cluster.vars |= {
        "state_volume_size": "1",
        "node_volumes": [{"label": "scratch", "size": "5 "}],
        "cluster_cidr": "10.233.0.0/24 ",
    }
    (cluster.source / "group_vars").mkdir()
    save_badly(cluster.source / "group_vars/all.yml", yaml.safe_dump(cluster.inventory.pop("all")["vars"], width=999))
    save_badly(cluster.source / "cluster.yml", yaml.safe_dump(cluster.inventory))
    assert plan_of(cluster, cluster.source).plan == clean

    admins = cluster.folder / "admins.pub"
    admins.write_text(public, encoding="utf-16")
    words = plan_of(cluster, cluster.source, ok=False).words
    assert "cluster_ssh_keys" in words and "save that file as UTF-8" in words
    user = {"name": "zoe", "uid": 2009, "public_key": f"{{{{ lookup('file', '{admins}') }}}}"}
    edit = json.dumps({"cluster_ssh_keys": [public], "basic_users_users": [user]})
    words = plan_of(cluster, cluster.source, ok=False, options=["-e", edit]).words
    assert "not UTF-8, in basic_users_users on control-0" in words
    admins.write_text(public)

    # Neither ssh nor Ansible reads these two.
    key = cluster.key.read_bytes()
    cluster.key.write_bytes(key.replace(b"\n", b"\r\n"))
    assert "dos2unix" in plan_of(cluster, cluster.source, ok=False).words
    (cluster.source / "more").write_bytes("[cpu]\ncpu-9\n".encode("utf-8-sig"))
    assert "without a byte order mark" in plan_of(cluster, cluster.source, ok=False).words
    cluster.key.write_bytes(key)
    (cluster.source / "group_vars/all.yml").unlink()


def test_a_deploy_key_is_one_that_ssh_can_use(new_cluster):
    cluster = new_cluster()
    cluster.environment |= {"SSH_AUTH_SOCK": "", "SSH_ASKPASS": ""}
    key = cluster.key.read_text()
    cluster.key.write_text(key.rstrip())
    assert "its last line has no line end" in cluster.site(ok=False).words

    cluster.key.write_text(key)
    cluster.execute(["ssh-keygen", "-q", "-p", "-N", "open sesame", "-f", cluster.key])
    assert "it has a passphrase, and no agent holds it" in cluster.provision("--check", ok=False).words
    cluster.prefix = ["ssh-agent", "sh", "-ec", 'printf %s "$0" | ssh-add -; exec "$@"', key]
    cluster.provision("--check")
    cluster.prefix = []


def test_no_group_or_file_is_left_out_in_silence(new_cluster):
    cluster = new_cluster()
    cluster.inventory["gpu"] = {"hosts": {"gpu-[0:1]": {}}}
    note = "none of the groups control, login, compute, nfs_server, additional: gpu-[0-1]"
    assert note in cluster.provision("--check").words
    cluster.inventory["Compute"] = {"children": {"gpu": {}}}
    (cluster.source / "group_vars").mkdir()
    (cluster.source / "group_vars/CPU.yml").write_text("node_flavor_name: large")
    words = cluster.provision(ok=False).words
    assert "group Compute on gpu-[0-1]: Muster reads only the group `compute`" in words
    assert "group_vars/CPU.yml: Ansible does not read this for the group `cpu`" in words


def test_a_line_break_inside_a_services_value_is_refused(new_cluster):
    broken = {
        "mail_sender": "slurm@example.test\nBcc: all@example.test",
        "portal_names": ["a.example.test\rb"],
        "monitoring_expiries": {"a\nb": "2030-01-01"},
    }
    cluster = new_cluster(compute=(), mail_domain="example.test\n", mail_user="{{ muster_facts.family }}", **broken)
    cluster.vars["mail_relay"] = "localhost"
    for service in ("mail", "monitoring", "portal"):
        cluster.join(service, "control")
    words = cluster.site(ok=False).words
    assert all(re.search(rf"{variable}\S* .*?on control-0: it holds a line break", words) for variable in broken), words
    assert "mail_domain" not in words and "mail_user" not in words


def test_what_is_beyond_the_limits_is_refused(new_cluster):
    cluster = new_cluster()
    cluster.compute["cpu-0"] = {"node_user_data": {"runcmd": ["x" * 300_000]}}
    assert "node_user_data on cpu-0: it has over 262144 bytes" in cluster.provision(ok=False).words
    cluster.compute["typo-[1:20000]"] = {}
    assert "it has 20004 hosts, and a cluster takes 20000" in cluster.provision(ok=False).words


def test_group_vars_templates_vault_and_stacked_inventories_apply(new_cluster, tmp_path):
    cluster = new_cluster()
    cluster.save()
    common = tmp_path / "common"
    common.mkdir()
    (common / "all.yml").write_text("all: {vars: {node_flavor_name: large, size_of: {cpu-0: 7, cpu-1: 8}}}")
    (tmp_path / "password").write_text("open sesame")
    vault = ["--vault-password-file", tmp_path / "password"]
    encrypted = cluster.execute(["ansible-vault", "encrypt_string", *vault, "--name=node_flavor_name", "small"]).output
    (cluster.source / "group_vars").mkdir()
    volumes = "node_volumes: [{label: own, size: '{{ size_of[inventory_hostname] }}'}]"
    (cluster.source / "group_vars/cpu.yml").write_text(f"{volumes}\n{encrypted}\n")

    plan = " ".join(plan_of(cluster, common, cluster.source, options=vault).plan.split())
    # The newest Ansible hides what came from a vault.
    assert 'server "cpu-[0-1]" { + flavor = "small"' in plan.replace("$REDACTED$", "small")
    assert 'server "control-0,login-0" { + flavor = "large"' in plan
    assert 'cpu-1-own" { + size = "8 GB"' in plan
    assert "node_flavor_name on cpu-[0-1]" in plan_of(cluster, common, cluster.source, ok=False).words
    (cluster.source / "group_vars/cpu.yml").unlink()


def test_all_faults_are_reported_together_with_host_and_variable(new_cluster):
    cluster = new_cluster()
    cluster.compute["cpu-0"] = {"node_flavour_name": "small", "node_fqdn": "{{ nowhere }}"}
    cluster.compute["cpu-1"] = {"node_volumes": [{"label": "a", "sise": 1}], "cluster_tld": "org"}
    words = cluster.provision(ok=False).words
    for fault in [
        "node_flavour_name on cpu-0: there is no such variable; did you mean node_flavor_name?",
        "node_fqdn on cpu-0: its template fails",
        "node_volumes[0].sise on cpu-1: unknown key; the nearest valid one is `size`",
        'cluster_tld on cpu-1: it is "org" here and "invalid" on control-0',
    ]:
        assert fault in words
    assert cluster.records("networks") == []


@pytest.mark.parametrize("broken", ["compute:\n  hosts:\n   cpu-0: {\n", "compute:\n\thosts:\n"])
def test_a_syntax_error_in_one_of_two_files_deletes_nothing(new_cluster, broken):
    cluster = new_cluster(compute=["cpu-0"])
    second = cluster.source / "compute.yml"
    second.write_text(yaml.safe_dump({"compute": cluster.inventory.pop("compute")}))
    cluster.provision()
    servers = cluster.records("servers")
    assert len(servers) == 3

    second.write_text(broken)
    assert f"{second}: Ansible could not parse" in cluster.provision(ok=False).words
    assert cluster.records("servers") == servers


def test_a_wrong_inventory_is_an_error(new_cluster, tmp_path):
    cluster = new_cluster()
    assert "Ansible could not parse" in plan_of(cluster, tmp_path / "nowhere", ok=False).words
    assert "group control: it has no host" in plan_of(cluster, "web,", ok=False).words


def test_a_renamed_cluster_is_refused(new_cluster):
    cluster = new_cluster(compute=())
    cluster.provision()
    assert "cannot be renamed" in cluster.provision(ok=False, cluster_name=f"{cluster.name}-b").words


def test_the_generated_file_keeps_no_host_alive_and_hides_no_edit(new_cluster):
    cluster = new_cluster(compute=["cpu-0"])
    cluster.provision()
    # In version 1 of its format it has the hosts itself.
    generated, hosts = cluster.source / "zz-muster.yml", cluster.folder / ".muster/hosts.json"
    comment, text = generated.read_text().split("\n", 1)
    first_version = json.loads(text) | {"format": 1, "hosts": json.loads(hosts.read_text())}
    generated.write_text(f"{comment}\n{json.dumps(first_version)}")
    hosts.unlink()
    known = cluster.execute(["ansible-inventory", "--inventory", cluster.source, "--host", "cpu-0"]).output
    assert cluster.server("cpu-0")["address"] in known

    del cluster.compute["cpu-0"]
    cluster.inventory["login"]["vars"] = {"node_fqdn": "hpc.example.org"}
    plan = cluster.provision("--check").plan
    assert "cpu-0 will be destroyed" in plan and '-> "hpc.example.org"' in plan


def test_one_file_with_a_host_named_as_its_group_works_from_any_folder_without_our_config(new_cluster, tmp_path):
    cluster = new_cluster(parent=tmp_path / "my clusters (100%)", compute=())
    for group in (cluster.inventory["control"], cluster.inventory["login"]):
        group["hosts"] = {"control": {}}
    cluster.inventory["compute"] = {"hosts": {"control": {}}}
    cluster.save()
    (tmp_path / "empty.cfg").touch()
    settings = {"ANSIBLE_CONFIG": str(tmp_path / "empty.cfg"), "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".collections")}
    command = ["ansible-playbook", "-i", cluster.source / "cluster.yml", "muster.hpc.provision", "muster.hpc.site"]
    cluster.execute([*command, "-e", "cluster_auto_approve=true"], environment=settings)
    assert cluster.on("control", "runuser -u alice -- srun --chdir=/ printenv SLURM_JOB_PARTITION") == "compute"
