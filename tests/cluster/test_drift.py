"""Everything that site.yml manages on a compute node is damaged, and the next run mends it."""

import itertools
import shlex

from harness.manifests import requests_to

BOB = {"name": "bob", "uid": 2002, "groups": ["chemistry"], "sudo": "bob ALL=(ALL) NOPASSWD:/bin/true"}
# Without these the node could not be reached.
LIFELINES = ("authorized_keys", "muster_host_key", "10-muster.conf", "sshd-jobs")
OTHERS = [
    ("getent hosts login-0", "sed s/login-0/other/g /etc/hosts >/run/hosts; cat /run/hosts >/etc/hosts"),
    ("getent passwd alice", "userdel alice"),
    ("getent passwd bob", "usermod --shell /bin/false bob"),
    ("getent group chemistry", "gpasswd --delete bob chemistry"),
    ("grep -rh ^bob /etc/sudoers.d", "grep -rl ^bob /etc/sudoers.d | xargs rm"),
    ("findmnt -no TARGET /home", "umount --lazy /home"),
    ("findmnt -no TARGET /mnt/scratch", "umount /mnt/scratch"),
    ("grep x-muster /etc/fstab | sort", "sed -i /x-muster/d /etc/fstab"),
]


def services_of_a_run(cluster):
    services = [args for module, args in requests_to(cluster, "cpu-0") if module == "node_service"]
    return sorted(services, key=lambda it: it["name"])


def damages(services):
    """Each is a command that shows a thing, and one that damages it."""
    harms = itertools.cycle(["echo '# drift' >>{}", "rm {}", "chmod 751 {}", "chown nobody {}"])
    for service in services:
        for file in service.get("files", []):
            path = shlex.quote(file["path"])
            harm = "echo '# drift' >>{}" if path.endswith(LIFELINES) else next(harms)
            harm = "mkdir -p $(dirname {0}); echo '# drift' >{0}" if file.get("state") == "absent" else harm
            yield f"stat -c '%a %U' {path}; sha256sum {path}", harm.format(path)
        for folder in service.get("directories", []):
            yield f"stat -c '%a %U' {folder['path']}", f"chmod 711 {folder['path']}"
        for unit in (it for it in service.get("units", []) if it.get("state") != "unchanged"):
            name, now = unit["name"], "" if unit["name"] == "ssh" else "--now"
            harm = f"systemctl enable {name}" if unit.get("state") == "stopped" else f"systemctl disable {now} {name}"
            yield f"systemctl is-enabled {name}; systemctl is-active {name}", harm
    yield from OTHERS


def test_every_file_user_and_service_is_mended(new_cluster):
    cluster = new_cluster(compute=["cpu-0"], basic_users_groups=[{"name": "chemistry", "gid": 3000}])
    cluster.vars["basic_users_users"].append(BOB)
    cluster.compute["cpu-0"]["node_volumes"] = [{"label": "scratch", "size": 1}]
    cluster.join("logs", "control")
    services = services_of_a_run(cluster.up())
    names = "chrony drift gate health late_mounts logind logs munge slurm slurm_scripts sshd"
    assert {it["name"] for it in services} == set(names.split())
    looks, harms = zip(*damages(services))

    def state():
        shown = cluster.on("cpu-0", "; ".join(f"({it}) 2>&1 | xargs echo =" for it in looks))
        return dict(zip(looks, shown.splitlines()))

    before = state()
    cluster.on("cpu-0", "; ".join(harms))
    assert [look for look, shown in state().items() if shown == before[look]] == []
    assert cluster.site().changed
    assert state() == before and not cluster.site().changed
    assert cluster.run_job("", "id -un") == "alice"


def test_a_unit_does_not_run_while_it_gets_its_alias_back(single):
    """Otherwise it is chance whether systemd still knows that it runs."""
    before = single.on("control-0", "systemctl --quiet disable ssh; systemctl show --property=InvocationID ssh")
    single.tasks("control", {"muster.hpc.node_service": {"name": "again", "units": [{"name": "ssh"}]}})
    assert single.on("control-0", "systemctl daemon-reload; systemctl is-active ssh") == "active"
    assert single.on("control-0", "systemctl show --property=InvocationID ssh") != before
