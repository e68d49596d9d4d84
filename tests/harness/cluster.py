"""A real cluster on the local provider, driven as its admin would: by editing an inventory and running playbooks."""

import contextlib
import csv
import hashlib
import json
import os
import re
import secrets
import shlex
import subprocess
from pathlib import Path

import yaml

from harness.sandbox import ANSIBLE, ROOT, SUDO
from harness.waiting import wait_until

STORE = Path("/var/lib/muster")
GATE = "/run/muster-catching-up"
PLAYBOOKS = ROOT / "ansible"
# Another of the local provider's images, such as rocky-9, for the tests that name none.
IMAGE = os.environ.get("MUSTER_IMAGE")
# The Slurm of Debian's testing has no plugin for it.
WITHOUT_PMIX = {"MpiDefault": "none"}
# For the tests' own logins, which are thousands: the default exchange of keys takes OpenSSH 9.2 six times the CPU.
QUICK_LOGIN = ["-oBatchMode=yes", "-oKexAlgorithms=curve25519-sha256"]
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "OS_"))},
    "PATH": f"{ANSIBLE}:{os.environ['PATH']}:/usr/sbin:/sbin",
    "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
    "LC_ALL": "C.UTF-8",
}


def wait_for(condition, seconds=90):
    return wait_until(condition, "it to come true", seconds)


def as_root(*command):
    return subprocess.run([*SUDO, *map(str, command)], check=True, capture_output=True, text=True).stdout


def kill_tree(pid):
    """Ends a run that the test started. Ansible's workers leave its process group, and sudo may be its top."""

    def send(signal, *pids):
        # One may have ended by itself.
        subprocess.run([*SUDO, "kill", "-s", signal, *map(str, pids)], capture_output=True, check=False)

    stopped, generation = [], [pid]
    while generation:
        send("STOP", *generation)
        stopped += generation
        lists = [path for parent in generation for path in Path(f"/proc/{parent}/task").glob("*/children")]
        generation = []
        for path in lists:
            with contextlib.suppress(OSError):
                generation += path.read_text().split()
    send("KILL", *stopped)


def new_name():
    """A name's hash picks its subnet, of 64. Each worker has eight of its own, so that no two plan for the same one."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    while True:
        name = f"test-{secrets.token_hex(3)}"
        if hashlib.sha256(name.encode()).digest()[0] % 64 == worker % 8 * 8:
            return name


class Run:
    """What a playbook printed."""

    def __init__(self, status, output):
        self.status = status
        self.output = output
        # Ansible wraps long messages.
        self.words = " ".join(output.split())

    def count(self, what):
        """The recap's column, by host."""
        return {host: int(count) for host, count in re.findall(rf"^(\S+) +: .*\b{what}=(\d+)", self.output, re.M)}

    @property
    def changed(self):
        return any(self.count("changed").values())

    @property
    def plan(self):
        return re.search(r"^Cluster .*?^(Plan|No changes): .*?$", self.output, re.M | re.S)[0]


