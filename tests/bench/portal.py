"""Each page of the portal on a small and a large cluster, beside the hub's shortest answer on the same way."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness import packages
from harness.cluster import Cluster
from harness.portal_client import Guest
from harness.targets import Targets, seconds

REPEATS = 9
USER, POOL_NODES, USERS, JOBS = "guest001", 2000, 2000, 3000
SETTINGS = {
    "basic_users_guest_count": 1,
    "monitoring_admins": [USER],
    "directory_admins": [USER],
    "directory_signup": "approve",
    "cluster_cidr": "10.235.0.0/16",
}
# Each with words that show that all of it was made.
PAGES = {"home": "My limits", "spawn": "partition", "account": "password", "people": "Invite", "cluster": "<svg"}


def measure(cluster, targets, title):
    url = f"https://{cluster.server('login-0')['address']}/"
    stranger, guest = Guest(url), Guest(url)
    passphrase = cluster.guests()[USER]

    def median(visitor, page, words=""):
        taken = statistics.median(seconds(lambda: visitor.open(f"hub/{page}")) for _ in range(REPEATS))
        assert words in visitor.page and "not answer" not in visitor.page, (page, visitor.page)
        return 1000 * taken

    def show(what, milliseconds):
        targets.ratio(f"{title}: ms for {what} / the floor", milliseconds, floor)

    floor = median(stranger, "api/")
    for page in ("login", "join"):
        show(f"/hub/{page}", median(stranger, page, "password"))
    show("signing in", 1000 * seconds(lambda: guest.sign_in(USER, passphrase)))
    for page, words in PAGES.items():
        show(f"/hub/{page}", median(guest, page, words))
    show("a terminal's start", 1000 * seconds(lambda: (guest.submit_form(), guest.await_terminal(pause=0.2))))
    show("/hub/session", median(guest, "session", "running"))
    show("/hub/home with a session", median(guest, "home", "running"))
    guest.open("hub/session", end="yes")


def grow(cluster):
    cluster.add_pool([f"gpu-{n}" for n in range(POOL_NODES)])
    users = cluster.vars["basic_users_users"]
    users += [users[0] | {"name": f"user{n}", "uid": 10_000 + n} for n in range(USERS)]
    cluster.up()
    submit = "sbatch --quiet --hold --output=/dev/null --wrap=true"
    cluster.as_alice(f"seq {JOBS} | xargs --max-procs=2 -I. {submit}")


def set_up(cluster):
    cluster.join("portal", "login")
    cluster.join("directory", "control")
    cluster.join("monitoring", "control")
    cluster.provision()
    packages.offer_alone(cluster, "control-0", ["slapd", "ldap-utils", "sssd-tools"])
    cluster.site()


def main():
    with Targets() as targets, tempfile.TemporaryDirectory() as folder, Cluster(folder, **SETTINGS) as cluster:
        set_up(cluster)
        measure(cluster, targets, "small")
        grow(cluster)
        measure(cluster, targets, "large")


if __name__ == "__main__":
    main()
