"""Real OpenTofu against the test cloud, with the cluster of tests/opentofu."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness.sandbox import ROOT

TOOLS = ROOT / ".cache/opentofu"


class OpenTofu:
    """`cluster` is the Muster cluster whose project, name and key it uses."""

    def __init__(self, cluster, **variables):
        assert (TOOLS / "bin/tofu").exists(), "`make opentofu` installs it"
        self.cluster, self.folder = cluster, Path(f"{cluster.folder}-opentofu")
        shutil.copytree(ROOT / "tests/opentofu", self.folder)
        (self.folder / "terraform.tfvars.json").write_text(json.dumps({"name": cluster.name, **variables}))
        mirror = f'provider_installation {{\n  filesystem_mirror {{ path = "{TOOLS}/plugins" }}\n}}\n'
        (self.folder / "mirror.tfrc").write_text(mirror)
        self.state_file = self.folder / "terraform.tfstate"
        self.run("init")

    def run(self, *arguments):
        settings = {"TF_CLI_CONFIG_FILE": os.fspath(self.folder / "mirror.tfrc"), "CHECKPOINT_DISABLE": "1"}
        done = subprocess.run(
            [
                *self.cluster.prefix,
                TOOLS / "bin/tofu",
                f"-chdir={self.folder}",
                *arguments,
                "-input=false",
                "-no-color",
            ],
            env={**self.cluster.environment, "OS_CLOUD": "test", **settings},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        return done.stdout
