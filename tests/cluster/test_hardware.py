"""GPUs, containers, and finding the slow node."""

import os
import re
import subprocess
import sys

import pytest

from harness import packages
from harness.browser import Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for
from harness.sandbox import TOOLS

pytestmark = pytest.mark.slow
NODES = ["cpu-0", "cpu-1", "cpu-2", "cpu-3"]
# It shares its processors with as many busy loops.
SLOW_HPCC = "#!/bin/sh\nfor _ in 1 2 3; do timeout 100 yes >/dev/null & done\nexec /usr/bin/hpcc\n"
SLOW_LINK = "tc qdisc add dev host0 root tbf rate 200mbit burst 64kb latency 50ms"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"node_flavor_name": "small", "slurm_config": {"HealthCheckInterval": 3}}
    with Cluster(tmp_path_factory.mktemp("environments"), compute=NODES, **settings) as cluster:
        yield cluster.up()


def test_the_report_singles_out_a_node_that_was_slowed(cluster):
    cluster.on("cpu-2", SLOW_LINK)
    words = cluster.adhoc("hpctests", hpctests_hpl_size=1000).words
    cluster.on("cpu-2", "tc qdisc delete dev host0 root")
    assert "cpu-2 is slow on 3 of its 3 links" in words and "went over TCP on host0" in words
    (report,) = (cluster.folder / "hpctests").iterdir()
    with chromium() as browser:
        visitor, requests = Visitor(browser, report.as_uri()), []
        visitor.page.on("request", requests.append)
        visitor.page.goto(visitor.url)
        visitor.page.set_viewport_size({"width": 1100, "height": 1250})
        visitor.photograph("hpctests")
        assert "cpu-2" in visitor.page.inner_text(".verdict") and visitor.page.locator("svg").count() == 5
        figures = visitor.page.locator("tr:has(th:text-is('/home')) td").all_inner_texts()
        assert len(figures) == 5 and min(map(int, figures)) > 0
        assert len(requests) == 1 and re.search(r"^\d{4}-\d\d-\d\d, .* UTC$", visitor.page.inner_text("body"), re.M)
    assert cluster.on("control-0", "ls -A /home") == "alice"


def test_a_node_that_computes_slowly_is_named(cluster):
    """The nodes share this machine's processors, so other work on it can hide the difference."""
    cluster.on("cpu-2", "install --mode=755 /dev/stdin /usr/local/bin/hpcc", SLOW_HPCC)
    words = cluster.adhoc("hpctests", hpctests_hpl_size=1000).words
    cluster.on("cpu-2", "rm /usr/local/bin/hpcc")
    assert "cpu-2 reaches" in words


def test_a_report_with_nothing_to_compare_is_not_green(cluster):
    cluster.adhoc("hpctests", "--limit=cpu-0,login-0", hpctests_hpl_size=1000)
    report = max((cluster.folder / "hpctests").iterdir()).read_text()
    assert '"verdict unknown"' in report and "no peer to compare these with: cpu-0" in report


def test_a_run_that_tests_no_node_fails(cluster):
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=drain Reason=repairs")
    words = cluster.adhoc("hpctests", "--limit=cpu-0,login-0", ok=False).words
    cluster.on("control-0", "scontrol update NodeName=cpu-0 State=resume")
    assert "No node was tested" in words and "state is drained: cpu-0" in words
    assert "No node was tested" in cluster.adhoc("hpctests", "--inventory=web,", "--limit=web", ok=False).words


def test_a_job_that_asks_for_a_gpu_lands_on_it_and_a_lost_gpu_drains_its_node(cluster):
    cluster.on("cpu-3", "mknod --mode=666 /dev/nvidia0 c 1 7")
    cluster.compute["cpu-3"] = {"node_gpus": 1, "node_gpu_type": "A100"}
    # Slurm learns of GPUs in the same run that limits them.
    cluster.vars["slurm_qos"] = [{"name": "normal", "params": {"MaxTRESPerUser": {"gres/gpu": 3}}}]
    cluster.vars["slurm_accounts"] = [{"name": "lab", "users": ["alice"], "budget": {"gpu_hours": 2, "period": "year"}}]
    cluster.vars["cluster_partitions"] = [{"name": "cpu", "default_time": "30"}]
    cluster.site()
    assert cluster.as_alice("sacctmgr --noheader show qos normal format=MaxTRESPU") == "gres/gpu=3"
    too_long = "sbatch --hold --gpus=a100:1 --time=3:00:00 --wrap true"
    wait_for(lambda: "2.0 GPU hours left" in cluster.ssh("alice@login-0", too_long).stderr, 10)
    cluster.as_alice("scancel --me")
    assert cluster.as_alice("srun --gpus=a100:1 printenv SLURMD_NODENAME CUDA_VISIBLE_DEVICES").split() == [
        "cpu-3",
        "0",
    ]
    assert cluster.ssh("alice@login-0", "srun --gpus=h100:1 true").returncode
    wait_for(lambda: "gres/gpu=1" in cluster.as_alice("sacct --allocations --parsable2 --format=AllocTRES"))
    assert cluster.as_alice("srun printenv SLURMD_NODENAME") != "cpu-3"
    cluster.on("cpu-3", "mv /dev/nvidia0 /dev/away")
    cluster.until(lambda: cluster.reasons() == "cpu-3 GPU 0 is missing [muster: health]")
    cluster.on("cpu-3", "mv /dev/away /dev/nvidia0")
    cluster.until(lambda: cluster.node_states()["cpu-3"] == "idle")


