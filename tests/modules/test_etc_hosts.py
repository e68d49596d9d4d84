"""The real `etc_hosts` module on a sandbox's /etc/hosts."""

import time

import pytest

HOSTS = [
    {"address": "10.0.0.1", "names": ["cpu-0.hpc.invalid", "cpu-0"]},
    {"address": "fd00::1", "names": ["cpu-0"]},
]
BLOCK = b"# BEGIN muster.hpc.etc_hosts\n10.0.0.1 cpu-0.hpc.invalid cpu-0\nfd00::1 cpu-0\n# END muster.hpc.etc_hosts\n"


def test_names_resolve_although_cloud_init_gave_them_loopback_addresses(host):
    host.write("/etc/hosts", b"127.0.1.1 cpu-0.hpc.invalid cpu-0\n127.0.0.1 localhost cpu-0\n# caf\xe9\n10.9.9.9 cpu-0")
    assert host.module("etc_hosts", hosts=HOSTS)["changed"]
    assert host.read("/etc/hosts") == b"127.0.0.1 localhost\n# caf\xe9\n" + BLOCK
    assert host.sh("getent -A ahostsv4 cpu-0").split()[0] == "10.0.0.1"
    assert host.sh("getent -A ahostsv6 cpu-0").split()[0] == "fd00::1"
    before = host.snapshot()
    assert host.module("etc_hosts", hosts=HOSTS) == {"changed": False}
    assert host.snapshot() == before


def test_a_dropped_host_or_extra_line_goes(host):
    host.write("/etc/hosts", "")
    host.module("etc_hosts", hosts=[*HOSTS, {"address": "10.0.0.2", "names": "cpu-1"}], extra="192.0.2.7 licences\r\n")
    assert host.sh("getent hosts cpu-1 licences").split() == ["10.0.0.2", "cpu-1", "192.0.2.7", "licences"]
    host.module("etc_hosts", hosts=HOSTS, extra="")
    assert host.read("/etc/hosts") == BLOCK


def test_check_mode_shows_the_diff_and_writes_nothing(host):
    host.write("/etc/hosts", "127.0.1.1 cpu-0\n")
    before = host.snapshot()
    result = host.module("etc_hosts", check=True, hosts=HOSTS)
    assert result["changed"]
    assert [(diff["before"], diff["after"]) for diff in result["diff"]] == [("127.0.1.1 cpu-0\n", BLOCK.decode())]
    assert host.snapshot() == before


def test_the_file_is_replaced_whole_and_keeps_owner_mode_and_label(host):
    label = "b'system_u:object_r:net_conf_t:s0'"
    host.sh(f"""
        touch /run/hosts; chown 12:34 /run/hosts; chmod 640 /run/hosts; ln /run/hosts /run/old
        python3 -c "import os; os.setxattr('/run/hosts', 'security.selinux', {label})"
    """)
    host.module("etc_hosts", hosts=HOSTS, path="/run/hosts")
    assert (host.read("/run/hosts"), host.read("/run/old")) == (BLOCK, b"")
    assert host.sh("stat -c '%u:%g %a' /run/hosts") == "12:34 640"
    assert host.sh("""python3 -c "import os; print(os.getxattr('/run/hosts', 'security.selinux'))" """) == label


def test_a_bind_mounted_file_is_rewritten_in_place(host):
    host.write("/run/hosts", "127.0.1.1 cpu-0\n" * 50)
    host.sh("mount --bind /run/hosts /etc/hosts")
    assert host.module("etc_hosts", hosts=HOSTS)["changed"]
    assert host.read("/run/hosts") == BLOCK
    assert host.sh("find /etc -maxdepth 1 -name '.muster*'") == ""


def test_a_missing_file_is_made_readable_by_all(host):
    host.module("etc_hosts", hosts=HOSTS, path="/run/hosts")
    assert host.sh("stat -c %a /run/hosts") == "644"


def test_all_faults_are_reported_together_before_any_change(host):
    before = host.snapshot()
    result = host.module(
        "etc_hosts",
        hosts=[
            *HOSTS,
            {"address": "10.0.0.256", "names": ["a"]},
            {"address": "10.0.0.3", "names": ["CPU-0"]},
            {"address": "10.0.0.4", "names": ["b\n10.6.6.6 c"]},
            {"address": "10.0.0.5", "names": []},
        ],
        extra="# fine\nfd00::2 cpu-0\nlicences 192.0.2.7",
    )
    assert result["failed"]
    for expected in [
        'hosts[2]: "10.0.0.256" is not an IPv4 or IPv6 address',
        "hosts[3]: CPU-0 has two addresses, 10.0.0.1 and 10.0.0.3",
        r'hosts[4]: "b\n10.6.6.6 c" is not a host name',
        "hosts[5]: the address has no name",
        "extra, line 2: cpu-0 has two addresses, fd00::1 and fd00::2",
        'extra, line 3: "licences" is not an IPv4',
    ]:
        assert expected in result["msg"]
    assert host.snapshot() == before


def test_the_largest_table_is_quick_and_a_larger_one_is_refused(host):
    lines = [f"10.{n >> 16}.{n >> 8 & 255}.{n & 255} cpu-{n}\n" for n in range(100_001)]
    assert "100000 lines" in host.module("etc_hosts", hosts=[], extra="".join(lines))["msg"]
    host.write("/etc/hosts", "".join(f"127.0.1.1 cpu-{n}\n" for n in range(100_000)))
    start = time.monotonic()
    assert host.module("etc_hosts", hosts=[], extra="".join(lines[:-1]))["changed"]
    # Comparing each line with each name would take minutes.
    assert time.monotonic() - start < 15
    assert host.sh("wc -l </etc/hosts") == "100002"


@pytest.mark.parametrize(("options", "written"), [([], True), (["--check"], False)])
def test_through_ansible(host, options, written):
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"muster.hpc.etc_hosts": {"hosts": HOSTS}}]}
    inventory = {"all": {"hosts": {"node": {"ansible_connection": "local"}}}}
    status, output = host.playbook([play], inventory, "--diff", *options)
    assert status == 0 and "changed=1" in output and "+fd00::1 cpu-0" in output, output
    assert (BLOCK in host.read("/etc/hosts")) == written
