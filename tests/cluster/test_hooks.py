"""Every file that is named like a hook runs, or is refused, in the playbook that admins run."""

import re

import pytest
import yaml

from harness.cluster import PLAYBOOKS, Cluster
from harness.sandbox import ROOT

PLAY = yaml.safe_dump([{"name": "The site's own play", "hosts": "all", "tasks": []}])


def list_plays(parent, files, ok):
    cluster = Cluster(parent)
    for name, text in files.items():
        (cluster.folder / name).parent.mkdir(exist_ok=True)
        (cluster.folder / name).write_text(text)
    return cluster.site("--list-tasks", ok=ok).words


def test_a_hook_may_end_in_yaml_and_have_other_files_beside_it(tmp_path):
    files = {
        "hooks/post.yaml": "- import_playbook: post-bootstrap.yml",
        "hooks/post-bootstrap.yml": PLAY,
        **{f"hooks/{name}": PLAY for name in ["pre.yml.off", "pre.yml~", "hosts.yml", "prepare.yml", "post-install"]},
    }
    assert list_plays(tmp_path, files, ok=True).count("The site's own play") == 1


def test_files_that_would_never_run_are_refused_together(tmp_path):
    meant = {"post-bootstrap.yml": "pre", "Post.yml": "post", "frist.yml": "first", "pre.yml.txt": "pre"}
    meant |= {"image-pre.yml": "image_pre", "first": "first", "post_install.yaml": "post"}
    words = list_plays(tmp_path, {f"hooks/{name}": PLAY for name in [*meant, "post.yml", "post.yaml"]}, ok=False)
    for name, hook in meant.items():
        assert f"hooks/{name} would never run; rename it to {hook}.yml" in words
    assert "post.yml and post.yaml are the same hook" in words


def test_a_misnamed_folder_is_refused(tmp_path):
    assert "rename it to hooks" in list_plays(tmp_path, {"hook/post.yml": PLAY}, ok=False)


@pytest.mark.parametrize(
    ("last", "plays"),
    [
        ("staging", ["Apply the site's conventions"]),
        ("production", ["Apply the site's conventions", "Mark production"]),
    ],
)
def test_the_examples_run_the_hooks_of_their_layers_in_order(tmp_path, last, plays):
    layers = ["common", "examples/site", f"examples/{last}"]
    sources = [f"--inventory={ROOT}/environments/{layer}/inventory" for layer in layers]
    listed = Cluster(tmp_path).execute(["ansible-playbook", *sources, PLAYBOOKS / "site.yml", "--list-tasks"])
    assert re.findall("Apply the site's conventions|Mark production", listed.words) == plays
