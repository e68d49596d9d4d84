"""A site's scripts and a node's own settings, on a lasting node and on a pool node. The tests go in order."""

import pytest

from harness.cluster import Cluster, wait_for
from harness.site_runs import changing_nothing

pytestmark = pytest.mark.slow

NOTE = '#!/usr/bin/env bash\necho "{} $SLURM_JOB_ID" >>{}\n'
FILES = {
    # As Notepad and PowerShell save them.
    "first prolog.sh": NOTE.format("first", "/run/notes").replace("\n", "\r\n").encode("utf-8-sig"),
    "second.sh": NOTE.format("second", "/run/notes").encode("utf-16"),
    "epilog.py": b"#!/usr/bin/python3\nprint('epilog', file=open('/run/notes', 'a'))\n",
    "greet.sh": b"#!/bin/sh\necho export GREETING=hello\n",
    "goodbye.sh": NOTE.format("goodbye", "~/notes").encode(),
    "submit.lua": b"""function slurm_job_submit(job)\r
  if job.name == "forbidden" then slurm.log_user("Not here."); return slurm.ERROR end\r
  job.comment = "seen"\r
  return slurm.SUCCESS\r
end\r
return slurm.SUCCESS""",
}
SCRIPTS = {
    "prolog": ["files/first prolog.sh", "files/second.sh"],
    "epilog": ["files/epilog.py"],
    "task_prolog": ["files/greet.sh"],
    "task_epilog": ["files/goodbye.sh"],
    "job_submit": "files/submit.lua",
}
REPORT = "cat /run/notes | tail -n 2; srun printenv GREETING; squeue -h -j $SLURM_JOB_ID -o %k"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), slurm_scripts=dict(SCRIPTS)) as cluster:
        (cluster.folder / "files").mkdir()
        for name, content in FILES.items():
            (cluster.folder / "files" / name).write_bytes(content)
        cluster.add_pool(["gpu-0"])
        yield cluster.up()


@pytest.mark.parametrize("node", ["cpu-0", "gpu-0"])
def test_the_scripts_act_on_a_node(cluster, node):
    job = cluster.start_batch(f"--partition={node[:3]} --nodelist={node}", REPORT)
    assert cluster.output_of(job).splitlines() == [f"first {job}", f"second {job}", "hello", "seen"]
    assert f"goodbye {job}" in cluster.as_alice("cat notes")


def test_job_submit_refuses_the_epilog_runs_and_a_second_run_changes_nothing(cluster):
    assert "Not here." in cluster.ssh("alice@login-0", "sbatch --job-name=forbidden --wrap true").stderr
    assert "epilog" in cluster.on("cpu-0", "cat /run/notes")
    cluster.await_off(["gpu-0"])
    assert not cluster.site().changed


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("prolog", "#!/bin/bash\nif true; then\n", "syntax error"),
        ("prolog", "#!/usr/bin/ruby\nputs 1\n", "This node has no /usr/bin/ruby"),
        (
            "epilog",
            "#!/usr/bin/python3\nprint(\n",
            "refuses the new /usr/local/libexec/muster-scripts.d/epilog/01-broken",
        ),
        ("job_submit", "\nfunction slurm_job_submit(job)\n  return = 1\nend\n", "job_submit.lua:3:"),
    ],
)
def test_a_broken_script_is_refused_and_jobs_go_on(cluster, key, text, words):
    (cluster.folder / "files/broken").write_text(text)
    broken = SCRIPTS | {key: "files/broken" if key == "job_submit" else ["files/broken"]}
    assert words in cluster.site(ok=False, slurm_scripts=broken).words
    assert cluster.as_alice("srun printenv GREETING") == "hello"


def test_a_sites_health_check_joins_musters(cluster):
    check = "/usr/local/bin/site-check"
    script = "#!/bin/sh\n/usr/local/libexec/muster-health\ntouch /run/site-checked\n"
    cluster.vars["site_services"] = [{"name": "check", "files": [{"path": check, "content": script, "mode": "0755"}]}]
    cluster.vars["slurm_config"] |= {"HealthCheckProgram": check, "HealthCheckInterval": 3}
    cluster.site()
    wait_for(lambda: cluster.ssh("cpu-1", "test -e /run/site-checked").returncode == 0)
    cluster.on("cpu-1", "umount /home")
    cluster.until(lambda: "/home is not mounted" in cluster.reasons())
    cluster.on("cpu-1", "mount /home")
    cluster.until(lambda: cluster.reasons() == "")


def test_weights_reserved_memory_other_resources_and_licences(cluster):
    def of_node(node, fields):
        return cluster.as_alice(f"sinfo --noheader --nodes={node} --format={fields}")

    usual = int(of_node("cpu-0", "%m"))
    params = {"Weight": 50, "Gres": ["fpga:2"], "Features": ["old"], "MemSpecLimit": 100}
    cluster.compute["cpu-0"] = {"node_slurm_params": params, "node_features": ["quiet"], "slurm_reserved_memory": 1024}
    cluster.vars["slurm_config"]["Licenses"] = ["matlab:1"]
    cluster.vars["slurm_qos"] = [{"name": "normal", "params": {"MaxTRESPerJob": "gres/fpga=1,license/matlab=1"}}]
    cluster.site()
    assert int(of_node("cpu-0", "%m")) < usual == int(of_node("cpu-1", "%m")) and of_node("cpu-0", "%f") == "quiet,old"
    assert cluster.as_alice("srun printenv SLURMD_NODENAME") == "cpu-1"
    assert cluster.as_alice("srun --gres=fpga:1 --licenses=matlab printenv SLURMD_NODENAME") == "cpu-0"
    waiting = cluster.submit("--gres=fpga:2")
    wait_for(lambda: cluster.as_alice(f"squeue --noheader --jobs={waiting} --format=%r") == "QOSMaxGRESPerJob")
    with changing_nothing(cluster):
        misspelt = [{"name": "normal", "params": {"MaxTRESPerJob": "gres/fgpa=1"}}]
        assert "names gres/fgpa" in cluster.site(ok=False, slurm_qos=misspelt).words


def test_without_the_scripts_nothing_of_them_runs(cluster):
    del cluster.vars["slurm_scripts"]
    cluster.site()
    cluster.on("cpu-1", "rm -f /run/notes")
    assert cluster.as_alice("srun --job-name=forbidden --nodelist=cpu-1 sh -c 'echo ${GREETING-none}'") == "none"
    assert cluster.on("cpu-1", "find /run/notes /usr/local/libexec/muster-scripts.d -type f 2>/dev/null || true") == ""
    assert not cluster.site().changed
