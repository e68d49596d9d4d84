"""What control's bundle gets of the inventory and the hooks, and how Ansible runs from it."""

import json
import re
import sys

import pytest

from harness.layers import play, run, write

# Stands in for the deploy binary: it asks for the contents, and copies the hooks while they are in clear.
COLLECT = """
from pathlib import Path
from ansible.plugins.action import ActionBase
from ansible_collections.muster.hpc.plugins.plugin_utils import binaries, bundle, environment

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        given, folder = self._task.args, Path(self._task.args["folder"])
        stack = environment.Environment(task_vars["ansible_inventory_sources"])
        contents = bundle.BundleContents(self._templar, task_vars["hostvars"], str(folder / "key"))
        early = contents.needs(stack, given["allowed"], "control-0")
        found = contents.of(stack, given["allowed"], ["muster.hpc"], given["runs_ansible"], "control-0")
        for name, path in found["hooks"].items():
            (folder / "bundle" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "bundle" / name).write_bytes(Path(path).read_bytes())
        (folder / "contents.json").write_bytes(binaries.encode({**found, "early_needs": early}))
        return {}
"""
PASSWORD, KEY, SECRET = "the-vaults-password", "the-deploy-keys-body", "the-backups-passphrase"
GROUPS = {
    "control": {"hosts": {"control-0": {"of_control": 1}}},
    "login": {"hosts": {"login-0": {}}},
    "compute": {"children": {"gpu": {"hosts": {"gpu-0": {}, "gpu-1": {}}}, "cpu": {"hosts": {"cpu-0": {}}}}},
}


def collect(folder, variables, files, allowed=(), runs_ansible=True, vaulted=()):
    allowed = {host: ["cluster_*", *allowed] for host in ("control-0", "gpu-0", "gpu-1")}
    task = {"collect": {"folder": str(folder), "allowed": allowed, "runs_ansible": runs_ansible}}
    write(folder, {"site/inventory/hosts.yml": GROUPS, "production/inventory/all.yml": {"all": {"vars": variables}}})
    write(folder, {"password": PASSWORD, "key": KEY, "run/action_plugins/collect.py": COLLECT, **files})
    write(folder, {"run/run.yml": [play("localhost", task)]})
    if vaulted:
        run(folder, "ansible-vault", "encrypt", "--vault-password-file=password", *vaulted)
    sources = ["-isite/inventory", "-iproduction/inventory"]
    run(folder, "ansible-playbook", *sources, "--vault-password-file=password", "run/run.yml")
    return json.loads((folder / "contents.json").read_text())


def on_control(folder, contents, playbook, ok=True):
    """Runs from the bundle, with the inventory that the deploy binary makes of the contents."""
    groups = {
        name: {key: dict.fromkeys(names) for key, names in group.items()} for name, group in contents["groups"].items()
    }
    text = json.dumps({"all": {"vars": contents["common"], "hosts": contents["own"], "children": groups}})
    inventory = json.loads(text, object_hook=lambda mapping: mapping.get("__muster_template", mapping))
    write(folder, {"bundle/inventory.json": json.dumps(inventory), "agent/run.yml": playbook})
    sources = [folder / "bundle" / layer / "inventory" for layer in contents["layers"]] + [folder / "agent/inventory"]
    for source in sources:
        source.mkdir(exist_ok=True)
    options = ["-ibundle/inventory.json", *(f"-i{source}" for source in sources), "--limit=gpu-0", "-clocal"]
    options.append(f"-eansible_python_interpreter={sys.executable}")
    return run(folder, "ansible-playbook", *options, "agent/run.yml", ok=ok)


def says(text, **keywords):
    return {"debug": {"msg": f"<{text}>"}, **keywords}


def said(output):
    return re.findall(r'"msg": "<(.*?)>"', output)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    variables = {
        "backup_passphrase": "{{ vault_backup }}",
        "licence": "{{ vault_licence }}",
        "cluster_greeting": "{{ ansible_hostname }} {{ licence }}",
        "cluster_careless": "{{ lookup('file', inventory_dir ~ '/../../password') }}",
    }
    vault, secret_file = "production/inventory/group_vars/all.yml", "site/hooks/files/word"
    files = {
        vault: {"vault_backup": SECRET, "vault_licence": "L-123"},
        secret_file: "in clear",
        "site/hooks/key": KEY,
        "site/hooks/pre.yml": [play("all", says("{{ lookup('file', 'word') }}"))],
        "site/hooks/post.yml": [play("all", says("linked"))],
        "production/hooks/pre.yml": [play("all", says("production")), {"import_playbook": "../../site/hooks/pre.yml"}],
    }
    write(folder, files)
    (folder / "production/hooks/post.yml").symlink_to("../../site/hooks/post.yml")
    return folder, collect(folder, variables, {}, ["licence"], vaulted=[vault, secret_file])


