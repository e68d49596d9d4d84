"""The instance metadata service, with IMDSv2 alone."""

import json
import secrets
import shlex
import time

ROLES = "/latest/meta-data/iam/security-credentials/"
GET_KEYS = """
import sys, urllib.request as web
def ask(path, method, header, value):
    request = web.Request(sys.argv[1] + path, method=method, headers={"X-aws-ec2-metadata-" + header: value})
    return web.build_opener(web.ProxyHandler({})).open(request, timeout=3).read().decode()
token = ask("/latest/api/token", "PUT", "token-ttl-seconds", "60")
print(ask(sys.argv[2] + ask(sys.argv[2], "GET", "token", token), "GET", "token", token))
"""


def token_command(url):
    return shlex.join(["python3", "-c", GET_KEYS, url, ROLES])


class Metadata:
    def __init__(self, cloud):
        self.cloud, self.tokens, self.notices = cloud, {}, {}

    def give_notice(self, server, seconds):
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
        self.notices[server] = json.dumps({"action": "terminate", "time": when})

    def __call__(self, environ, start_response):
        status, text = self.answer(environ["muster.machine"], environ["PATH_INFO"], environ)
        start_response(f"{status} -", [("Content-Type", "text/plain"), ("Content-Length", str(len(text)))])
        return [text.encode()]

    def answer(self, server, path, environ):
        if server is None:
            self.cloud.violations.append("the deploy host asked the metadata service")
            return 403, ""
        if path == "/latest/api/token":
            seconds = environ.get("HTTP_X_AWS_EC2_METADATA_TOKEN_TTL_SECONDS", "")
            if environ["REQUEST_METHOD"] != "PUT":
                return 405, ""
            if not seconds.isdigit() or not 1 <= int(seconds) <= 21600:
                return 400, ""
            self.tokens[token := secrets.token_urlsafe()] = (server, time.monotonic() + int(seconds))
            return 200, token
        owner, end = self.tokens.get(environ.get("HTTP_X_AWS_EC2_METADATA_TOKEN"), (None, 0))
        if owner != server or end < time.monotonic():
            return 401, ""
        if path == "/latest/meta-data/spot/instance-action" and server in self.notices:
            return 200, self.notices[server]
        if path.startswith(ROLES) and (found := self.cloud.ask("keys", server)):
            role, keys = found
            if text := {ROLES: role, ROLES + role: json.dumps(keys)}.get(path):
                return 200, text
        return 404, ""
