"""A cluster beside a site's real directory, name server, proxy and ACME authority, all on the node `campus`."""

import json
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import packages
from harness.browser import Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for

pytestmark = pytest.mark.slow
SECRET = "bXVzdGVyJ3MgdGVzdCBrZXkgb2YgMzIgYnl0ZXMuLi4="
SET_UP = (ROOT / "tests/cluster/campus.sh").read_text()
ENROLMENT = """
install -m 640 /dev/stdin /etc/sssd/sssd.conf
systemctl enable --now sssd
mkdir -p /etc/ipa /var/lib/ipa-client/sysrestore
printf '[global]\\nrealm = EXAMPLE.TEST\\ndomain = example.test\\nserver = ns.example.test\\n' >/etc/ipa/default.conf
printf '[installation]\\ncomplete = True\\n' >/var/lib/ipa-client/sysrestore/sysrestore.state
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=["cpu-0"], cluster_tld="example.test") as cluster:
        cluster.inventory["additional"] = {"hosts": {"campus": {}}}
        cluster.provision()
        cluster.site("--limit=control-0,campus")
        packages.install(cluster, "campus", ["slapd", "bind9", "bind9-dnsutils", "pebble", "tinyproxy-bin", "openssl"])
        address = cluster.campus = cluster.server("campus")["address"]
        cluster.on("campus", f"ADDRESS={address} SECRET={SECRET} KEY='{cluster.vars['cluster_ssh_keys'][0]}'\n{SET_UP}")
        authority = cluster.on("campus", "cat /srv/campus/ca.pem")
        directory = {"name": "campus", "uris": "ldap://ns.example.test", "search_base": "dc=example,dc=test"}
        cluster.vars |= {
            "site_network_resolvers": [address],
            "site_network_ca_certificates": ["\ufeff" + authority.replace("\n", " \r\n")],
            "sssd_domains": [directory | {"access_filter": "(employeeType=hpc)"}],
            "dns_provider": "rfc2136",
            "dns_server": address,
            "dns_key_name": "muster",
            "dns_key_secret": SECRET,
            "portal_acme_email": "admin@example.test",
            "portal_acme_directory": "https://ns.example.test:14000/dir",
            "portal_subdomains": False,
            "basic_users_guest_count": 2,
        }
        cluster.join("site_network", "control", "login", "compute")
        for service in ("sssd", "dns", "portal"):
            cluster.join(service, "login")
        cluster.site()
        yield cluster


def dig(cluster, name, kind):
    return cluster.on("campus", f"dig +short +nosplit @{cluster.campus} {name}.example.test {kind}").lower()


def test_a_directory_user_gets_a_home_and_runs_a_job_at_first_login(cluster):
    done = cluster.ssh("dana@login-0", "pwd; stat --format='%U %a' .; srun id -un")
    assert done.stdout.splitlines() == ["/home/dana", "dana 700", "dana"], done.stderr
    assert "Permission denied" in cluster.ssh("dana@control-0", "true").stderr


def test_one_outside_the_filter_or_with_a_system_uid_cannot_log_in(cluster):
    assert cluster.on("login-0", "id -u otto") == "5002"
    assert all(cluster.ssh(f"{name}@login-0", "true").returncode for name in ("otto", "sneak"))
    assert cluster.on("control-0", "ls /home").split() == ["alice", "dana", "guest001", "guest002"]
    assert cluster.ssh("alice@cpu-0", "true").returncode


def test_a_directory_without_a_filter_is_refused(cluster):
    unfiltered = [{**cluster.vars["sssd_domains"][0], "access_filter": ""}]
    assert re.search(
        r"sssd_domains.0..access_filter on \S+ is needed", cluster.site(ok=False, sssd_domains=unfiltered).words
    )


def test_a_directory_user_starts_a_job_from_the_portal_at_first_login(cluster):
    with chromium() as browser:
        url = f"https://{cluster.server('login-0')['address']}/"
        Visitor(browser, url).sign_in("otto", "secret").page.wait_for_selector(".login_error")
        visitor = Visitor(browser, url).sign_in("pia", "secret")
        visitor.page.wait_for_selector("#partition")
        visitor.start("terminal")
        visitor.page.wait_for_selector(".xterm-screen")
        assert cluster.on("control-0", "squeue --noheader --format='%u %a'; scancel --user=pia") == "pia users"


def test_a_portal_job_outlasts_a_directory_that_is_away_but_not_its_refusal(cluster):
    def queue():
        return cluster.on("control-0", "squeue --noheader --states=running --format=%U")

    with chromium() as browser:
        visitor = Visitor(browser, f"https://{cluster.server('login-0')['address']}/").sign_in("dana", "secret")
        visitor.page.wait_for_selector("#partition")
        visitor.start("terminal")
        visitor.page.wait_for_selector(".xterm-screen")
        cluster.on("control-0", "systemctl stop sssd; rm -f /var/lib/sss/mc/*; touch /etc/shadow; sleep 10")
        assert queue() == "5001"
        cluster.on("control-0", "systemctl start sssd")
        wait_for(lambda: visitor.page.request.get(f"{visitor.url}hub/home", max_redirects=0).ok)
        nobody = [cluster.vars["sssd_domains"][0] | {"access_filter": "(employeeType=none)"}]
        cluster.site("--tags=sssd", sssd_domains=nobody)
        wait_for(lambda: queue() == "")
        cluster.site("--tags=sssd")
        assert "/hub/login" in visitor.page.request.get(f"{visitor.url}hub/home").url


def test_an_account_follows_a_directorys_group_and_outlasts_its_absence(cluster):
    def members():
        return sorted(cluster.on("control-0", "sacctmgr --noheader show assoc account=optics format=user").split())

    def slapd(script):
        cluster.on("campus", f"cd /srv/campus; {script}")
        cluster.on("control-0", "systemctl stop sssd; rm -f /var/lib/sss/{db,mc}/*; systemctl start sssd")

    accounts = [{"name": "optics", "groups": ["lab"], "coordinators": ["dana"]}]
    assert "knows no such name" in cluster.site(ok=False, slurm_accounts=[accounts[0] | {"groups": ["lba"]}]).words
    cluster.site(slurm_accounts=accounts)
    assert cluster.ssh("dana@login-0", "srun printenv SLURM_JOB_ACCOUNT").stdout == "optics\n"
    slapd("systemctl stop campus-slapd")
    assert "does not answer for the group lab" in cluster.site("--tags=slurm", slurm_accounts=accounts).words
    assert members() == ["dana"]

    change = ["dn: cn=lab,dc=example,dc=test", "changetype: modify", "replace: memberUid", "memberUid: pia"]
    start = "systemd-run --unit=campus-slapd --same-dir --property=Type=forking slapd -f slapd.conf"
    slapd(f"printf '%s\\n' {shlex.join(change)} | slapmodify -f slapd.conf; {start}")
    cluster.on("control-0", "systemctl is-active muster-members.timer; systemctl start muster-members")
    assert members() == ["pia"]
    assert cluster.ssh("dana@login-0", "srun printenv SLURM_JOB_ACCOUNT").stdout == "users\n"
    cluster.site()
    assert members() == []


def test_the_names_resolve_and_ssh_finds_its_fingerprint(cluster):
    address = cluster.server("login-0")["address"]
    assert [dig(cluster, f"{it}{cluster.name}", "A") for it in ("", "login-0.", "portal.")] == [address] * 3
    printed = cluster.on("login-0", "ssh-keygen -r it -O hashalg=sha256 -f /etc/ssh/muster_host_key")
    assert dig(cluster, cluster.name, "SSHFP") == printed.split("SSHFP ")[1]
    assert dig(cluster, f"cpu-0.{cluster.name}", "SSHFP") == ""


def issuer(cluster, name):
    connect = f"openssl s_client -connect {name}:443 -servername {name} </dev/null 2>/dev/null"
    return cluster.on("campus", f"{connect} | openssl x509 -noout -issuer -serial 2>&1 || true")


def test_the_certificate_comes_by_acme_and_outlives_its_node(cluster):
    name = f"portal.{cluster.name}.example.test"
    before = wait_for(lambda: "Pebble" in (it := issuer(cluster, name)) and it)
    run = cluster.site()
    assert not run.changed and "warning" not in run.output.lower(), run.output
    cluster.rebuild("--limit=login-0")
    assert issuer(cluster, name) == before


def works_in_a_subdomain(cluster, domain):
    with chromium(names={"*.example.test": cluster.server("login-0")["address"]}) as browser:
        by_address = f"https://{cluster.server('login-0')['address']}/"
        one, other = (Visitor(browser, by_address).sign_in(*it) for it in cluster.guests().items())
        for visitor in (one, other):
            visitor.page.wait_for_selector("#partition")
            visitor.start("terminal", memory=0.5)
            visitor.is_told("left", "#session-bar")
        assert one.page.url.startswith(f"https://guest001.{domain}/user/guest001/")
        # As a page of guest002's would, when guest001 opens it.
        page = one.page.context.new_page()
        page.goto(f"https://guest002.{domain}/user/guest002/static/favicons/favicon.ico")
        assert page.url.startswith(f"https://guest002.{domain}/")
        read = "url => fetch(url, {credentials: 'include'}).then(it => it.status, () => 'blocked')"
        targets = [f"https://guest001.{domain}/user/guest001/lab", "/user/guest001/lab", "/hub/token"]
        assert [page.evaluate(read, it) for it in targets] == ["blocked"] * 3
        opens = "u => new Promise(say => Object.assign(new WebSocket(u), {onopen: _ => say(1), onerror: _ => say(0)}))"
        terminal = f"wss://guest001.{domain}/user/guest001/terminals/websocket/1"
        assert [it.evaluate(opens, terminal) for it in (one.page, page)] == [1, 0]
        one.page.click(".xterm-screen")
        wait_for(lambda: one.page.keyboard.type("exit\n") or one.page.wait_for_timeout(1000) or "/hub/" in one.page.url)
        one.is_told("You closed it")
        other.stop()


def test_users_get_subdomains_by_default_and_the_zones_key_stays_off_login(cluster):
    domain = f"portal.{cluster.name}.example.test"
    packages.install(cluster, "control-0", ["certbot", "python3-certbot-dns-rfc2136"])
    del cluster.vars["portal_subdomains"]
    try:
        cluster.site()
        before = wait_for(lambda: "Pebble" in (it := issuer(cluster, f"ada.{domain}")) and it)
        works_in_a_subdomain(cluster, domain)
        assert cluster.on("login-0", f"grep -rlF {SECRET[:20]} /etc /var/lib /run --devices=skip || true") == ""
        fetch = "timeout 5 cat </dev/tcp/control-0/6832 | unmunge 2>&1 || true"
        assert "PRIVATE" not in cluster.on("cpu-0", fetch) + cluster.as_alice(fetch)
        assert not cluster.site().changed
        cluster.rebuild("--limit=login-0")
        wait_for(lambda: issuer(cluster, f"ada.{domain}") == before)

        due = "sed -i '1i renew_before_expiry = 99 years' /var/lib/state/portal/acme/renewal/*.conf"
        cluster.on("control-0", f"{due}; systemctl start muster-wildcard")
        cluster.on("login-0", "pkill --parent $(systemctl show -P MainPID muster-wildcard-fetch) sleep")
        wait_for(lambda: "Pebble" in (it := issuer(cluster, f"ada.{domain}")) and it != before)
    finally:
        cluster.vars["portal_subdomains"] = False
    cluster.site()
    assert dig(cluster, f"ada.portal.{cluster.name}", "A") == ""
    assert cluster.on("control-0", f"grep -rlF {SECRET[:20]} /etc /run/muster* || true") == ""


def test_a_sites_wildcard_certificate_gives_subdomains_too(cluster):
    files = {f"portal_{it}": cluster.on("campus", f"cat /srv/campus/{it}.pem") for it in ("certificate", "key")}
    settings = files | {"portal_acme_email": "", "portal_acme_directory": "", "portal_subdomains": True}
    assert "lacks the wildcard" in cluster.site(ok=False, portal_names=["given.example.test"], **settings).words
    cluster.site(portal_names=["wild.example.test"], **settings | {"portal_subdomains": None})
    assert "Campus" in issuer(cluster, "ada.wild.example.test")
    works_in_a_subdomain(cluster, "wild.example.test")


def test_the_certificate_can_be_given(cluster):
    files = {f"portal_{it}": cluster.on("campus", f"cat /srv/campus/{it}.pem") for it in ("certificate", "key")}
    settings = {"portal_acme_email": "", "portal_acme_directory": "", "portal_names": ["given.example.test"]}
    assert files["portal_key"].splitlines()[1] not in cluster.site("--diff", **files, **settings).output
    assert "Campus" in issuer(cluster, "given.example.test")
    assert dig(cluster, f"portal.{cluster.name}", "A") == ""


def test_the_doctor_names_a_directory_that_is_away_and_a_certificate_that_ends(cluster):
    make = "openssl req -x509 -noenc -days 5 -subj /CN=short -addext subjectAltName=DNS:short.example.test"
    cluster.on("campus", f"{make} -keyout short-key -out short-certificate 2>/dev/null")
    files = {f"portal_{it}": cluster.on("campus", f"cat short-{it}") for it in ("certificate", "key")}
    settings = {"portal_acme_email": "", "portal_acme_directory": "", "portal_names": ["short.example.test"], **files}
    cluster.site(**settings)
    faults, _ = cluster.doctor(ok=False, **settings)
    assert faults[:-1] == ["login-0: the certificate of short.example.test expires in 4 days"]
    cluster.site()
    wait_for(lambda: "Pebble" in issuer(cluster, f"portal.{cluster.name}.example.test"))
    assert cluster.doctor() == [[], []]
    cluster.on("campus", "ip rule add pref 0 sport 389 prohibit")
    faults, _ = cluster.doctor(ok=False)
    cluster.on("campus", "ip rule del sport 389 prohibit")
    assert [it.partition(": ")[2] for it in faults[:-1]] == ["the directory at ldap://ns.example.test does not answer"]


def test_a_record_that_is_somebody_elses_stays(cluster):
    run = cluster.site("--tags=dns", ok=False, portal_names=["www.example.test"])
    assert "www.example.test already has a record of the type A" in run.words
    assert "check dns_zone, dns_key_name" in cluster.site("--tags=dns", ok=False, dns_key_secret="d3Jvbmc=").words
    assert dig(cluster, "www", "A") == "192.0.2.80"


def test_packages_come_through_the_sites_proxy_and_index(cluster):
    # Only the proxy can reach that address.
    settings = {"site_network_proxy": f"http://{cluster.campus}:3128", "portal_kernel_packages": ["campus-tools"]}
    cluster.site("--limit=cpu-0", site_network_python_index="http://127.0.0.2:8080/", **settings)
    assert cluster.on("cpu-0", "/opt/muster/jupyter/bin/python -c 'import campus_tools'") == "found"
    assert ":3128" in cluster.as_alice("srun bash -lc 'echo $https_proxy; apt-config dump | grep Proxy'")
    cluster.site("--limit=cpu-0")
    assert cluster.on("cpu-0", "grep -rl :3128 /etc/apt /etc/muster /etc/profile.d || true") == ""


def has_records(cluster):
    listing = cluster.on("campus", f"dig +short @{cluster.campus} example.test AXFR")
    assert "192.0.2.80" in listing
    return cluster.server("login-0")["address"] in listing or "muster1" in listing


def test_the_records_go_when_the_group_is_emptied(cluster):
    kept = {name: cluster.vars.pop(name) for name in ("dns_provider", "dns_server", "dns_key_name")}
    del cluster.inventory["dns"]
    try:
        words = cluster.provision(ok=False, dns_key_secret="").words
        assert f"still has DNS records in the zone example.test on {cluster.campus}" in words and has_records(cluster)
        assert cluster.site("--tags=dns").changed and not has_records(cluster)
        assert not cluster.provision(dns_key_secret="").changed
    finally:
        cluster.vars |= kept
        cluster.join("dns", "login")
    cluster.provision()


def test_the_records_stay_when_their_new_server_does_not_answer(cluster):
    cluster.provision(ok=False, dns_port=1)
    assert has_records(cluster)


def test_the_records_can_move_to_a_zone_file(cluster):
    settings = {"dns_provider": "zone_file", "dns_name_servers": ["ns.example.test"]}
    assert [cluster.provision(**settings).changed for _ in range(2)] == [True, False]
    assert not has_records(cluster)
    zone = f"{cluster.name}.example.test"
    text = (cluster.folder / f"dns/{zone}.zone").read_text()
    checked = cluster.on("campus", f"cat >/tmp/zone; named-checkzone -i local -D {zone} /tmp/zone", text)
    assert "SSHFP" in checked and f"portal.{zone}." in checked


class Cloudflare(BaseHTTPRequestHandler):
    """As its API's reference describes these three calls."""

    def reply(self, result):
        self.send_response(200)
        self.end_headers()
        allowed = self.headers["Authorization"] == "Bearer token"
        self.wfile.write(json.dumps({"success": allowed, "errors": [], "result": result}).encode())

    def do_GET(self):
        query = {name: values[0] for name, values in parse_qs(urlsplit(self.path).query).items()}
        if "dns_records" not in self.path:
            return self.reply([{"id": "z1"}] if query["name"] == "example.test" else [])
        self.reply(
            [it for it in self.server.records if (it["name"], it["type"]) == (query["name.exact"], query["type"])]
        )

    def do_POST(self):
        batch = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.records = [it for it in self.server.records if {"id": it["id"]} not in batch["deletes"]]
        for record in batch["posts"]:
            if record["type"] == "SSHFP":
                record["content"] = "{algorithm} {type} {fingerprint}".format(**record["data"]).upper()
            self.server.records.append(record | {"id": json.dumps(record)})
        self.reply({})


