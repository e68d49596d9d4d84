"""A host to test on that is not this machine: private mounts, processes and network.

It has this machine's programs, but its own /etc, /var, /home and /run, and only the system's accounts.
"""

import json
import os
import platform
import shlex
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NODE = ROOT / "bin" / platform.machine() / "muster-node"
TOOLS = ROOT / ".cache"
# MUSTER_ANSIBLE names one of `make other-ansibles`, to test with it.
ANSIBLE = TOOLS / name / "bin" if (name := os.environ.get("MUSTER_ANSIBLE")) else Path(sys.executable).parent
SUDO = [] if os.geteuid() == 0 else ["sudo", "-n"]
WORK = "/run/work"
SSH_PORT = 2222
ENVIRONMENT = {
    "PATH": f"{WORK}/bin:{ANSIBLE}:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": WORK,
    "LANG": "C.UTF-8",
    "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"),
}

# $1 is a folder on disk for the changes, or empty for memory. The other arguments must stay visible.
SET_UP = r"""
set -eu
cd /
# Until /proc is replaced, it tells this process's id as the outside knows it.
read -r pid _ </proc/self/stat
mount -t proc proc /proc
mount -t tmpfs -o mode=755 sandbox /run
mkdir -p /run/changes /run/work/bin /run/sshd
[ -z "$1" ] || mount --bind "$1" /run/changes
shift
for path; do mkdir -p "/run/kept$path"; mount --rbind "$path" "/run/kept$path"; done
# A whiteout hides the local provider's images at once, where deleting them would take seconds.
mkdir -m 755 /run/changes/{etc,etc.work,var,var.work,var/lib}
mknod /run/changes/var/lib/muster c 0 0
for folder in etc var; do
  upper=/run/changes/$folder
  mount -t overlay -o "lowerdir=/$folder,upperdir=$upper,workdir=$upper.work" sandbox "/$folder"
done
mkdir -m 755 /run/changes/home
mount --bind /run/changes/home /home
for path; do mkdir -p "$path"; mount --rbind "/run/kept$path" "$path"; done
ip link set lo up

cd /etc
rm -rf muster sudoers.d hosts nsswitch.conf skel /var/cache/muster
mkdir -p sudoers.d skel/.config pam.d
echo 'export EDITOR=vi' >skel/.profile
echo 'colour' >skel/.config/tool
printf '127.0.0.1 localhost %s\n' "$(hostname)" >hosts
printf '%s: files\n' passwd group shadow gshadow hosts >nsswitch.conf
printf 'root ALL=(ALL:ALL) ALL\nmuster ALL=(ALL:ALL) NOPASSWD:ALL\n@includedir /etc/sudoers.d\n' >sudoers
printf '%s required pam_unix.so\n' auth account session >pam.d/sshd
system='$3 < 1000 || $3 == 65534'
accounts=$(awk -F: -v OFS=: "$system"' { $2 = "x"; $6 = "/"; $7 = $3 ? "/bin/false" : "/bin/sh"; print }' passwd)
groups=$(awk -F: -v OFS=: "$system"' { $2 = "x"; $4 = ""; print }' group)
printf '%s\nmuster:x:59000:59000::/var/lib/muster:/bin/sh\n' "$accounts" >passwd
printf '%s\nmuster:x:59000:\n' "$groups" >group
grep -q ^sshd: passwd || echo 'sshd:x:499:65534::/run/sshd:/bin/false' >>passwd
sed 's/:.*/:*:20000::::::/' passwd >shadow
sed 's/:.*/:*::/' group >gshadow
install -d -m 700 -o muster -g muster /var/lib/muster

echo "$pid"
# As process 1, this shell reaps orphans while it waits; when it ends, so does every process inside.
cat >/dev/null
"""