def test_only_allowed_values_reach_control(bundle):
    _, contents = bundle
    assert contents["common"]["licence"] == "L-123"
    assert not [secret for secret in (SECRET, PASSWORD, KEY) if secret in json.dumps(contents)]
    assert contents["withheld"] == ["site/hooks/key", "the variable cluster_careless"]
    assert "layers/site/hooks/key" not in contents["hooks"]
    assert contents["needs"] == {}


def test_the_layers_hooks_run_on_control_as_they_do_here(bundle):
    assert bundle[1]["layers"] == ["layers/site", "layers/production"]
    hooks = [{"import_playbook": f"{{{{ lookup('muster.hpc.hook', '{name}') }}}}"} for name in ("pre", "post")]
    assert said(on_control(*bundle, hooks)) == ["production", "in clear", "linked"]


def test_a_stub_does_not_break_a_play_that_never_reads_it(bundle):
    write(bundle[0], {"agent/greeting.j2": "{{ cluster_greeting }}"})
    tasks = [
        {"set_fact": {"ansible_hostname": "node"}},
        says("{{ lookup('template', 'greeting.j2') }}"),
        says("{{ hostvars['control-0'].licence }} {{ hostvars['gpu-1']['licence'] }} {{ vars.licence }}"),
        says("{{ groups.gpu | map('extract', hostvars, 'licence') | join(' ') }}"),
        says("{{ groups.gpu | map('extract', hostvars) | map(attribute='licence') | join(' ') }}"),
        says("{{ vault_backup }}", vars={"vault_backup": "the task's own"}),
        {"command": "true", "delegate_to": "control-0"},
    ]
    expected = ["node L-123", "L-123 L-123 L-123", "L-123 L-123", "L-123 L-123", "the task's own"]
    assert said(on_control(*bundle, [play("all", *tasks)])) == expected


def test_a_stub_fails_however_it_is_read(bundle):
    reads = [
        "vault_backup",
        "vault_backup | default('none')",
        "vault_backup if vault_backup is defined else 'none'",
        "hostvars['gpu-1'].vault_backup | default('none')",
        "lookup('vars', 'vault_backup', default='none')",
    ]
    tasks = [says(f"{{{{ {read} }}}}") for read in reads]
    tasks.append(says("guarded", when="vault_backup is defined and vault_backup | length > 0"))
    rescued = [{"block": [task], "rescue": [says("{{ advice in ansible_failed_result.msg }}")]} for task in tasks]
    advice = "Control does not have the variable vault_backup. Add it to cluster_hook_variables"
    assert said(on_control(*bundle, [play("all", *rescued, vars={"advice": advice})])) == ["True"] * len(tasks)


def test_a_control_that_runs_no_ansible_gets_no_variables_and_no_files(tmp_path):
    contents = collect(tmp_path, {"cluster_name": "hpc"}, {"site/hooks/first.yml": "[]"}, runs_ansible=False)
    assert not any(contents[key] for key in ("common", "hooks", "layers", "other_collections", "needs"))
    assert contents["own"] == {"control-0": {}, "gpu-0": {}, "gpu-1": {}}