def test_the_records_can_be_at_cloudflare(cluster):
    with HTTPServer(("127.0.0.1", 0), Cloudflare) as api:
        api.records = []
        threading.Thread(target=api.serve_forever, daemon=True).start()
        settings = {"dns_provider": "cloudflare", "dns_cloudflare_token": "token"}
        settings["dns_cloudflare_url"] = f"http://127.0.0.1:{api.server_port}"
        assert [cluster.provision(**settings).changed for _ in range(2)] == [True, False]
        assert {it["type"] for it in api.records} == {"A", "SSHFP", "TXT"}
        api.shutdown()
    assert not list(cluster.folder.glob("dns/*"))


def test_records_at_a_provider_that_is_gone_can_be_forgotten(cluster):
    assert "at Cloudflare, which the inventory no longer names" in cluster.provision(ok=False).words
    cluster.provision(dns_forget_previous=True)
    assert has_records(cluster)


def test_the_records_go_with_the_cluster(cluster):
    # The name server is one of the cluster's nodes, so the module alone is told of the removal.
    task = {"import_role": {"name": "muster.hpc.dns", "rolespec_validate": False}}
    options = ["--extra-vars", json.dumps({"cluster_state": "absent", "muster_cluster": {"portal": None}})]
    cluster.tasks("login", task, options=options)
    assert not has_records(cluster)


