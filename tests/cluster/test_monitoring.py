"""What an admin has once people depend on the cluster. The tests go in order."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from harness.browser import PHONE, Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for
from harness.sinks import MAIL, received, start_sinks

pytestmark = pytest.mark.slow
FETCH = "python3 -c 'import sys, urllib.request; print(urllib.request.urlopen(sys.stdin.read()).read().decode())'"
SETTINGS = {
    "monitoring_alert_delay": 4,
    "monitoring_admins": ["guest001"],
    "monitoring_webhook_url": "http://127.0.0.1:8099/hook",
    "monitoring_slack_url": "http://127.0.0.1:8099/slack",
    "monitoring_heartbeat_url": "http://127.0.0.1:8099/beat",
    "monitoring_mail_to": "admin@example.test",
    "monitoring_expiries": {'the "cloud" credential': "2001-01-01", "a late one": "2199-01-01"},
    **MAIL,
    "mail_sender": "Slurm <slurm@example.test>\n",
    "basic_users_guest_count": 2,
    "software_module_paths": ["/home/alice/my modules"],
    "software_default_modules": ["tool"],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), **SETTINGS) as cluster:
        (cluster.source / "common.yml").write_text((ROOT / "environments/common/inventory/groups.yml").read_text())
        cluster.join("mail", "control")
        cluster.add_pool(["gpu-0"])
        cluster.vars["slurm_config"]["HealthCheckInterval"] = 3
        cluster.provision()
        start_sinks(cluster)
        cluster.site()
        yield cluster


def alerts(cluster):
    """The summaries of all that the webhook has got."""
    posts = map(json.loads, received(cluster, "hook").splitlines())
    return {alert["annotations"]["summary"] for post in posts for alert in post["alerts"]}


def ask_prometheus(cluster, expression):
    url = f"http://127.0.0.1:9090/hub/monitoring/prometheus/api/v1/query?{urlencode({'query': expression})}"
    return json.loads(cluster.on("control-0", FETCH, url))["data"]["result"]


def test_a_second_run_changes_nothing_and_only_the_portal_and_ssh_are_public(cluster):
    run = cluster.site()
    assert not run.changed and "warning" not in run.output.lower(), run.output
    for port in (9090, 9093):
        assert cluster.on("control-0", f"ss -Htln sport = :{port}").split()[3::5] == [f"127.0.0.1:{port}"]
    assert f"{cluster.server('login-0')['address']}:9100" in cluster.on("login-0", "ss -Htln")
    size = re.search(r"retention.size=(\d+)MB", cluster.on("control-0", "pgrep --list-full --exact prometheus"))[1]
    assert 150 < int(size) < 205


def test_a_user_of_control_cannot_connect_to_the_services_whatever_the_firewall_does(cluster):
    def connect(name):
        script = "for port in 9090 9093; do (: <>/dev/tcp/127.0.0.1/$port) 2>/dev/null && echo open || echo shut; done"
        return cluster.on("control-0", f"runuser -u {name} -- bash", script).split()

    assert connect("muster") == ["open"] * 2
    assert connect("alice") == ["shut"] * 2
    for verb in ("start", "reload", "stop"):
        cluster.on("control-0", f"systemctl {verb} nftables")
        assert connect("alice") == ["shut"] * 2, verb
    cluster.on("control-0", "nft flush ruleset")
    assert cluster.site("--tags=monitoring", "--limit=control-0").changed and connect("alice") == ["shut"] * 2


def test_a_user_cannot_write_to_the_nodes_log(cluster):
    ports = cluster.on("control-0", "ss -Hltnp | awk '/rsyslogd/ {sub(/.*:/, \"\", $4); print $4}'").split()
    cluster.as_alice(f"logger --tcp --server=control-0 --port={ports[0]} forged; logger --id=1 --tag=sshd forged")
    cluster.on("login-0", "printf 'MESSAGE=genuine\\nMESSAGE=in two lines' | logger --journald")
    log = wait_for(lambda: "genuine" in (it := cluster.on("control-0", "cat /var/lib/state/logs/nodes.log")) and it)
    assert "forged" not in log and re.search(r" login-0 .* logger.* genuine.*in two lines$", log, re.M)
    assert re.search(r" login-0 .* sudo.* muster : ", log)
    assert cluster.ssh("alice@login-0", "cat /etc/rsyslog.d/10-muster.conf").returncode


def test_every_panels_query_has_data_after_a_job(cluster):
    job = cluster.start_job("--nodelist=cpu-1 --job-name=panels")
    boards = cluster.on("control-0", "cat /etc/muster/monitoring/boards/*.json | tr -d '\\n'").replace("}{", "}\n{")
    targets = [it for board in boards.splitlines() for panel in json.loads(board)["panels"] for it in panel["targets"]]
    assert len(targets) == 12
    cluster.on("control-0", "useradd --system grafana")

    def answer(target):
        if "expr" in target:
            return ask_prometheus(cluster, target["expr"].replace("$job", job).replace("$__rate_interval", "1m"))
        sql = re.sub(r"\$__unixEpochFilter\((\w+)\)", r"\1 > 0", target["rawSql"]).replace(
            "${job:sqlstring}", f"'{job}'"
        )
        printed = cluster.on("control-0", "runuser -u grafana -- mariadb --skip-column-names muster || true", sql)
        return "alice" in printed and printed

    answers = [wait_for(lambda target=target: answer(target), 40) for target in targets]
    assert any(
        f"{job}\tpanels\talice\tusers\tcpu\trunning\tcpu-1\t1\t896\t" in it for it in answers if isinstance(it, str)
    )
    assert "denied" in cluster.on("control-0", "runuser -u grafana -- mariadb slurm_acct_db </dev/null 2>&1 || true")
    cluster.finish_job(job)


def test_it_sits_behind_the_portals_login(cluster):
    url = f"https://{cluster.server('login-0')['address']}/"
    page = f"{url}hub/monitoring/prometheus/api/v1/query?query=up"
    with chromium() as browser:
        assert "/hub/login" in Visitor(browser, url).page.request.get(page).url
        admin, other = (Visitor(browser, url).sign_in(*it).page for it in cluster.guests().items())
        for visitor in (admin, other):
            visitor.wait_for_selector("#partition")
        assert other.request.get(page).status == 403
        assert len(admin.request.get(page).json()["data"]["result"]) == 5
        assert admin.request.post(f"{url}hub/monitoring/alertmanager/api/v2/silences", data={}).status == 403
        assert other.goto(f"{url}hub/cluster").status == 403
        assert admin.goto(f"{url}hub/monitoring/").url == f"{url}hub/cluster"
        assert admin.locator("figure svg").count() == 3
        admin.click("text=Ask Prometheus for more")
        assert "Prometheus" in admin.title()


def test_a_stopped_slurmd_is_an_alert_and_a_pool_node_that_is_off_is_none(cluster):
    cluster.on("cpu-0", "systemctl stop slurmd")
    wait_for(lambda: "slurmd does not run on cpu-0" in alerts(cluster))
    cluster.on("cpu-0", "systemctl start slurmd")
    for sink in ("slack", "mail"):
        wait_for(lambda sink=sink: "SlurmdDown" in received(cluster, sink))
    wait_for(lambda: "Heartbeat" in received(cluster, "beat"))
    assert [it for it in alerts(cluster) if "has expired" in it and "late" not in it and '"cloud"' in it]
    assert not [it for it in alerts(cluster) if "gpu-0" in it or "late" in it]


def test_a_node_without_its_home_drains_and_returns_when_mended(cluster):
    cluster.on("cpu-1", "umount --lazy /home")
    cluster.until(lambda: cluster.reasons() == "cpu-1 /home is not mounted [muster: health]")
    wait_for(lambda: [it for it in alerts(cluster) if it.startswith("Slurm cannot use cpu-1: /home")])
    cluster.on("cpu-1", "mount /home")
    cluster.until(lambda: cluster.node_states()["cpu-1"] == "idle")


def test_drift_is_an_alert_and_is_on_the_clusters_page(cluster):
    cluster.on("cpu-0", "chmod 700 /etc/muster/health.json")
    cluster.on("cpu-0", "muster drift check")
    wait_for(lambda: [it for it in alerts(cluster) if "cpu-0" in it and "is changed or missing" in it], 150)
    url = f"https://{cluster.server('login-0')['address']}/"
    with chromium() as browser:
        admin = Visitor(browser, url).sign_in("guest001", cluster.guests()["guest001"])
        admin.page.wait_for_selector("#partition")
        admin.page.goto(f"{url}hub/cluster")
        expect(admin.page.locator("table", has_text="is changed or missing").first).to_be_visible()
    cluster.site("--limit", "cpu-0")
    assert json.loads(cluster.on("control-0", "muster alerts"))["drift"] == {}


def test_the_clusters_page_names_a_drained_node_and_silences_an_alert(cluster):
    job = cluster.start_job("--nodelist=cpu-0 --job-name='<b>|x'")
    cluster.on("control-0", "scontrol update NodeName=cpu-1 State=DRAIN Reason='<i>a new fan'")
    wait_for(lambda: [it for it in alerts(cluster) if "has expired" in it])
    url = f"https://{cluster.server('login-0')['address']}/"
    with chromium() as browser:
        for name, look in {"cluster-phone": PHONE, "cluster": {}}.items():
            admin = Visitor(browser, url, **look).sign_in("guest001", cluster.guests()["guest001"])
            admin.page.wait_for_selector("#partition")
            # As the link of an alert does.
            admin.page.goto(f"{url}hub/monitoring/alertmanager/")
            admin.is_told("drained 1 cpu-1 <i>a new fan", "[aria-label=Nodes]")
            admin.is_told(f"{job} <b>|x", "[aria-label=Queue]")
            assert admin.fits_its_screen()
            admin.photograph(name, full_page=True)
        alert = admin.page.locator("form.alert", has_text='"cloud" credential')
        alert.get_by_text("Silence for a day").click()
        expect(alert).to_contain_text("silenced")
        alert.get_by_text("End the silence").click()
        expect(alert).to_contain_text("Silence for a day")

        cluster.on("control-0", "systemctl stop prometheus-alertmanager")
        admin.page.reload()
        admin.is_told("Alertmanager does not answer", "main")
        admin.is_told("a new fan", "[aria-label=Nodes]")
    cluster.on("control-0", "systemctl start prometheus-alertmanager; scontrol update NodeName=cpu-1 State=RESUME")
    cluster.finish_job(job)


def test_a_full_volume_a_dead_node_and_a_dead_controller_are_alerts(cluster):
    cluster.on("control-0", "fallocate --length=880M /home/filler; systemctl stop slurmctld")
    cluster.on("cpu-0", "systemctl stop prometheus-node-exporter")
    for words in ("% left", "slurmctld does not answer", "cpu-0 does not answer"):
        wait_for(lambda words=words: [it for it in alerts(cluster) if (words in it and "by-id" in it) or it == words])
    cluster.on("control-0", "rm /home/filler; systemctl start slurmctld")


def test_slurm_mails_a_user_and_a_pool_nodes_log_outlives_it(cluster):
    cluster.run_job("--partition=gpu --mail-type=END --job-name=mailed", "true")
    assert "To: alice@example.test" in wait_for(lambda: "Name=mailed" in (it := received(cluster, "mail")) and it)
    cluster.await_off(["gpu-0"])
    lines = cluster.on("control-0", "grep ' gpu-0' /var/lib/state/logs/nodes.log")
    assert "systemd[1]" in lines and "slurmd:" in lines


def test_modules_clustershell_and_x11_work(cluster):
    cluster.as_alice("mkdir 'my modules'; echo 'setenv(\"TOOL\", \"loaded\")' >'my modules/tool.lua'")
    assert cluster.as_alice("bash -lc 'srun printenv TOOL'") == "loaded"
    assert cluster.as_alice("nodeset --fold @cpu; nodeset --fold @compute").split() == ["cpu-[0-1]", "cpu-[0-1],gpu-0"]
    display = "touch .Xauthority; Xvnc :9 -rfbport -1 -rfbunixpath vnc >/dev/null 2>&1 & sleep 2"
    forwarded = "DISPLAY=:9 ssh -Y login-0 srun --x11 xrdb -symbols; kill $!"
    assert "TIGERVNC" in cluster.as_alice(f"{display}; {forwarded}")