# Each `used_*` is read on a pool node, and no `idle_*` is.
HOOKS = {
    "site/hooks/first.yml": "[{hosts: all, tasks: [{template: {src: first.j2}}, {debug: {var: idle_first}}]}]",
    "site/hooks/image_pre.yml": "[{debug: {var: idle_image}}]",
    "site/hooks/templates/first.j2": "{{ idle_template_of_first }}",
    "site/hooks/pre.yml": """
# {{ idle_comment }}
- hosts: compute:!cpu
  vars: {idle_play_variable: "{{ used_by_play_variable }}", unread: "{{ idle_never_rendered }}"}
  vars_files: [vars/more.yml]
  environment: {A: "{{ used_environment }}"}
  roles: [{role: tools, idle_role_parameter: 1, when: used_role_condition}]
  tasks:
    - command: echo idle_word {{ used_argument | community.general.odd(used_filter_argument) }} {{ 'idle_string' }}
      when: [used_condition is version('1'), "'idle_quoted' in thing.idle_attribute"]
      register: idle_registered
      until: idle_registered.rc == used_until
    - debug: var=used_debug.key
    - ansible.builtin.assert: {that: used_assertion > 1}
    - debug: {msg: "{{ idle_loop_variable }} {{ idle_play_variable }} {{ idle_from_file }} {{ idle_task_variable }}"}
      vars: {idle_task_variable: 1}
      loop: "{{ used_loop }}"
      loop_control: {loop_var: idle_loop_variable}
    - debug: {msg: !unsafe "{{ idle_unsafe }}"}
    - set_fact: {idle_fact: 1, used_before_it_is_set: "{{ used_before_it_is_set | default(1) }}"}
    - block:
        - include_tasks: tasks/more.yml
      rescue:
        - template: {src: "{{ item }}.j2", dest: /etc/a}
          loop: [motd]
    - copy: {src: verbatim, dest: /etc/b}
- hosts: login,control,localhost,compute:&cpu,~cp.*,gpu[5]
  tasks: [{debug: {var: idle_other_hosts}}]
- hosts: muster_nodes
  tasks: [{debug: {var: used_on_all_nodes}}]
- hosts: "{{ somewhere }}"
  tasks: [{debug: {var: used_on_unknown_hosts}}]
""",
    "site/hooks/vars/more.yml": "idle_from_file: 1",
    "site/hooks/files/verbatim": "{{ idle_copied }}",
    "site/hooks/tasks/more.yml": """
- debug:
    msg:
      - "{{ hostvars[groups.control[0]].of_control }} {{ hostvars['gpu-1']['used_of_a_host'] }}"
      - "{{ lookup('ansible.builtin.vars', 'used_lookup') }} {{ vars['used_vars'] }}"
      - "{{ groups.gpu | map('extract', hostvars, 'used_extracted') }}"
""",
    "site/hooks/templates/motd.j2": """{# {{ idle_jinja_comment }} #}{% raw %}{{ idle_raw }}{% endraw %}
{% set idle_set = 1 %}{% for idle_for in used_template %}{{ idle_for }}{{ idle_set }}{% endfor %}
{% include 'part.j2' %}""",
    "site/hooks/templates/part.j2": "{{ used_included }}",
    "site/hooks/roles/tools/defaults/main.yml": "used_over_a_default: 1",
    "site/hooks/roles/tools/vars/main.yml": "idle_role_variable: 1",
    "site/hooks/roles/tools/tasks/main.yml": """
- debug: {msg: "{{ used_over_a_default }} {{ idle_role_variable }} {{ idle_role_parameter }}"}
- template: src=odd.j2 dest=/etc/c
""",
    "site/hooks/roles/tools/templates/odd.j2": """#jinja2:variable_start_string:'[%', variable_end_string:'%]'
[% used_between_other_marks %] {{ idle_between_usual_marks }}""",
    "site/hooks/roles/unused/tasks/main.yml": "[{debug: {var: idle_role}}]",
    "production/hooks/post.yml": "- import_playbook: parts/last.yml",
    "production/hooks/parts/last.yml": """
- hosts: gpu-*
  tasks: [{debug: {msg: "{{ idle_fact }} {{ used_argument }} {{ cluster_name }} {{ not_in_the_inventory }}"}}]
""",
}


def test_needs_are_the_variables_that_hooks_truly_read_on_pool_nodes(tmp_path):
    names = set(re.findall(r"\b(?:used|idle)_\w+", " ".join(HOOKS.values())))
    contents = collect(tmp_path, dict.fromkeys([*names, "cluster_name"], 1), HOOKS)
    needs = contents["needs"]
    assert set(needs) == {name for name in names if name.startswith("used_")} | {"of_control"}
    assert needs["used_argument"] == ["production/hooks/parts/last.yml", "site/hooks/pre.yml"]
    assert needs["used_included"] == ["site/hooks/templates/part.j2"]
    assert contents["early_needs"] == needs


def test_a_template_that_waits_for_the_node_needs_what_it_reads(tmp_path):
    variables = {
        "cluster_motd": {"text": "{{ banner }}", "rendered_here": "{{ vault_word }}"},
        "banner": "{{ ansible_hostname }} of {{ site_name }}",
        "site_name": "a site",
        "vault_word": "a word",
    }
    contents = collect(tmp_path, variables, {})
    assert contents["needs"] == {"banner": ["the variable cluster_motd"], "site_name": ["the variable banner"]}
    assert contents["common"]["cluster_motd"]["rendered_here"] == "a word"
