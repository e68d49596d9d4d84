"""Accounts, QoS, budgets and reservations, with real jobs. The tests go in order."""

import csv
import json
import re

import pytest
import yaml

from harness.browser import Visitor, chromium
from harness.cluster import ROOT, Cluster, wait_for
from harness.sinks import MAIL, received, start_sinks
from harness.site_runs import changing_nothing

HOST = "control-0"
# So that a minute of one CPU uses up most of an hour.
HASTY = {"name": "hasty", "params": {"UsageFactor": 500}}
STATE = "/var/lib/state/muster"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("environments"), compute=(), mail_sender="slurm@example.test", **MAIL) as it:
        (alice,) = users = it.vars["basic_users_users"]
        users += [alice | {"name": name, "uid": uid} for uid, name in enumerate(["bob", "Carl", "eve"], 2002)]
        users[2]["groups"] = ["students"]
        it.vars |= {
            "basic_users_groups": [{"name": "students"}],
            "cluster_partitions": [{"name": "cpu", "default_time": "10"}],
            "slurm_config": {"PriorityCalcPeriod": "0:0:2", "SchedulerParameters": "sched_interval=1"},
            "slurm_qos": [{"name": "short", "params": {"MaxWall": "30", "Flags": ["DenyOnLimit"]}}],
            "slurm_accounts": [
                {"name": "optics", "parent": "physics", "users": ["alice"], "coordinators": ["alice"]},
                {"name": "physics", "qos": ["normal", "short"], "params": {"GrpTRES": {"mem": "64G"}}},
                {"name": "course", "groups": ["students"], "users": ["bob"], "params": {"MaxJobs": 1}},
            ],
        }
        it.join("mail", "control")
        it.provision()
        start_sinks(it)
        it.site()
        yield it


def account(cluster, name):
    (found,) = (it for it in cluster.vars["slurm_accounts"] if it["name"] == name)
    return found


def shown(cluster, what):
    return cluster.on(HOST, f"sacctmgr --noheader --parsable2 show {what}").splitlines()


def run_as(cluster, name, script):
    return cluster.ssh(f"{name}@{HOST}", script)


def submit(cluster, name, options, command="sleep 3000"):
    done = run_as(cluster, name, f"sbatch --parsable --output=/dev/null {options} --wrap '{command}'")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def queued(cluster, job, field):
    return cluster.on(HOST, f"squeue --noheader --jobs={job} --format={field}")


def cancel_all(cluster):
    cluster.on(HOST, "scancel --partition=cpu")
    wait_for(lambda: not cluster.on(HOST, "squeue --noheader"))


def usage_of(cluster, name):
    return int(cluster.on(HOST, f"sshare --noheader --parsable2 --accounts={name} --format=RawUsage").split()[0])


@pytest.mark.slow
def test_the_account_that_has_used_less_goes_first(cluster):
    assert sorted(shown(cluster, "user format=User,DefaultAccount"))[:4] == [
        *("Carl|course", "alice|optics", "bob|course", "eve|users")
    ]
    first = submit(cluster, "alice", "--exclusive")
    earlier, later = submit(cluster, "alice", "--exclusive"), submit(cluster, "bob", "--exclusive")
    wait_for(lambda: int(queued(cluster, later, "%Q")) > int(queued(cluster, earlier, "%Q")) + 1000)
    cluster.on(HOST, f"scancel {first}")
    wait_for(lambda: queued(cluster, later, "%T") == "RUNNING")
    assert queued(cluster, earlier, "%T,%l") == "PENDING,10:00"
    cancel_all(cluster)


def test_a_qos_and_a_limit_stop_a_job_and_users_is_no_way_round(cluster):
    assert "QOSMaxWallDurationPerJobLimit" in run_as(cluster, "alice", "sbatch -q short -t 31 --wrap true").stderr
    assert "Invalid qos" in run_as(cluster, "bob", "sbatch -q short --wrap true").stderr
    assert "Invalid account" in run_as(cluster, "bob", "sbatch --account=users --wrap true").stderr
    submit(cluster, "bob", "")
    second = submit(cluster, "bob", "")
    wait_for(lambda: queued(cluster, second, "%r") == "AssocMaxJobsLimit")
    cancel_all(cluster)
    said = cluster.as_alice("muster limits")
    assert "Account optics (your default)\n  All of physics together: GrpTRES mem=64G\n" in said
    assert "QoS short: MaxWall 00:30:00" in said
    assert not cluster.site().changed


