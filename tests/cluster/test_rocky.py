"""The roles' data for Rocky Linux, on Debian nodes in disguise. Rocky's own programs cannot be had here."""

from pathlib import Path

import pytest

from harness import packages, rpms
from harness.cluster import ROOT

HERE = Path(__file__).parent
SELINUX_AND_FIREWALLD = ["selinux-policy-default", "policycoreutils-python-utils", "setools", "auditd", "firewalld"]
DENIAL = (
    'type=AVC msg=audit($(date +%s).000:7): avc:  denied  { search } for  pid=9 comm=\\"mariadbd\\" name=\\"/\\" '
    "scontext=system_u:system_r:mysqld_t:s0 tcontext=system_u:object_r:unlabeled_t:s0 tclass=dir permissive=0"
)


def provisioned(new_cluster, **settings):
    cluster = new_cluster(**settings)
    cluster.provision()
    cluster.await_boot(*hosts_of(cluster))
    return cluster


def hosts_of(cluster):
    return sorted({"control-0", cluster.login, *cluster.compute})


def disguise(cluster, release, more_packages=()):
    packages.install(cluster, hosts_of(cluster), [*rpms.TOOLS_ON_A_HOST, *more_packages])
    cluster.tasks("all", {"copy": {"src": str(rpms.archive(release)), "dest": "/root/mirror.tar"}})
    for host in hosts_of(cluster):
        cluster.on(host, f"exec </root/mirror.tar\n{rpms.disguise(release)}\n{(HERE / 'as_rocky.sh').read_text()}")
    cluster.vars["site_network_repositories"] = [rpms.repository("openhpc")]
    cluster.join("site_network", "control", "login", "compute")


@pytest.mark.slow
@pytest.mark.parametrize("release", [8, 9])
def test_dnf_finds_the_packages_and_the_files_pass_the_services_checkers_and_run_a_job(new_cluster, release):
    mail = {"mail_relay": "localhost", "mail_sender": "slurm@example.test"}
    cluster = provisioned(new_cluster, compute=["cpu-0"], basic_users_guest_count=1, monitoring_grafana=False, **mail)
    disguise(cluster, release)
    (cluster.source / "common.yml").write_text((ROOT / "environments/common/inventory/groups.yml").read_text())
    cluster.join("mail", "control")
    cluster.site()
    assert cluster.as_alice("srun echo ran") == "ran"
    assert cluster.ssh_with_password("guest001", cluster.guests()["guest001"], "true").returncode == 0
    assert "no active jobs" in cluster.ssh("alice@cpu-0", "true").stderr
    assert cluster.on("cpu-0", "rpm --query --all --queryformat='%{NAME} ' 'slurm-slurm*'") == "slurm-slurmd-ohpc"
    assert not cluster.site().changed

    # This sshd has one PAM service, which must stop asking for a job.
    cluster.vars["sshd_jobs_only"] = False
    cluster.site("--tags=sshd")
    assert cluster.ssh("alice@cpu-0", "true").returncode == 0


@pytest.mark.slow
def test_selinux_and_firewalld_follow_the_inventory_with_their_real_tools(new_cluster):
    cluster = provisioned(new_cluster, compute=(), sshd_jobs_only=True, monitoring_grafana=False)
    disguise(cluster, 9, SELINUX_AND_FIREWALLD)

    def on(script):
        return cluster.on("control-0", script)

    def types(*paths):
        return [label.split(":")[2] for label in on(f"stat --format=%C {' '.join(paths)}").split()]

    def firewall(option):
        """In force, and as saved."""
        return [on(f"firewall-cmd {layer} {option}").split() for layer in ("", "--permanent")]

    on((HERE / "with_selinux.sh").read_text())
    on("systemctl reload dbus; systemctl start firewalld")
    on("for layer in --quiet --permanent; do firewall-cmd $layer --zone=trusted --add-source=192.0.2.9; done")
    cluster.join("portal", "control")
    cluster.join("monitoring", "control")
    cluster.site()
    database, keys = "/var/lib/state/mariadb", "/exports/home/alice/.ssh/authorized_keys"
    assert types("/var/lib/state", database, "/exports/home") == ["var_lib_t", "mysqld_db_t", "home_root_t"]
    assert types("/etc/ssh/muster_host_key") == ["sshd_key_t"]
    assert {"muster", "permissive_sshd_t"} < {*on("semodule --list-modules").split()}
    assert "boolean -m -1 httpd_can_network_connect" in on("semanage export")
    trusted = {"192.0.2.9", cluster.server("control-0")["address"]}
    assert [{*it} for it in firewall("--zone=trusted --list-sources")] == [trusted] * 2
    assert all("https" in it for it in firewall("--list-services"))
    assert not cluster.site().changed

    # Debian's policy has no Grafana. Muster's rules come into force with the module that declares it.
    on("echo '(type grafana_t)' >grafana.cil; semodule --install=grafana.cil")
    allowed = on("sesearch --allow --source=grafana_t /etc/selinux/default/policy/policy.*")
    assert "websm_port_t:tcp_socket name_connect" in allowed and "mysqld_t:unix_stream_socket connectto" in allowed

    # As a node without SELinux leaves a volume, and as a restored backup leaves the database's folder.
    on("python3 -c \"import os; os.removexattr('/exports/home', 'security.selinux')\"")
    on(f"chcon --recursive system_u:object_r:var_lib_t:s0 {database}")
    assert "the SELinux labels of /exports/home" in cluster.site().words
    assert types(keys, f"{database}/data/ibdata1") == ["ssh_home_t", "mysqld_db_t"]

    on(f'echo "{DENIAL}" >>/var/log/audit/audit.log')
    failing = {
        "name": "failing",
        "files": [{"path": "/etc/systemd/system/failing.service"}],
        "units": [{"name": "failing"}],
    }
    failing["files"][0]["content"] = "[Service]\nType=oneshot\nExecStart=false\n"
    said = cluster.tasks("control-0", {"muster.hpc.node_service": failing}, ok=False).words
    assert "SELinux has denied" in said and "object_r:unlabeled_t" in said and "system_selinux: permissive" in said

    del cluster.inventory["portal"], cluster.inventory["monitoring"], cluster.vars["sshd_jobs_only"]
    cluster.site()
    assert not {"muster", "permissive_sshd_t"} & {*on("semodule --list-modules").split()}
    assert "boolean -m -1 httpd_can_network_connect" not in on("semanage export")
    assert not any("https" in it for it in firewall("--list-services"))
    assert [{*it} for it in firewall("--zone=trusted --list-sources")] == [trusted] * 2


def test_another_distribution_is_refused_by_name_before_any_change(new_cluster):
    cluster = provisioned(new_cluster, compute=())
    cluster.on(
        "control-0", "printf 'ID=rocky\\nVERSION_ID=11.0\\nPRETTY_NAME=\"Rocky Linux 11.0\"\\n' >/etc/os-release"
    )
    run = cluster.site(ok=False)
    assert "the roles do not know Rocky Linux 11.0" in run.words and not run.changed
