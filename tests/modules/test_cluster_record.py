"""Control's record of who applied what, and its lease."""

import json

STATE = "/var/state"
RECORD = f"{STATE}/muster/applied.json"
LEASE = "/run/muster-lease"


def run_of(generation):
    return {
        "generation": generation,
        "at": 1_700_000_000,
        "by": "alice@laptop",
        "commit": None,
        "has_edits": False,
        "hooks": [],
        "succeeded": True,
        "summary": "",
    }


def record(host, **args):
    return host.module("cluster_record", state_dir=STATE, **args)


def mount(host):
    host.sh(f"mkdir {STATE}; mount -t tmpfs tmpfs {STATE}")


def test_the_newest_runs_are_kept(host):
    mount(host)
    assert record(host)["last"] is None and record(host, add=run_of(1), check=True)["last"] is None
    added = record(host, add=run_of(1))
    assert added["last"] == run_of(1) and not added["changed"]
    assert abs(added["now"] - int(host.sh("date +%s"))) < 60

    host.write(RECORD, json.dumps({"format": 1, "runs": [run_of(number) for number in range(200, 0, -1)]}))
    record(host, add=run_of(201))
    assert json.loads(host.read(RECORD)) == {"format": 1, "runs": [run_of(number) for number in range(201, 1, -1)]}


def test_nothing_is_read_or_written_without_the_volume(host):
    host.write(RECORD, json.dumps({"format": 1, "runs": [run_of(1)]}))
    before = host.snapshot()
    assert record(host, add=run_of(2))["last"] is None
    assert host.snapshot() == before


def test_a_newer_format_is_left_alone(host):
    mount(host)
    host.write(RECORD, '{"format": 2}')
    assert "use a newer Muster" in record(host, add=run_of(1))["msg"]
    assert host.read(RECORD) == b'{"format": 2}'


def test_the_lease_counts_only_while_it_is_held(host):
    assert record(host)["lease"] is None and not host.succeeds(f"test -e {LEASE}")
    host.write(LEASE, "alice@laptop")
    assert record(host)["lease"] is None
    host.start("flock", LEASE, "sh", "-c", "touch /run/held; sleep 600")
    host.wait_until("test -e /run/held")
    assert record(host)["lease"] == "alice@laptop"
