"""What pyinfra runs. `peers.py` gives each host its `work`."""

from pyinfra import host
from pyinfra.operations import apt, files, server, systemd

work = host.data.work

apt.packages(packages=work["packages"])
for folder in host.loop(work["folders"]):
    files.directory(path=folder["path"], user=folder["owner"], group=folder.get("group"), mode=folder["mode"])
for file in host.loop(work["files"]):
    files.put(
        src=file["source"],
        dest=file["path"],
        user=file["owner"],
        group=file.get("group"),
        mode=file["mode"],
        create_remote_dir=False,
    )
for path in host.loop(work["absent_files"]):
    files.file(path=path, present=False)
for unit in host.loop(work["units"]):
    systemd.service(service=unit["name"], running=unit["runs"], enabled=unit["runs"])
for user in host.loop(work["users"]):
    server.user(user=user["name"], uid=user["uid"], ensure_home=False)
