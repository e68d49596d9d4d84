"""An HTTP proxy that injects faults between a client and the test cloud.

    proxy.when("POST", r"/servers$").drop_reply()
    proxy.when(position=7).after(lambda request: run.kill())
    clouds = {"test": proxy.auth(project)}

Each service has a port of its own, so a request's path is the one that the service sees.
"""

import contextlib
import json
import re
import socket
import ssl
import struct
import subprocess
import tempfile
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Optional
from urllib.parse import parse_qsl, urlencode

from harness.openstack import PORTS

NOT_FORWARDED = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "expect"}
# The lists that answer `limit` with a link to the next page.
PAGED = {
    "compute": r"/(servers|flavors)(/detail)?$",
    "network": r"/(networks|subnets|ports|routers|floatingips|security-groups|security-group-rules)$",
    "volume": r"/(volumes|snapshots|types)(/detail)?$",
    "image": r"/images$",
}
VERSION_HEADERS = ("openstack-api-version", "x-openstack-nova-api-version")


@dataclass
class Request:
    position: int
    service: str
    method: str
    path: str
    query: str
    headers: dict = field(repr=False)
    body: bytes = field(repr=False)
    forwarded: bool = False
    # The cloud's or the proxy's own, whether or not the client got it.
    status: Optional[int] = None
    reply: bytes = field(default=b"", repr=False)

    def json(self):
        return json.loads(self.body)


class Rule:
    """What happens to the requests that match. Callbacks combine with each other and with one fault."""

    def __init__(self, matches, skip, times):
        self.hits = []
        self._matches, self._skip, self._times = matches, skip, times
        self._before = self._after = lambda request: None
        self._answer = self._silence = None
        self._forwards = True

    def answer(self, status, retry_after=None, body=None, forward=False):
        """With `forward` the cloud acts all the same, as behind a gateway that gave up."""
        if status == 429 and retry_after is None:
            retry_after = 1
        headers = [] if retry_after is None else [("Retry-After", str(retry_after))]
        self._answer, self._forwards = _error(status, "injected by the test", headers, body), forward
        return self

    def reset(self):
        """Resets the connection; the cloud sees nothing."""
        self._silence, self._forwards = "reset", False
        return self

    def drop_reply(self):
        """The cloud acts, and then the connection is reset."""
        self._silence = "reset"
        return self

    def hang(self, forward=False):
        """Says nothing until the proxy closes."""
        self._silence, self._forwards = "hang", forward
        return self

    def before(self, callback):
        """Calls `callback(request)` before the cloud sees the request."""
        self._before = callback
        return self

    def after(self, callback):
        """Calls `callback(request)` when the cloud has replied, and the client does not know yet."""
        self._after = callback
        return self

    def _take(self, request):
        if len(self.hits) == self._times or not self._matches(request):
            return False
        self._skip -= 1
        if self._skip < 0:
            self.hits.append(request)
        return self._skip < 0