def test_bad_input_is_refused_with_the_other_faults(cluster):
    accounts = [
        {"name": "a", "parent": "b", "users": ["mallory"], "qos": ["fast"], "params": {"MaxJob": 1}},
        {"name": "b", "parent": "a"},
    ]
    more = {"slurm_scripts": {"prolog": ["missing.sh"]}, "slurmdbd_config": {"PurgeJobsAfter": "1month"}}
    with changing_nothing(cluster):
        words = cluster.site(ok=False, slurm_accounts=accounts, node_slurm_params={"Wieght": 1}, **more).words
    expected = [
        "has no mallory",
        "circle (a > b > a)",
        "no QoS fast",
        "mean MaxJobs?",
        "no file",
        "mean PurgeJobAfter?",
    ]
    assert [it for it in [*expected, "mean Weight?"] if it not in words] == []


@pytest.mark.slow
def test_a_budget_refuses_a_job_in_plain_words_ends_none_and_is_renewed(cluster):
    held = submit(cluster, "bob", "--hold --time=1")
    cluster.vars["slurm_qos"].append(HASTY)
    account(cluster, "course").update(qos=["hasty"], budget={"cpu_hours": 2, "period": "month"}, coordinators=["eve"])
    assert "QOS=budget-course" in cluster.site("--tags=slurm").plan
    assert queued(cluster, held, "%q") == "budget-course"
    said = run_as(cluster, "Carl", "sbatch --cpus-per-task=2 --time=61 --wrap true").stderr
    assert "The account course has 2.0 CPU hours left" in said and "--time=60 or less fits" in said

    running = submit(cluster, "Carl", "--time=2")
    wait_for(lambda: cluster.on(HOST, "muster budgets; cut -d' ' -f3 /run/muster-budgets") == "0")
    assert "has 0.0 CPU hours left" in run_as(cluster, "bob", "sbatch --time=1 --wrap true").stderr
    cluster.on(HOST, f"scontrol release {held}")
    wait_for(lambda: queued(cluster, held, "%r") == "QOSGrpCPUMinutesLimit")
    assert queued(cluster, running, "%T") == "RUNNING"
    mail = received(cluster, "mail")
    assert "To: eve@example.test" in mail and "of 2 CPU hours used this month" in mail
    assert re.search(r"Budget of course: \d\.\d of 2 CPU hours", run_as(cluster, "bob", "muster").stdout)
    cancel_all(cluster)

    cluster.on(HOST, f"""sed -i 's/"since": "[0-9]*/"since": "2000/' {STATE}/budgets.json""")
    cluster.on(HOST, "systemctl is-active muster-budgets.timer; systemctl start muster-budgets")
    assert "Budget of course: 0.0 of 2" in run_as(cluster, "bob", "muster").stdout
    assert run_as(cluster, "bob", "srun --time=1 true").returncode == 0


@pytest.mark.slow
def test_the_report_shows_the_jobs(cluster):
    cluster.as_alice("srun sh -c 'timeout 3 yes >/dev/null' || true")
    wait_for(lambda: "FAILED" in cluster.on(HOST, "sacct --allusers --format=State"))
    cluster.adhoc("usage")
    (page,), (table,) = ((cluster.folder / "usage").glob(it) for it in ("*.html", "*.csv"))
    rows = {(it["by"], it["name"]): it for it in csv.DictReader(table.read_text().splitlines())}
    assert rows["account", "optics"]["parent"] == "physics" and float(rows["user", "alice"]["cpu_efficiency"]) > 0
    started = cluster.on(HOST, "sacct --allusers --allocations --noheader --format=Start | grep -c :")
    assert rows["partition", "cpu"]["jobs"] == started
    with chromium() as browser:
        visitor, requests = Visitor(browser, page.as_uri()), []
        visitor.page.on("request", requests.append)
        visitor.page.goto(visitor.url)
        assert "optics" in visitor.page.inner_text("table") and visitor.page.locator("svg").count() == 2
        assert len(requests) == 1
    assert "2027-Q1" in cluster.adhoc("usage", ok=False, usage_start="May").words


@pytest.mark.slow
def test_usage_outlasts_a_move_a_new_name_and_a_restart(cluster):
    used = usage_of(cluster, "optics")
    account(cluster, "optics").update(name="lasers", formerly=["optics"], parent="users")
    plan = cluster.site("--tags=slurm", "--diff").plan
    assert "the Slurm account optics: Parent=lasers (was physics)" in plan and "harmful change" not in plan
    cluster.restart(HOST)
    wait_for(lambda: cluster.ssh(HOST, "sshare").returncode == 0)
    wait_for(lambda: usage_of(cluster, "lasers") >= used - 1 > usage_of(cluster, "physics"))
    assert cluster.as_alice("srun printenv SLURM_JOB_ACCOUNT") == "lasers"
    assert "optics" in cluster.as_alice("sacct --format=Account")
    assert not cluster.site().changed