class Cluster:
    """`inventory` is saved before every run. With no `compute`, control is also login and compute."""

    # How many times longer than usual its commands may take.
    slowness = 1

    def __init__(self, parent, compute=("cpu-0", "cpu-1"), **variables):
        self.name = new_name()
        self.folder = Path(parent) / self.name
        self.source = self.folder / "inventory"
        self.source.mkdir(parents=True)
        self.key = self.folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        public_key = self.key.with_suffix(".pub").read_text().strip()
        self.vars = {
            "cluster_provider": "local",
            "cluster_ssh_private_key_file": "key",
            "cluster_ssh_keys": [public_key],
            "state_volume_size": 1,
            "home_volume_size": 1,
            "cluster_drain_timeout": 90,
            **({"node_image_name": IMAGE} if IMAGE else {}),
            "basic_users_users": [{"name": "alice", "uid": 2001, "public_key": public_key}],
            **variables,
        }
        # What commands run under.
        self.prefix, self.environment = [], dict(ENVIRONMENT)
        self.playbooks = PLAYBOOKS
        self.login = "login-0" if compute else "control-0"
        self.compute = {host: {} for host in compute or ["control-0"]}
        self.inventory = {
            "all": {"vars": self.vars},
            "control": {"hosts": {"control-0": {}}},
            "login": {"hosts": {self.login: {}}},
            "compute": {"children": {"cpu": {"hosts": self.compute}}},
        }

    def __enter__(self):
        self._first_inventory = yaml.safe_dump(self.inventory)
        return self

    def __exit__(self, *_):
        for leftover in self.source.iterdir():
            if leftover.is_file():
                leftover.unlink()
        self.inventory = yaml.safe_load(self._first_inventory)
        self.remove()

    def save(self):
        if IMAGE == "debian-14":
            self.vars["slurm_config"] = WITHOUT_PMIX | self.vars.get("slurm_config", {})
        (self.source / "cluster.yml").write_text(yaml.safe_dump(self.inventory))

    def command(self, playbook, *options, **variables):
        self.save()
        extra = ["--extra-vars", json.dumps(variables)] if variables else []
        return ["ansible-playbook", "--inventory", str(self.source), str(self.playbooks / playbook), *options, *extra]

    def execute(self, command, ok=True, environment=None):
        done = subprocess.run(
            [*self.prefix, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**self.environment, **(environment or {})},
            timeout=1500 * self.slowness,
        )
        assert (done.returncode == 0) == ok, done.stdout
        return Run(done.returncode, done.stdout)

    def start(self, command):
        """A run that goes on while the test acts."""
        return subprocess.Popen(
            [*self.prefix, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=self.environment,
            start_new_session=True,
        )

    def provision(self, *options, ok=True, **variables):
        return self.execute(self.command("provision.yml", *options, **{"cluster_auto_approve": True, **variables}), ok)

    def site(self, *options, ok=True, **variables):
        if IMAGE == "debian-14" and isinstance(variables.get("slurm_config"), dict):
            variables["slurm_config"] = WITHOUT_PMIX | variables["slurm_config"]
        return self.execute(self.command("site.yml", *options, **{"cluster_auto_approve": True, **variables}), ok)

    def rebuild(self, *options, ok=True, **variables):
        return self.execute(self.command("adhoc/rebuild.yml", *options, cluster_auto_approve=True, **variables), ok)

    def adhoc(self, name, *options, ok=True, **variables):
        command = self.command(f"adhoc/{name}.yml", *options, **{"cluster_auto_approve": True, **variables})
        return self.execute(command, ok)

    def hook(self, name, content):
        (self.folder / "hooks").mkdir(exist_ok=True)
        (self.folder / f"hooks/{name}.yml").write_text(yaml.safe_dump(content))

    def join(self, service, *groups):
        self.inventory[service] = {"children": {group: {} for group in groups}}

    def guests(self):
        """Their passphrases, from the handout."""
        with (self.folder / ".muster/guests.csv").open() as handout:
            return {row["username"]: row["passphrase"] for row in csv.DictReader(handout)}

    def ssh_with_password(self, name, password, script, host=None, keys=False):
        asker = ROOT / "tests/harness/answer"
        answers = ["env", f"SSH_ASKPASS={asker}", "SSH_ASKPASS_REQUIRE=force", f"ANSWER={password}"]
        options = [f"-oPubkeyAuthentication={keys}", "-oNumberOfPasswordPrompts=1", "-oConnectTimeout=30"]
        ssh = ["ssh", "-F", self.folder / ".muster/ssh_config", *options, f"{name}@{host or self.login}", script]
        return subprocess.run([*answers, *ssh], capture_output=True, text=True, timeout=120)

    def add_pool(self, hosts):
        """The partition `gpu`, with waits as short as a test needs."""
        self.pool = {"hosts": {host: {} for host in hosts}, "vars": {"node_pool": True}}
        self.inventory["compute"]["children"]["gpu"] = self.pool
        self.vars |= {"cluster_pool_idle_time": 5, "cluster_pool_retry_time": 5}
        # A job that is requeued waits until its credential has expired.
        self.vars["slurm_config"] = {"AuthInfo": "cred_expire=8", "SchedulerParameters": "sched_interval=2"}

    def up(self):
        self.provision()
        self.site()
        return self

    def await_boot(self, *hosts):
        """provision.yml does not wait for it."""
        for host in hosts:
            wait_for(lambda host=host: self.ssh(host, "cloud-init status --wait").stdout)

    def remove(self):
        return self.provision(cluster_state="absent", cluster_delete_volumes="all")

    def tasks(self, hosts, *tasks, options=(), ok=True):
        """Runs tasks of the test's own, as root."""
        play = {"hosts": hosts, "gather_facts": False, "become": True, "tasks": list(tasks)}
        (self.folder / "tasks.yml").write_text(yaml.safe_dump([play]))
        return self.execute(self.command(self.folder / "tasks.yml", *options), ok)

    def run_mpi_job(self):
        for name in ("hello.c", "run.sh"):
            self.as_alice(f"cat >{name}", (ROOT / "environments/local/job" / name).read_text())
        by_mpirun = r"s/^srun \(.*\) .\/hello/salloc --quiet \1 mpirun --map-by ppr:1:node .\/hello/"
        self.as_alice(f"scontrol show config | grep -q 'MpiDefault.*pmix' || sed -i '{by_mpirun}' run.sh")
        return self.as_alice("sh run.sh").splitlines()

    def ssh(self, destination, script, stdin=""):
        options = [*QUICK_LOGIN, f"-oConnectTimeout={10 * self.slowness}"]
        command = [*self.prefix, "ssh", "-F", self.folder / ".muster/ssh_config", *options, destination, script]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300 * self.slowness)

    def on(self, host, script, stdin=""):
        """What a script prints as root."""
        return _printed(self.ssh(host, shlex.join(["sudo", "bash", "-ec", script]), stdin))

    def as_alice(self, script, stdin=""):
        return _printed(self.ssh(f"alice@{self.login}", f"set -e; {script}", stdin))

    def submit(self, options, command="sleep 3000"):
        return self.as_alice(f"sbatch --parsable --output=/dev/null {options} --wrap {shlex.quote(command)}")

    def job_state(self, job):
        return self.on("control-0", f"sacct --allocations --noheader --parsable2 --format=State --jobs={job}")

    def start_job(self, options):
        """A running job, which succeeds when `finish_job` is called."""
        job = self.submit(options, "until rm go.$SLURM_JOB_ID; do sleep 0.2; done")
        wait_for(lambda: self.on("control-0", f"squeue --noheader --format=%T --jobs={job}") == "RUNNING")
        return job

    def finish_job(self, job):
        self.as_alice(f"touch go.{job}")
        wait_for(lambda: self.job_state(job) not in ("", "PENDING", "RUNNING"))
        assert self.job_state(job) == "COMPLETED"

    def until(self, condition, seconds=90):
        """`wait_for`, which fails with what Slurm and the agent have to say."""
        try:
            return wait_for(condition, seconds)
        except AssertionError as error:
            state = self.on(
                "control-0", "sinfo --Node --format='%N %T %E'; squeue; tail -20 /var/log/slurm/slurmctld.log"
            )
            raise AssertionError(f"{error}\n{self.agent_log()[-3000:]}\n{state}") from None

    def output_of(self, job, seconds=150):
        """Waits for a job of `start_batch`, which must succeed."""
        self.until(lambda: not self.on("control-0", f"squeue --noheader --format=%i | grep -x {job} || true"), seconds)
        wait_for(lambda: self.job_state(job) not in ("", "PENDING", "RUNNING"))
        assert self.job_state(job) == "COMPLETED"
        return self.as_alice(f"cat slurm-{job}.out")

    def start_batch(self, options, command):
        return self.as_alice(f"sbatch --parsable {options} --wrap {shlex.quote(command)}")

    def run_job(self, options, command):
        return self.output_of(self.start_batch(options, command))

    def reasons(self):
        return self.as_alice("sinfo --list-reasons --noheader --format='%N %E'")

    def agent_log(self):
        return self.on("control-0", "journalctl --unit=muster-agent --output=cat")

    def running(self, hosts):
        return sorted(record["host"] for record in self.records("servers") if record["host"] in hosts)

    def await_off(self, hosts):
        self.until(lambda: not self.running(hosts) and {self.node_states()[host] for host in hosts} == {"idle~"})

    def resources(self):
        return {kind: len(self.records(kind)) for kind in ("servers", "volumes", "networks")}

    def node_states(self):
        lines = self.on("control-0", "sinfo --Node --noheader --format='%N %T'").splitlines()
        return dict(line.split() for line in lines)

    def records(self, kind, name=None):
        """What the provider has stored for this cluster."""
        found = []
        for path in STORE.glob(f"{kind}/*/record.json"):
            # It may be deleted meanwhile.
            with contextlib.suppress(FileNotFoundError):
                found.append(json.loads(path.read_text()))
        return [record for record in found if record["mark"]["cluster_name"] == (name or self.name)]

    def server(self, host):
        (server,) = (record for record in self.records("servers") if record["host"] == host)
        return server

    def volume(self, label):
        (volume,) = (record for record in self.records("volumes") if record["key"]["label"] == label)
        return volume

    def host_key(self, host):
        """The key that the node answers with."""
        scan = ["ssh-keyscan", "-q", "-t", "ed25519", self.server(host)["address"]]
        return self.on(host, shlex.join(scan)).split(" ", 1)[1]

    def restart(self, *hosts, crash=False):
        """Waits until they answer again. A crash gives their services no word."""
        for host in hosts:
            soon = "systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1ms"
            self.on(host, f"touch /run/old-boot; {soon} reboot {'--force --force' if crash else ''}")
        for host in hosts:
            wait_for(lambda host=host: self.ssh(host, "test ! -e /run/old-boot").returncode == 0, 90 * self.slowness)
        # Users are let in once a node has heard from control, which some tests keep away.
        for host in hosts:
            self.ssh(host, f"timeout {15 * self.slowness} sh -c 'while [ -e {GATE} ]; do sleep 0.2; done'")

    def init_of(self, host):
        """The id that the node's first process has on this machine."""
        supervisor = as_root("pgrep", "--full", f"[l]ocal supervise .* {self.server(host)['id']}$").split()[0]
        nspawn = as_root("pgrep", "--parent", supervisor, "systemd-nspawn").strip()
        return as_root("pgrep", "--parent", nspawn, "--exact", "systemd").strip()

    def kill(self, host):
        """As a power cut would."""
        as_root("kill", "-s", "KILL", self.init_of(host))

    def doctor(self, *options, ok=True, **variables):
        """What it lists as faults, and as notes. Each finding is one line, without its indent."""
        output = self.adhoc("doctor", *options, ok=ok, **variables).output
        sections = (re.search(rf"^{title}\n(.*?)\n\n", output, re.M | re.S) for title in ("Faults", "Notes"))
        return [[line.strip() for line in it[1].splitlines()] if it else [] for it in sections]

    def power_off(self, host):
        """From inside, as its admin would."""
        running = STORE / "servers" / self.server(host)["id"] / "running"
        self.ssh(host, "sudo systemctl poweroff")
        wait_for(lambda: subprocess.run(["flock", "--nonblock", "--shared", running, "true"]).returncode == 0)


def _printed(done):
    assert done.returncode == 0, f"{done.args[-1]}: {done.stdout}{done.stderr}"
    return done.stdout.strip()
