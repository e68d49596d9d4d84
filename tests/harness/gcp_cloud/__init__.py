"""A stand-in for Google Cloud, for OpenTofu's provider and for Muster's own client."""

import http
import json
import threading
from urllib.parse import parse_qsl

from harness.gcp_cloud import discovery
from harness.gcp_cloud.catalog import PROJECT_ID, REGION, last_part
from harness.gcp_cloud.discovery import Refusal
from harness.gcp_cloud.iam import Iam
from harness.gcp_cloud.instances import Engine, metadata_of
from harness.gcp_cloud.tokens import TOKEN_PATH, Tokens
from harness.machines import MachineCluster

PORT, METADATA_PORT = 8480, 8481
URL, METADATA_HOST = f"http://127.0.0.1:{PORT}", f"127.0.0.1:{METADATA_PORT}"


class Method(str):
    """Such as instances.insert."""

    @property
    def is_write(self):
        return self.split(".")[-1] not in ("get", "list", "wait")


class Cloud:
    # The second takes another type of disk.
    flavors = ("n2-highcpu-2", "n4-highcpu-2")
    token_command = (
        f"wget -qO- --tries=1 --timeout=5 --header=Metadata-Flavor:Google http://{METADATA_HOST}{TOKEN_PATH}"
    )

    def __init__(self, machines):
        self.machines, self.lock = machines, threading.Condition()
        self.iam, self.tokens = Iam(), Tokens(f"{URL}/token")
        self.engine = Engine(machines, self.iam, self.lock)
        self.no_room, self.violations, self.intercept = self.engine.no_room, [], None
        # None, or called with each `Request` of Muster's. It may return one of the troubles in `_serve`.
        self.trouble = None

    def __enter__(self):
        self.machines.serve(PORT, self._api)
        self.machines.serve(METADATA_PORT, self._metadata)
        return self

    def __exit__(self, *_):
        self.engine.close()

    def cluster(self, parent, **variables):
        environment = {
            "GOOGLE_CREDENTIALS": json.dumps(self.tokens.key_file),
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": f"{URL}/compute/v1/",
            "GOOGLE_IAM_BETA_CUSTOM_ENDPOINT": f"{URL}/iam/v1/",
            "GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT": f"{URL}/resources/v1/",
            "GCE_METADATA_HOST": METADATA_HOST,
            # The provider asks Google who it is, at an address that cannot be changed. That ends here.
            "HTTPS_PROXY": URL,
        }
        defaults = {
            "cluster_cloud": PROJECT_ID,
            "cluster_region": REGION,
            "node_flavor_name": self.flavors[0],
            "cluster_endpoints": {"compute": URL, "sign_in": URL, "metadata": f"http://{METADATA_HOST}"},
        }
        return MachineCluster(parent, "gcp", self.machines, environment, **defaults | variables)

    def instances(self):
        def host(instance):
            tags = metadata_of(instance)
            return tags.get("muster_host") or instance["name"].removeprefix(f"{tags.get('muster_cluster')}-")

        with self.lock:
            return {host(it): it for it in self.engine.all("instances").values()}

    def servers(self):
        with self.lock:
            return {
                host: {
                    "id": it["id"],
                    "flavor": last_part(it["machineType"]),
                    "image": last_part((self.engine.root_disk(it) or {}).get("sourceImage", "")),
                    "is_pool": "muster_pool" in metadata_of(it),
                    "running": it["status"] == "RUNNING",
                }
                for host, it in self.instances().items()
            }

    def leftovers(self):
        with self.lock:
            return [it["name"] for it in self.engine.loose_disks() if "sourceImage" in it]

    def resources(self):
        with self.lock:
            made = [path for path, it in self.engine.resources.items() if "id" in it and "/images/" not in path]
            roles = [name for name, it in self.iam.roles.items() if not it.get("deleted")]
            return [*made, *self.iam.accounts, *roles, *self.iam.grants()]

    def has_powers(self):
        with self.lock:
            accounts = [it["email"] for server in self.instances().values() for it in server["serviceAccounts"]]
            return any(member.removeprefix("serviceAccount:") in accounts for _, _, member, _ in self.iam.grants())

    def evict(self, host, after=10):
        with self.lock:
            self.engine.evict(self.instances()[host], after)

    def answer(self, verb, path, query, body, authorization, is_opentofus=False):
        """The status and the reply, which is None if it is lost."""
        try:
            account = self.tokens.account_of(authorization)
            request = discovery.parse(verb, path, query, body)
            request.account, request.is_opentofus = account, is_opentofus
            what = Method(f"{request.collection}.{request.verb}")
            intercept = (account and self.intercept) or (lambda *_: None)
            intercept("before", what)
            try:
                return 200, self._serve(request)
            finally:
                intercept("after", what)
        except Refusal as refusal:
            if refusal.is_violation:
                self.violations.append(f"{verb} {path}: {refusal}")
            return refusal.status, refusal.reply()

    def _serve(self, request):
        trouble = not request.is_opentofus and self.trouble and self.trouble(request)
        if trouble == "throttled":
            raise Refusal(403, "rateLimitExceeded", "Rate Limit Exceeded")
        with self.lock:
            if trouble == "expired":
                self.tokens.accounts.clear()
                raise Refusal(401, "authError", "Request had invalid authentication credentials")
            service = self.engine if request.method.startswith("compute.") else self.iam
            if trouble == "early":
                return self.engine.operations[request.target] | {"status": "RUNNING"}
            reply = json.loads(json.dumps(service.handle(request)))
        if trouble == "failed":
            raise Refusal(503, "backendError", "Internal error. Please try again")
        return None if trouble == "lost" else reply

    def _api(self, environ, start_response):
        verb, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        body = environ["wsgi.input"].read().decode()
        if verb == "CONNECT":
            return _reply(start_response, 403, "There is no way out")
        if verb == "POST" and not environ["CONTENT_LENGTH"]:
            return _reply(start_response, 411, "POST requests require a Content-length header")
        if path == "/token":
            return _reply(start_response, *self.tokens.exchange(json.loads(body) if body[0] == "{" else _form(body)))
        is_opentofus = "terraform-provider-google" in environ.get("HTTP_USER_AGENT", "")
        query, authorization = _form(environ["QUERY_STRING"]), environ.get("HTTP_AUTHORIZATION", "")
        return _reply(start_response, *self.answer(verb, path, query, body, authorization, is_opentofus))

    def _metadata(self, environ, start_response):
        with self.lock:
            asker = environ["muster.machine"]
            instance = next((it for it in self.engine.all("instances").values() if it["id"] == asker), None)
            return _reply(start_response, *self.tokens.metadata(environ, instance, asker in self.engine.preempted))


def _form(text):
    return dict(parse_qsl(text, keep_blank_values=True))


def _reply(start_response, status, content):
    is_text = isinstance(content, str)
    body = (content if is_text else json.dumps(content)).encode()
    headers = {"Content-Type": "text/plain" if is_text else "application/json", "Content-Length": str(len(body))}
    start_response(f"{status} {http.HTTPStatus(status).phrase}", [*headers.items(), ("Metadata-Flavor", "Google")])
    # The connection ends before the length that it has announced.
    return [b"" if content is None else body]