@pytest.mark.slow
def test_what_was_made_by_hand_stays_is_listed_once_and_can_be_taken_over(cluster):
    by_hand = """
        sacctmgr -i add qos night MaxWall=8:00:00 GraceTime=90 MaxTRESPerUser=cpu=2,mem=2G Flags=DenyOnLimit
        sacctmgr -i add account visitors Fairshare=7 QOS=night,normal DefaultQOS=night MaxJobs=4
        sacctmgr -i add user eve Account=visitors
        sacctmgr -i modify account course set Priority=3 MaxJobs=9
        scontrol create ReservationName=talk Users=eve StartTime=now+1day Duration=30 Nodes=ALL Flags=Daily
    """
    cluster.on(HOST, by_hand)
    cluster.as_alice("sacctmgr -i add user bob Account=lasers")
    words = cluster.site().words
    assert "not managed: bob in lasers, the QoS night, the account visitors" in words and "not managed: talk" in words
    assert shown(cluster, "assoc account=course user= format=Priority,MaxJobs") == ["3|1"]
    again = cluster.site()
    assert not again.changed and "not managed" not in again.words

    before = shown(cluster, "assoc account=visitors"), shown(cluster, "qos night")
    printed = cluster.on(HOST, "muster accounts")
    assert "# Add bob to the users of lasers." in printed
    for variable, entries in yaml.safe_load(printed).items():
        cluster.vars[variable] = cluster.vars.get(variable, []) + entries
    cluster.site()
    assert (shown(cluster, "assoc account=visitors"), shown(cluster, "qos night")) == before
    assert cluster.on(HOST, "muster accounts") == "# Add bob to the users of lasers."


@pytest.mark.slow
def test_a_reservation_keeps_others_out_and_is_not_made_again_when_it_has_ended(cluster):
    now = {"name": "now", "params": {"StartTime": "now", "Duration": "60", "Accounts": ["course"], "Nodes": "ALL"}}
    cluster.vars["slurm_reservations"] = [now]
    assert "delete the reservation talk" in cluster.site("--tags=slurm").plan
    outside, inside = submit(cluster, "alice", ""), submit(cluster, "bob", "--reservation=now --time=1")
    wait_for(lambda: queued(cluster, inside, "%T") == "RUNNING")
    assert queued(cluster, outside, "%T") == "PENDING"
    assert f"job {inside} of bob" in cluster.site("--tags=slurm", ok=False, slurm_reservations=[]).words
    cancel_all(cluster)

    def edited(**params):
        return {"slurm_reservations": [now | {"params": now["params"] | {"Flags": ["Maint"], **params}}]}

    with changing_nothing(cluster):
        words = cluster.site(ok=False, **edited(Accounts="corse", StartTime="2020-01-01T09:00")).words
        assert "no account corse" in words and "StartTime of now: it has passed" in words
        assert "in quotes" in cluster.site(ok=False, **edited(StartTime=840)).words
    assert "Slurm refuses" in cluster.site("--tags=slurm", ok=False, **edited(Nodes="nowhere")).words
    assert "State=ACTIVE" in cluster.on(HOST, "scontrol show reservation now")
    cluster.site("--tags=slurm")

    now["params"]["Accounts"].append("physics")
    assert "update the reservation now: Accounts=course,physics" in cluster.site("--tags=slurm").plan
    cluster.on(HOST, "scontrol delete ReservationName=now")
    assert "create the reservation now" in cluster.site("--tags=slurm").plan
    ended = f"""sed -i -E 's/"end": [0-9]+/"end": 1/' {STATE}/reservations.json"""
    cluster.on(HOST, f"scontrol delete ReservationName=now; {ended}")
    assert not cluster.site("--tags=slurm").changed


@pytest.mark.slow
def test_the_controller_outlives_a_new_licence_with_a_sound_heap(cluster):
    checking = "LD_PRELOAD=libc_malloc_debug.so.0\nMALLOC_CHECK_=3\n"
    cluster.on(HOST, "cat >>/etc/default/slurmctld; systemctl restart slurmctld", checking)
    job, config = submit(cluster, "bob", "--time=1"), cluster.vars["slurm_config"]
    for count in (3, 9, 27):
        cluster.site("--tags=slurm", slurm_config=config | {"Licenses": [f"tool{it}:1" for it in range(count)]})
        cluster.on(HOST, "sleep 3; systemctl reload slurmctld")
    assert "code=dumped" not in cluster.on(HOST, "journalctl --unit=slurmctld") and queued(cluster, job, "%u") == "bob"
    cancel_all(cluster)
    cluster.site("--tags=slurm")