def can_log_in(cluster, name):
    return cluster.ssh(f"{name}@login-0", "true").returncode == 0


def test_directory_users_are_shut_out_when_the_group_sssd_is_emptied(cluster):
    # A key in the home needs no directory.
    key = cluster.vars["cluster_ssh_keys"][0]
    assert cluster.ssh("dana@login-0", "mkdir -p .ssh; cat >>.ssh/authorized_keys", key).returncode == 0
    cluster.sssd_conf = cluster.on("login-0", "cat /etc/sssd/sssd.conf")
    assert can_log_in(cluster, "dana")
    del cluster.inventory["sssd"]
    cluster.site("--limit=login-0", "--skip-tags=dns,portal")
    assert not can_log_in(cluster, "dana") and cluster.on("login-0", "getent passwd dana || true") == ""


def test_directory_users_are_shut_out_when_the_group_freeipa_is_emptied(cluster):
    """There is no FreeIPA server. The node has the real client, an enrolment's files, and sssd on the site's LDAP."""
    packages.install(cluster, "login-0", ["freeipa-client"])
    cluster.on("login-0", ENROLMENT, cluster.sssd_conf)
    cluster.join("freeipa", "login")
    cluster.vars |= {"freeipa_domain": "example.test", "freeipa_principal": "admin", "freeipa_password": "unused"}
    options = ["--limit=login-0", "--skip-tags=dns,portal"]
    cluster.site(*options)
    assert can_log_in(cluster, "dana")
    del cluster.inventory["freeipa"]
    cluster.site(*options)
    assert not can_log_in(cluster, "dana") and can_log_in(cluster, "alice")
    assert cluster.on("login-0", "find /etc/ipa /etc/muster/services -name default.conf -o -name freeipa.json") == ""
    assert not cluster.site(*options).changed
