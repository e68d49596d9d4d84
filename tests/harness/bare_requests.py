"""The floor of a creation on OpenStack: a recorded run's writes, sent again in another project with nothing else."""

import json
import re
import time
from concurrent.futures import Future, ThreadPoolExecutor

from harness.openstack import PORTS
from harness.waiting import wait_until

ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
KEPT_HEADERS = ("content-type", "accept", "openstack-api-version", "x-openstack-nova-api-version")


def ids_in(reply):
    if isinstance(reply, dict):
        return [found for key, it in sorted(reply.items()) for found in ([it] if key == "id" else ids_in(it))]
    return [found for it in reply for found in ids_in(it)] if isinstance(reply, list) else []


def replay(recorded, recorded_project, project, at_once):
    """Each write goes as soon as what it names is there. Returns when all servers are active."""
    writes = [it for it in recorded if it.method in ("POST", "PUT") and it.service != "identity" and it.status < 300]
    made = {recorded_project.id: Future()}
    made[recorded_project.id].set_result(project.id)

    def send(request, new):
        def translated(text):
            return ID.sub(lambda it: made[it[0]].result(300) if it[0] in made.keys() - new else it[0], text)

        path, body = translated(request.path), translated(request.body.decode())
        headers = {name: it for name, it in request.headers.items() if name in KEPT_HEADERS}

        def accepted():
            """An attachment waits for its server, and a floating address for its router."""
            status, _, reply = project.cloud.http(
                PORTS[request.service], request.method, path, body, headers | {"x-auth-token": project.token}
            )
            return status < 300 and (reply or b"{}")

        reply = wait_until(accepted, f"{request.method} {path}", 300)
        for old, own in zip(ids_in(json.loads(request.reply or "{}")), ids_in(json.loads(reply))):
            if old in new and not made[old].done():
                made[old].set_result(own)

    with ThreadPoolExecutor(at_once) as pool:
        sent = []
        for request in writes:
            named = ID.findall(request.path + request.body.decode())
            new = set(ids_in(json.loads(request.reply or "{}"))) - made.keys() - set(named)
            made.update({it: Future() for it in new})
            sent.append(pool.submit(send, request, new))
            # A port does not name the subnet that gives it its address.
            if request.path.endswith("/subnets"):
                sent[-1].result()
        for request in sent:
            request.result()
    while project.call("compute", "GET", "/servers?status=BUILD&limit=1")["servers"]:
        time.sleep(0.5)