@pytest.mark.slow
def test_slurm_takes_every_key_and_gives_it_back(cluster):
    source = (ROOT / "modules/requests/src/slurm/keys.rs").read_text()
    values = {"Count": 3, "Factor": 0.5, "Time": "2:00:00", "Resources": "cpu=2,mem=2048", "Text": "A text"}
    values |= {"Names": "normal", "Among(&QOS_FLAGS)": "NoReserve", "Among(&PREEMPT_MODES)": "cancel"}

    def params(*tables):
        text = "".join(re.search(rf"const {table}: .*?\n];", source, re.S)[0] for table in tables)
        return {
            key: values[kind] for key, kind in re.findall(r'key\(\s*&\["(\w+)".*?\],\s+(\w+(?:\(&\w+\))?)', text, re.S)
        }

    def listing():
        return [
            shown(cluster, f"{what} format={','.join(it['params'] or names)}")[0].split("|")
            for what, it, names in [("qos full", qos, of_qos), ("assoc account=full woplimits", full, of_account)]
        ]

    of_qos, of_account = params("LIMITS", "OF_QOS"), params("LIMITS", "OF_ACCOUNT")
    qos, full = {"name": "full", "params": {}}, {"name": "full", "params": {}}
    cluster.vars["slurm_qos"].append(qos)
    cluster.vars["slurm_accounts"].append(full)
    cluster.site("--tags=basic_users")
    unset = listing()
    qos["params"], full["params"] = of_qos, of_account
    cluster.site("--tags=basic_users")
    assert len(of_qos) > 30 and all(old != new for pair in zip(unset, listing()) for old, new in zip(*pair))
    assert not cluster.site("--tags=basic_users").changed
    qos["params"], full["params"] = {"Description": "full"}, {}
    cluster.site("--tags=basic_users")
    qos["params"] = {}
    assert listing() == unset


@pytest.mark.slow
def test_history_is_archived_off_the_state_volume_and_others_jobs_can_be_private(cluster):
    def jobs_seen_by(name):
        return run_as(cluster, name, "sacct --allusers --allocations --noheader --starttime=2020-01-01 -o User").stdout

    assert "alice" in jobs_seen_by("eve")
    cluster.vars["slurmdbd_config"] = {"PrivateData": ["jobs"], "PurgeJobAfter": "1hours"}
    cluster.site("--tags=slurmdbd")
    assert "alice" not in jobs_seen_by("eve") and "alice" in jobs_seen_by("alice")
    table, times = f"`{cluster.name}_job_table`", ("time_submit", "time_eligible", "time_start", "time_end")
    cluster.on(
        HOST,
        "mariadb slurm_acct_db",
        f"UPDATE {table} SET {', '.join(f'{it} = GREATEST({it}, 10800) - 10800' for it in times)}",
    )
    cluster.on(HOST, "sacctmgr -i rollup now-4hours now 1")
    wait_for(lambda: not jobs_seen_by("alice"))
    cluster.on(HOST, "sacctmgr -i archive load File=$(ls /home/.slurm-archive/*job_table* | head -n 1)")
    assert "alice" in jobs_seen_by("alice")


@pytest.mark.slow
def test_without_the_policy_it_asks_and_everybody_is_in_users_again(cluster):
    for variable in ("slurm_accounts", "slurm_qos", "slurm_reservations"):
        cluster.vars.pop(variable, None)
    unasked = cluster.site(ok=False, cluster_auto_approve=False)
    assert "delete the Slurm account" in unasked.plan
    cluster.site()
    # An account stays for the member whom its coordinator added.
    assert sorted(shown(cluster, "assoc user=alice,bob,Carl format=User,Account")) == [
        *("Carl|users", "alice|users", "bob|lasers", "bob|users")
    ]
    assert shown(cluster, "qos format=Name") == ["normal"]
    assert (
        cluster.on(HOST, "find /etc/slurm -name \\*.lua; systemctl is-active muster-budgets.timer || true")
        == "inactive"
    )
    assert json.loads(cluster.on(HOST, f"cat {STATE}/policy.json"))["accounts"].keys() == {"users"}
    assert cluster.as_alice("srun echo ran") == "ran" and not cluster.site().changed


def test_the_manuals_policy_is_valid(new_cluster):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)[1]
    assert "will be created" in new_cluster(**yaml.safe_load(example)).provision("--check").words
