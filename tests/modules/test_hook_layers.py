"""The hooks of every stacked environment run, in order and each once."""

import re

import pytest

from harness.layers import play, run, write

HOOKS = [{"import_playbook": f"{{{{ lookup('muster.hpc.hook', '{name}') }}}}"} for name in ("pre", "post")]
# What a plugin of the collection is told.
NAMES = """
from ansible.plugins.lookup import LookupBase
from ansible_collections.muster.hpc.plugins.plugin_utils import environment, hooks

class LookupModule(LookupBase):
    def run(self, terms, variables):
        return hooks.names_of(environment.Environment(variables["ansible_inventory_sources"]))
"""


def says(word):
    return [play("localhost", {"debug": {"msg": f"<{word}>"}})]


def stack(folder, files, *sources, playbook=HOOKS, options=(), **keywords):
    sources = sources or ("site/inventory", "production/inventory")
    write(folder, {f"{source}/hosts.yml": "all:" for source in sources if source.endswith("inventory")})
    write(folder, {**files, "run/run.yml": playbook, "run/lookup_plugins/names.py": NAMES})
    return run(folder, "ansible-playbook", *(f"-i{source}" for source in sources), *options, "run/run.yml", **keywords)


def said(output):
    return re.findall(r'"msg": "<(.*?)>"', output)


def test_hooks_run_in_the_order_of_the_sources_and_once_for_each_environment(tmp_path):
    files = {f"{layer}/hooks/{name}.yml": says(f"{layer} {name}") for layer in "zab" for name in ("pre", "post")}
    (tmp_path / "alias").symlink_to("a")
    sources = ["z/inventory", "z/inventory/hosts.yml", "localhost,", "a/inventory", "alias/inventory/", "b/inventory"]
    assert said(stack(tmp_path, files, *sources)) == ["z pre", "a pre", "b pre", "z post", "a post", "b post"]


def test_a_link_to_a_lower_hook_runs_once_with_the_files_beside_the_link(tmp_path):
    files = {"site/hooks/pre.yml": says("{{ lookup('file', 'word') }}"), "production/hooks/word": "production"}
    write(tmp_path, files)
    (tmp_path / "production/hooks/pre.yml").symlink_to("../../site/hooks/pre.yml")
    assert said(stack(tmp_path, {})) == ["production"]


@pytest.mark.parametrize(
    "by_hand",
    [
        {"import_playbook": "../../site/hooks/pre.yml"},
        {"import_playbook": "parts/lower.yml"},
        {"ansible.builtin.import_playbook": "{{ lookup('env', 'ENVIRONMENT_ROOT') }}/../site/hooks/pre.yml"},
        {"import_playbook": "{{ [root, 'site', 'hooks', 'pre.yml'] | path_join }}"},
        {"import_playbook": "{{ site_hooks }}/pre.yml"},
        {
            "import_playbook": "{{ path if path is exists else 'nothing.yml' }}",
            "vars": {"path": "{{ root ~ '/site/hooks/pre.yml' }}"},
        },
    ],
)
def test_a_lower_hook_that_is_imported_by_hand_runs_only_there(tmp_path, by_hand):
    files = {
        "site/hooks/pre.yml": says("site"),
        "region/hooks/pre.yml": says("region"),
        "production/hooks/pre.yml": [*says("production"), by_hand],
        "production/hooks/parts/lower.yml": [{"import_playbook": "../../../site/hooks/pre.yml"}],
    }
    sources = [f"{layer}/inventory" for layer in ("site", "region", "production")]
    options = ["-e", f"root={tmp_path} site_hooks={tmp_path}/site/hooks"]
    output = stack(tmp_path, files, *sources, options=options, ENVIRONMENT_ROOT=str(tmp_path / "production"))
    assert said(output) == ["region", "production", "site"]