class Proxy:
    def __init__(self, cloud, tls=False):
        self.requests = []
        self.rules = []
        # The most items in a page of a list.
        self.page_size = None
        # The highest microversions, such as {"compute": "2.60", "volume": "3.40"}.
        self.max_versions = {}
        self.ca_file = None
        self.ports = {}
        self._cloud, self._wants_tls, self._tls = cloud, tls, None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._sockets, self._acceptors, self._workers, self._failures = set(), [], [], []

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        if self._wants_tls:
            self.ca_file, self._tls = _private_authority(Path(self._folder.name))
        for service in PORTS:
            listener = self._cloud.socket()
            listener.bind(("127.0.0.1", 0))
            listener.listen(1024)
            self.ports[service] = listener.getsockname()[1]
            self._sockets.add(listener)
            self._acceptors.append(_spawn(self._accept, listener, service))
        return self

    def __exit__(self, *_):
        """Waits for requests that are still in the cloud, and raises what a callback raised."""
        self._closed.set()
        for threads in (self._acceptors, self._workers):
            for open_socket in list(self._sockets):
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(open_socket, socket.SHUT_RDWR)
            for thread in threads:
                thread.join()
        self._folder.cleanup()
        if self._failures:
            raise self._failures[0]

    def url(self, service):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.ports[service]}"

    def auth(self, project):
        """The project's entry for clouds.yaml, through this proxy."""
        entry = project.auth
        entry["auth"]["auth_url"] = self.url("identity") + "/v3"
        return entry | ({"cacert": str(self.ca_file)} if self._tls else {})

    def when(self, method=None, path="", *, service=None, position=None, skip=0, times=1):
        """A rule for `times` matching requests (None: all) after the first `skip`. The first rule that takes one wins.

        `method` and `path` are regular expressions; `path` is searched for, and has no query. `position` is an index
        into `requests`.
        """

        def matches(request):
            return (
                re.fullmatch(method or ".*", request.method)
                and re.search(path, request.path)
                and service in (None, request.service)
                and position in (None, request.position)
            )

        return self.where(matches, skip, times)

    def where(self, matches, skip=0, times=1):
        """A rule for the requests that `matches(request)` accepts."""
        rule = Rule(matches, skip, times)
        self.rules.append(rule)
        return rule

    def clear(self):
        """Forgets the rules and the requests, so that positions count from 0 again."""
        with self._lock:
            self.rules, self.requests = [], []

    def _accept(self, listener, service):
        with listener, contextlib.suppress(OSError):
            while True:
                connection, _ = listener.accept()
                if self._tls:
                    connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
                self._sockets.add(connection)
                self._workers.append(_spawn(self._serve, connection, service))

    def _serve(self, connection, service):
        # Clients may be killed, and may refuse the certificate.
        with connection, contextlib.suppress(OSError):
            _Handler(connection, service, self)
        self._sockets.discard(connection)

    def _exchange(self, *parts):
        """The status, headers and body for the client; None for a reset."""
        with self._lock:
            request = Request(len(self.requests), *parts)
            self.requests.append(request)
            rule = next((rule for rule in self.rules if rule._take(request)), Rule(None, 0, 0))
        reply = None
        try:
            rule._before(request)
            if rule._forwards:
                reply = self._forward(request)
                request.status, _, request.reply = reply
            rule._after(request)
        except BaseException as failure:
            self._failures.append(failure)
            return None
        if rule._silence == "hang":
            self._closed.wait()
        if rule._answer:
            request.status, _, request.reply = reply = rule._answer
        return None if rule._silence else reply

    def _forward(self, request):
        headers = {name: value for name, value in request.headers.items() if name not in NOT_FORWARDED}
        cap = self.max_versions.get(request.service)
        for name in headers.keys() & VERSION_HEADERS if cap else ():
            headers[name] = headers[name].replace("latest", cap)
            if _number(headers[name]) > _number(cap):
                return _error(406, f"Version {headers[name]} is not supported by the API. Maximum is {cap}.")
        query = self._query(request)
        request.forwarded = True
        status, headers, body = self._cloud.http(
            PORTS[request.service],
            request.method,
            request.path + (query and "?" + query),
            request.body or None,
            headers,
        )
        if "json" in headers.get("Content-Type", ""):
            body = self._rewrite(body.decode()).encode()
            body = _capped(body, cap) if cap and body else body
        kept = [(name, self._rewrite(value)) for name, value in headers.items() if name.lower() not in NOT_FORWARDED]
        return status, kept, body

    def _query(self, request):
        paged = PAGED.get(request.service)
        if not (self.page_size and request.method == "GET" and paged and re.search(paged, request.path)):
            return request.query
        pairs = parse_qsl(request.query, keep_blank_values=True)
        limit = min(self.page_size, int(dict(pairs).get("limit", 0)) or self.page_size)
        return urlencode([*(pair for pair in pairs if pair[0] != "limit"), ("limit", limit)])

    def _rewrite(self, text):
        urls = {str(port): self.url(service) for service, port in PORTS.items()}
        return re.sub(r"http://127\.0\.0\.1:(\d+)", lambda found: urls.get(found[1], found[0]), text)


class _Handler(BaseHTTPRequestHandler):
    """Its `server` is the Proxy, and its `client_address` the service's name."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        if "Transfer-Encoding" in self.headers:
            return self.send_error(411)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server._exchange(self.client_address, self.command, path, query, headers, body)
        if reply is None:
            # With no time to linger, closing sends a reset.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return None
        status, headers, body = reply
        self.send_response_only(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        return self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


def _spawn(target, *arguments):
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _error(status, message, headers=(), body=None):
    body = {"error": {"code": status, "message": message}} if body is None else body
    return status, [("Content-Type", "application/json"), *headers], json.dumps(body).encode()


def _number(version):
    return [int(part) for part in re.findall(r"\d+", version)]


def _capped(body, cap):
    """A version document with a lower maximum; any other body as it is."""
    document = json.loads(body)
    if not isinstance(document, dict) or not document.keys() & {"version", "versions"}:
        return body
    for entry in document.get("versions") or [document["version"]]:
        if entry.get("version"):
            entry["version"] = min(entry["version"], cap, key=_number)
    return json.dumps(document).encode()


def _private_authority(folder):
    """A new authority's certificate file, and a server's context with its certificate for 127.0.0.1."""

    def issue(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN=test {name}", *options]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)

    issue("ca", "-addext", "keyUsage=critical,keyCertSign")
    leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", *leaf)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return folder / "ca.pem", context
