"""A sandbox with what the tests of `basic_users` ask of it."""

import base64
import hashlib

from harness.sandbox import SSH_OPTIONS, SSH_PORT, WORK, Sandbox

ALICE = {"name": "alice", "uid": 2001}
BOB = {"name": "bob", "uid": 2002}
HASH = "$6$salt$" + "h" * 86
OTHER_HASH = "$6$pepper$" + "o" * 86


def public_key(comment):
    """A well-formed key that is the same for the same comment. Nobody has its private half."""
    blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + hashlib.sha256(comment.encode()).digest()
    return f"ssh-ed25519 {base64.b64encode(blob).decode()} {comment}"


class Host(Sandbox):
    def converge(self, *users, **args):
        result = self.module("basic_users", users=users, **args)
        assert not result.get("failed"), result["msg"]
        return result

    def settle(self, *users, **args):
        """Converges, and shows that the files are sound and that a second run touches nothing."""
        result = self.converge(*users, **args)
        self.check_account_files()
        before = self.snapshot()
        assert not self.converge(*users, **args)["changed"]
        assert self.snapshot() == before
        return result

    def refusal(self, *users, **args):
        """The message of a run that fails and touches nothing."""
        before = self.snapshot()
        result = self.module("basic_users", users=users, **args)
        assert result.get("failed") and not result["changed"], result
        assert self.snapshot() == before
        return result["msg"]

    def check_account_files(self):
        self.sh("pwck -rq && grpck -r")

    def entry(self, database, name):
        """The fields of an entry, or None."""
        line = self.run("getent", database, name, check=False).stdout.decode().rstrip("\n")
        return line.split(":") if line else None

    def groups_of(self, name):
        return set(self.sh(f"id -Gn {name}").split())

    def authorized_keys(self, name):
        return self.read(f"/home/{name}/.ssh/authorized_keys").decode()

    def as_user(self, name, script):
        return self.run("setpriv", "--reuid", name, "--regid", name, "--init-groups", "sh", "-ec", script)

    def new_key(self, name):
        """The public half of a new key pair."""
        return self.sh(f"cd {WORK}; ssh-keygen -q -t ed25519 -N '' -f {name}; cat {name}.pub")

    def ssh(self, name, key):
        return ["ssh", *SSH_OPTIONS, "-p", SSH_PORT, "-i", key, f"{name}@127.0.0.1"]

    def admits(self, name, key):
        return self.run(*self.ssh(name, key), "echo inside", check=False).stdout == b"inside\n"
