"""Stands between moto and those who ask it, and keeps the nodes as moto has its instances."""

import http.client
import json
import socket
import tempfile
import threading
from urllib.parse import parse_qs

from harness.aws_cloud.metadata import Metadata, token_command
from harness.cluster import wait_for
from harness.commercial import AS_AWS_ADMIN, ISOLATED, Moto, start_moto
from harness.machines import Machine, MachineCluster

API, METADATA = 5000, 5001
READS = ("Describe", "Get", "List")


class Action(str):
    @property
    def is_write(self):
        return not self.startswith(READS)


class Cloud:
    flavors = ("t3.small", "t3a.small")
    token_command = token_command(f"http://127.0.0.1:{METADATA}")

    def __init__(self, machines):
        self.machines, self.metadata = machines, Metadata(self)
        self.no_room, self.violations, self.intercept = set(), [], None
        # How many of control's next requests are throttled.
        self.throttle = 0
        self.lock, self.is_open, self.booted, self.saved = threading.RLock(), True, None, set()

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.socket = f"{self.folder.name}/moto"
        self.process = start_moto(ISOLATED, f"unix://{self.socket}", stderr=None)
        wait_for(self._listens)
        self.ask("publish_debian")
        self.machines.serve(API, self._api)
        self.machines.serve(METADATA, self.metadata)
        return self

    def __exit__(self, *_):
        with self.lock:
            self.is_open = False
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def cluster(self, parent, **variables):
        endpoints = {"compute": f"http://127.0.0.1:{API}", "metadata": f"http://127.0.0.1:{METADATA}"}
        defaults = {"cluster_region": "eu-west-1", "node_flavor_name": self.flavors[0], "cluster_endpoints": endpoints}
        return MachineCluster(parent, "aws", self.machines, AS_AWS_ADMIN, **defaults | variables)

    def servers(self):
        keys = ("id", "flavor", "image", "is_pool", "running")
        found = [(it["host"], {key: it[key] for key in keys}) for it in self.ask("servers")]
        assert len(dict(found)) == len(found), "a host has two servers"
        return dict(found)

    def leftovers(self):
        return self.ask("leftovers")

    def resources(self):
        return self.ask("resources")

    def has_powers(self):
        return self.ask("has_powers")

    def evict(self, host, after=10):
        server = self.servers()[host]["id"]
        if after:
            self.metadata.give_notice(server, after)
        self._later(after, lambda: self.ask("evict", server))

    def call(self, operation, keys=None, **arguments):
        """A request to EC2 by boto3, as the admin or with other keys. A refusal is `{"Error": {"Code": ...}}`."""
        return Moto.call_in(self.machines.prefix, "ec2", operation, arguments, keys)

    def ask(self, question, *arguments):
        """Calls a function of inside/view.py."""
        status, _, body = self._send("POST", f"/muster/{question}", {}, json.dumps(arguments).encode())
        assert status == 200, body
        return json.loads(body)

    def _listens(self):
        assert self.process.poll() is None, "moto has ended"
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(self.socket) == 0

    def _send(self, method, path, headers, body):
        connection = http.client.HTTPConnection("moto")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.connect(self.socket)
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()
        finally:
            connection.close()

    def _api(self, environ, start_response):
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        headers = {name[5:].replace("_", "-").title(): it for name, it in environ.items() if name.startswith("HTTP_")}
        headers["Content-Type"] = environ.get("CONTENT_TYPE", "")
        named = parse_qs(body.decode()).get("Action") or [headers.get("X-Amz-Target", "").split(".")[-1]]
        action, is_control = Action(named[0]), environ["muster.machine"] is not None
        intercept = self.intercept if is_control else None
        if intercept:
            intercept("before", action)
        with self.lock:
            is_throttled = is_control and self.throttle > 0
            self.throttle -= is_throttled
            headers["Muster-Mischief"] = json.dumps({"no_room": list(self.no_room), "is_throttled": is_throttled})
            status, told, reply = self._send(environ["REQUEST_METHOD"], environ["REQUEST_URI"], headers, body)
            if "Muster-Violation" in told:
                self.violations.append(json.loads(told["Muster-Violation"]))
            if action.is_write:
                self._follow()
        if intercept:
            intercept("after", action)
        kind = told.get("Content-Type", "text/xml")
        start_response(f"{status} -", [("Content-Type", kind), ("Content-Length", str(len(reply)))])
        return [reply]

    def _later(self, seconds, change=lambda: None):
        def act():
            with self.lock:
                if self.is_open:
                    change()
                    self._follow()

        timer = threading.Timer(seconds, act)
        timer.daemon = True
        timer.start()

    def _follow(self):
        now = self.ask("machines")
        for image, server in now["images"].items():
            if image not in self.saved:
                self.saved.add(image)
                self.machines.save_image(server, image)
        if now["machines"] != self.booted:
            self.booted = now["machines"]
            self.machines.sync([Machine(**it | {"volumes": tuple(map(tuple, it["volumes"]))}) for it in self.booted])
        if now["next_change"] is not None:
            self._later(now["next_change"])