class Sandbox:
    def __init__(self, disk=""):
        needed = {ROOT, Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()}
        hidden = sorted(str(path) for path in needed if path.parts[1:2] in [("home",), ("run",), ("var",)])
        unshare = ["unshare", "--mount", "--pid", "--net", "--fork", "--kill-child"]
        self._holder = subprocess.Popen(
            [*SUDO, *unshare, *_clean_environment(), "bash", "-c", SET_UP, "sandbox", str(disk), *hidden],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        pid = self._holder.stdout.readline().strip()
        if not pid:
            raise RuntimeError("The sandbox did not start. It needs root or passwordless sudo, and overlayfs.")
        self._enter = [*SUDO, "nsenter", "--target", pid, "--mount", "--pid", "--net", *_clean_environment()]
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._holder.stdin.close()
        for process in [*self._started, self._holder]:
            process.wait(timeout=30)

    def run(self, *command, stdin=b"", check=True):
        done = subprocess.run([*self._enter, *map(str, command)], input=stdin, capture_output=True, check=False)
        assert not check or done.returncode == 0, f"{command}: {done.stdout.decode()}{done.stderr.decode()}"
        return done

    def sh(self, script):
        return self.run("bash", "-ec", script).stdout.decode().strip()

    def succeeds(self, script):
        return self.run("bash", "-ec", script, check=False).returncode == 0

    def start(self, *command, **options):
        """Starts a process that ends with the sandbox at the latest."""
        process = subprocess.Popen([*self._enter, *map(str, command)], **options)
        self._started.append(process)
        return process

    def wait_until(self, script):
        deadline = time.monotonic() + 20
        while not self.succeeds(script):
            assert time.monotonic() < deadline, f"never true: {script}"
            time.sleep(0.02)

    def read(self, path):
        return self.run("cat", path).stdout

    def write(self, path, contents):
        data = contents.encode() if isinstance(contents, str) else contents
        self.run("sh", "-c", 'mkdir -p "$(dirname "$1")" && cat >"$1"', "sh", path, stdin=data)

    def add_program(self, name, script):
        """Puts a shell script on the PATH, behind the system's own folders."""
        self.write(f"{WORK}/bin/{name}", f"#!/bin/sh\n{script}\n")
        self.run("chmod", "755", f"{WORK}/bin/{name}")

    def snapshot(self):
        """Differs when any file that was made or changed in /etc, /var or /home is touched."""
        listing = r"find etc var home ! -type d -printf '%p %i %U:%G %m %s %C@\n' -o -printf '%p %U:%G %m\n'"
        return self.sh(f"cd /run/changes; {listing} | grep -v '^etc/.pwd.lock ' | sort").splitlines()

    def module(self, name, /, check=False, **args):
        """The result of the real binary, with the diff."""
        return json.loads(self.run(NODE, "-", stdin=request(name, check, **args), check=False).stdout)

    def start_sshd(self, *options):
        """An sshd on loopback, which admits the admin as OVER_SSH describes."""
        self.sh(f"""
            cd {WORK}
            for key in host admin; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            install -d -m 700 -o muster /var/lib/muster/.ssh
            install -m 600 -o muster admin.pub /var/lib/muster/.ssh/authorized_keys
            echo "[127.0.0.1]:{SSH_PORT} $(cat host.pub)" >known_hosts
        """)
        settings = [f"ListenAddress 127.0.0.1:{SSH_PORT}", f"HostKey {WORK}/host", "KbdInteractiveAuthentication no"]
        self.write(f"{WORK}/sshd_config", "\n".join([*options, *settings, "UsePAM yes", ""]))
        self.run("/usr/sbin/sshd", "-f", f"{WORK}/sshd_config", "-E", f"{WORK}/sshd.log")
        self.wait_until(f"grep -q listening {WORK}/sshd.log")

    def playbook(self, plays, inventory, *options, environment=()):
        self.write(f"{WORK}/play.yml", json.dumps(plays))
        self.write(f"{WORK}/inventory.yml", json.dumps(inventory))
        command = ["ansible-playbook", "-i", f"{WORK}/inventory.yml", f"{WORK}/play.yml", *options]
        done = self.run("env", *environment, *command, check=False)
        return done.returncode, (done.stdout + done.stderr).decode()


SSH_OPTIONS = ["-F", "/dev/null", "-o", f"UserKnownHostsFile={WORK}/known_hosts", "-o", "BatchMode=yes"]

# The variables of a host that is the sandbox itself, reached through its sshd.
OVER_SSH = {
    "ansible_host": "127.0.0.1",
    "ansible_port": SSH_PORT,
    "ansible_user": "muster",
    "ansible_ssh_private_key_file": f"{WORK}/admin",
    "ansible_ssh_common_args": shlex.join(SSH_OPTIONS),
    "ansible_pipelining": True,
    "ansible_python_interpreter": "/usr/bin/python3",
}


def request(name, /, check=False, **args):
    internal = {"_ansible_module_name": name, "_ansible_check_mode": check, "_ansible_diff": True}
    return json.dumps({**args, **internal}).encode()


def _clean_environment():
    return ["env", "-i", *(f"{name}={value}" for name, value in ENVIRONMENT.items())]
