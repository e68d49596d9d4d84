#!/opt/muster/jupyter/bin/python -I
"""Written by Muster. All that the hub may do as root, and only for people: one request as JSON on standard input."""

from __future__ import annotations

import hashlib
import json
import os
import pwd
import subprocess
import sys
import time
from pathlib import Path

import pamela

SETTINGS = json.loads(Path("/etc/jupyterhub/settings.json").read_text())
SERVICE = "muster-portal"
MAKE_HOME = "/usr/local/libexec/muster-make-home"
ANSWERED_BY_MUSTER = {"sign-in": ["sign-in"], "directory": ["directory", "answer"]}
PATH = "/usr/local/bin:/usr/bin:/bin"
FIRST_UID, NOBODY = 1000, 65534
SECONDS_PER_DAY = 86400
LONGEST_ANSWER = 8
# The fields of /etc/shadow.
PASSWORD, EXPIRY = 1, 7
# PAM_PERM_DENIED and PAM_ACCT_EXPIRED. Any other error may only mean that the directory is away.
REFUSALS = (6, 13)
# What sessions.py takes for the stamp of an account that is locked, or about which nothing can be learned.
LOCKED, UNKNOWN = "locked", "unknown"


def is_person(uid: int) -> bool:
    return uid >= FIRST_UID and uid not in (NOBODY, pwd.getpwnam(SETTINGS["admin_user"]).pw_uid)


def person(name: str) -> pwd.struct_passwd:
    user = pwd.getpwnam(name)
    if not is_person(user.pw_uid):
        sys.exit(f"{name} may not use the portal")
    return user


def read_shadow() -> dict[str, list[str]]:
    rows = (line.split(":") for line in Path("/etc/shadow").read_text(errors="replace").splitlines())
    return {row[0]: row for row in rows if len(row) > EXPIRY}


def stamp(name: str, shadow: dict[str, list[str]]) -> str:
    """It changes with the account's uid and its local password, and tells nothing about that password."""
    try:
        uid = pwd.getpwnam(name).pw_uid
        if name not in shadow:
            pamela.check_account(name, service=SERVICE)
            return f"directory:{uid}"
    except KeyError:
        return UNKNOWN
    except pamela.PAMError as error:
        return LOCKED if error.errno in REFUSALS else UNKNOWN
    expiry = shadow[name][EXPIRY]
    if expiry.isdecimal() and 0 < int(expiry) <= time.time() // SECONDS_PER_DAY:
        return LOCKED
    return f"local:{uid}:{hashlib.sha256(shadow[name][PASSWORD].encode()).hexdigest()}"


def admit(user: pwd.struct_passwd, password: str | None) -> None:
    """With no password, the hub vouches for the user."""
    # It is read first, so that an old password never gets the stamp of a new one.
    shadow = read_shadow()
    if password is not None:
        # PAM lets an account that has no password in with any.
        if not password or (user.pw_name in shadow and not shadow[user.pw_name][PASSWORD]):
            sys.exit("there is no password")
        pamela.authenticate(user.pw_name, password, service=SERVICE, resetcred=0, check=True)
    current = stamp(user.pw_name, shadow)
    if current in (LOCKED, UNKNOWN):
        sys.exit(f"the account is {current}")
    if user.pw_name not in shadow and not os.path.exists(user.pw_dir):
        prepare_directory_user(user)
    print(json.dumps([user.pw_name, current]))


def cancel(job: int, uid: int) -> None:
    """As root, since the owner's account or home may be gone."""
    owner = subprocess.run(["squeue", "--noheader", f"--jobs={job}", "--format=%U"], capture_output=True, check=False)
    if b"Invalid job id" not in owner.stderr:
        owner.check_returncode()
    if is_person(uid) and owner.stdout.split() == [str(uid).encode()]:
        subprocess.run(["scancel", "--quiet", str(job)], check=True)


def become(user: pwd.struct_passwd) -> None:
    os.environ.clear()
    os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name, PATH=PATH, LANG="C.UTF-8")
    os.umask(0o022)
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.chdir("/")


def show(parts: list[str]) -> None:
    """A part that fails or hangs is left empty, so that the page has the others."""
    commands = {part: ["timeout", str(LONGEST_ANSWER), "muster", "portal", part] for part in parts}
    running = {part: subprocess.Popen(command, stdout=subprocess.PIPE) for part, command in commands.items()}
    print(json.dumps({part: json.loads(process.communicate()[0] or "null") for part, process in running.items()}))


def prepare_directory_user(user: pwd.struct_passwd) -> None:
    if os.path.exists(MAKE_HOME):
        credential = subprocess.run(["munge"], input=user.pw_name.encode(), capture_output=True, check=True).stdout
        subprocess.run([MAKE_HOME, SETTINGS["state_dir"]], input=credential, capture_output=True, check=False)


def main() -> None:
    request = json.load(sys.stdin)
    action = request["action"]
    if action == "password":
        admit(person(request["user"]), request["password"] or "")
    elif action == "admit":
        admit(person(request["user"]), None)
    elif action in ANSWERED_BY_MUSTER:
        command = ["/usr/local/bin/muster", *ANSWERED_BY_MUSTER[action]]
        sys.exit(subprocess.run(command, input=json.dumps(request).encode(), check=False).returncode)
    elif action == "stamps":
        shadow = read_shadow()
        print(json.dumps({name: stamp(name, shadow) for name in request["users"]}))
    elif action == "submit":
        user = person(request["user"])
        pamela.check_account(user.pw_name, service=SERVICE)
        prepare_directory_user(user)
        become(user)
        os.chdir(user.pw_dir)
        submit = ["sbatch", "--parsable", *request["options"]]
        sys.exit(subprocess.run(submit, input=request["script"].encode(), check=False).returncode)
    elif action == "show":
        become(person(request["user"]))
        show(request["parts"])
    elif action == "log":
        become(person(request["user"]))
        os.execvp("timeout", ["timeout", str(LONGEST_ANSWER), "tail", "--bytes=3000", f"{Path.home()}/.portal.log"])
    elif action == "list" and request["program"] in ("squeue", "sinfo"):
        become(pwd.getpwnam("slurm"))
        os.execvpe(
            request["program"], [request["program"], *request["options"]], os.environ | {"SLURM_TIME_FORMAT": "%s"}
        )
    elif action == "cancel":
        cancel(int(request["job"]), int(request["uid"]))


if __name__ == "__main__":
    try:
        main()
    except (KeyError, OSError, subprocess.CalledProcessError, pamela.PAMError) as error:
        sys.exit(str(error))