def test_slurm_takes_the_devices_of_mig_instances(cluster):
    # The driver cannot be had, so its part is done here.
    links = "mkdir /dev/muster-mig; for it in gi0 ci0 gi1 ci1 gi2 ci2; do ln -s ../nvidia0 /dev/muster-mig/$it; done"
    cluster.on("cpu-3", links)
    cluster.compute["cpu-3"]["node_mig"] = {"1g.10gb": 2, "3g.40gb": 1}
    assert "put the host in the group nvidia" in cluster.site(ok=False).words
    cluster.inventory["nvidia"] = {"hosts": {"cpu-3": {}}}
    cluster.site("--skip-tags=nvidia")
    assert cluster.as_alice("srun --gpus=3g.40gb:1 printenv SLURMD_NODENAME") == "cpu-3"
    assert cluster.as_alice("sinfo --noheader --nodes=cpu-3 --format=%G") == "gpu:1g.10gb:2,gpu:3g.40gb:1"
    del cluster.inventory["nvidia"], cluster.compute["cpu-3"]["node_mig"]


def apptainer_package():
    """conda-forge's build, as the package that a site would have from its makers."""
    work, package = TOOLS / "apptainer", TOOLS / "apptainer.deb"
    if not package.exists():
        install = [sys.executable, ROOT / "tools/conda_forge.py", "--final-folder=/opt/apptainer"]
        subprocess.run([*install, work / "opt/apptainer", "apptainer"], check=True)
        for folder in ("DEBIAN", "usr/bin"):
            (work / folder).mkdir(parents=True, exist_ok=True)
        about = "Package: apptainer\nVersion: 1\nArchitecture: all\nMaintainer: Muster\nDescription: a test\n"
        (work / "DEBIAN/control").write_text(about)
        (work / "usr/bin/apptainer").write_text('#!/bin/sh\nPATH=/opt/apptainer/bin:$PATH exec apptainer "$@"\n')
        os.chmod(work / "usr/bin/apptainer", 0o755)
        subprocess.run(["dpkg-deb", "--root-owner-group", "-Znone", "--build", work, package], check=True)
    return package


def test_a_user_runs_a_container_in_a_job(cluster):
    cluster.tasks("cpu-0", {"copy": {"src": str(apptainer_package()), "dest": "/srv/repository/"}})
    listed = "Filename: ./%s\\nSize: %s\\nSHA256: %.64s\\n"
    index = f'dpkg-deb --field *.deb; printf "{listed}" *.deb $(stat -c%s *.deb) "$(sha256sum *.deb)"'
    cluster.on("cpu-0", f"cd /srv/repository; ({index}) >Packages")
    cluster.inventory["software"] = cluster.inventory["site_network"] = {"hosts": {"cpu-0": {}}}
    cluster.site(software_apptainer=True, site_network_repositories=[packages.SOURCE], site_network_only_these=True)

    root = (
        "mkdir root; cp --parents /bin/sh /bin/cat $(ldd /bin/sh /bin/cat | grep -o ' /lib[^ ]*\\|\\s/lib64[^ ]*') root"
    )
    cluster.as_alice(f"{root}; echo inside >root/marker")
    script = "apptainer --quiet build image.sif root && apptainer --silent exec --unsquash image.sif /bin/cat /marker"
    assert cluster.run_job("--nodelist=cpu-0", script).splitlines()[-1] == "inside"


def test_squid_serves_only_the_software_servers(cluster):
    packages.install(cluster, "control-0", ["squid"])
    cluster.inventory["cvmfs"] = {"hosts": {"cpu-1": {}}}
    assert "cannot install cvmfs" in cluster.site("--tags=cvmfs", ok=False).words
    cluster.on("control-0", "echo 127.0.0.1 test.eessi.science other.test >>/etc/hosts; systemctl restart squid")
    cluster.on("control-0", "systemd-run python3 -m http.server --bind 127.0.0.1 --directory /usr/share/misc 8000")

    def status(host):
        ask = f"exec 3<>/dev/tcp/control-0/3128; printf 'GET http://{host}:8000/ HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3"
        return cluster.on("cpu-1", ask).split()[1]

    wait_for(lambda: status("test.eessi.science") == "200", 20)
    assert status("other.test") == "403"