def test_a_comment_or_another_file_of_the_same_name_is_no_import(tmp_path):
    hook = "# - import_playbook: ../../site/hooks/pre.yml\n- import_playbook: '{{ playbook_dir }}/parts/pre.yml'"
    files = {"site/hooks/pre.yml": says("site"), "production/hooks/parts/pre.yml": says("part")}
    assert said(stack(tmp_path, {**files, "production/hooks/pre.yml": hook})) == ["site", "part"]


def test_the_import_of_a_vaulted_hook_is_found(tmp_path):
    write(tmp_path, {"password": "open", "production/hooks/pre.yml": "- import_playbook: ../../site/hooks/pre.yml"})
    run(tmp_path, "ansible-vault", "encrypt", "--vault-password-file=password", "production/hooks/pre.yml")
    output = stack(tmp_path, {"site/hooks/pre.yml": says("site")}, options=["--vault-password-file=password"])
    assert said(output) == ["site"]


def test_a_hook_that_two_layers_import_is_warned_of(tmp_path):
    files = {f"{layer}/hooks/pre.yml": "- import_playbook: ../../a/hooks/pre.yml" for layer in "bc"}
    output = stack(tmp_path, {**files, "a/hooks/pre.yml": says("a")}, "a/inventory", "b/inventory", "c/inventory")
    assert said(output) == ["a", "a"] and "runs twice" in output


def test_a_loose_file_brings_hooks_only_as_the_last_source(tmp_path):
    files = {"extra.yml": "all:", "hooks/pre.yml": says("loose"), "production/hooks/pre.yml": says("production")}
    output = stack(tmp_path, files, "extra.yml", "production/inventory")
    assert said(output) == ["production"] and "is not an environment's inventory" in output
    assert said(stack(tmp_path, files, "production/inventory", "extra.yml")) == ["production", "loose"]


def test_the_faults_of_all_layers_are_refused_together(tmp_path):
    output = stack(tmp_path, {"site/hooks/Post.yml": "", "production/hook/pre.yml": ""}, ok=False)
    assert "Post.yml would never run" in output and "rename it to hooks" in output


def test_a_file_that_only_an_upper_layer_imports_is_no_fault(tmp_path):
    files = {"production/hooks/pre.yml": "- import_playbook: ../../site/hooks/post-bootstrap.yml"}
    assert said(stack(tmp_path, {**files, "site/hooks/post-bootstrap.yml": says("site")})) == ["site"]


def test_a_path_stays_text(tmp_path):
    layers = ["a {{ 6 * 7 }} b", "it's x=1"]
    files = {f"{layer}/hooks/pre.yml": says(place) for place, layer in enumerate(layers)}
    assert said(stack(tmp_path, files, *(f"{layer}/inventory" for layer in layers))) == ["0", "1"]


def test_each_layers_task_file_is_listed_once(tmp_path):
    files = {f"{layer}/hooks/image_pre.yml": says(layer)[0]["tasks"] for layer in "abc"}
    files["c/hooks/image_pre.yml"].append({"block": [{"import_tasks": {"file": "../../a/hooks/image_pre.yml"}}]})
    task = {"include_tasks": "{{ item }}", "loop": "{{ query('muster.hpc.hook', 'image_pre', optional=true) }}"}
    output = stack(tmp_path, files, "a/inventory", "b/inventory", "c/inventory", playbook=[play("localhost", task)])
    assert said(output) == ["b", "c", "a"]


def test_names_tell_layers_apart_and_hold_nothing_of_the_checkouts_place(tmp_path):
    hooks = ["hooks/post.yml", "a/site/hooks/pre.yml", "b/site/hooks/pre.yml", "production/hooks/first.yaml"]
    files = dict.fromkeys([*hooks, ".git/HEAD", "production/hooks/image_pre.yml"], "")
    sources = ["inventory", "a/site/inventory", "b/site/inventory", "production/inventory"]
    output = stack(tmp_path, files, *sources, playbook=says("{{ query('names') | join(' ') }}"))
    assert said(output) == ["production/hooks/first.yaml a/site/hooks/pre.yml b/site/hooks/pre.yml hooks/post.yml"]
