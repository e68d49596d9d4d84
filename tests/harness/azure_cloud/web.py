"""Requests and replies as WSGI has them, and a certificate for loopback."""

import json
import ssl
import subprocess
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    path: str
    query: dict
    # Their names are in lower case.
    headers: dict
    body: bytes = b""
    # The start of a link that leads back here.
    base: str = ""
    machine: str | None = None

    @classmethod
    def of(cls, environ):
        headers = {name[5:].lower().replace("_", "-"): it for name, it in environ.items() if name.startswith("HTTP_")}
        if environ.get("CONTENT_LENGTH"):
            headers["content-length"] = environ["CONTENT_LENGTH"]
        return cls(
            method=environ["REQUEST_METHOD"],
            path="/" + environ["PATH_INFO"].strip("/"),
            query=dict(parse_qsl(environ["QUERY_STRING"], keep_blank_values=True)),
            headers=headers,
            body=environ["wsgi.input"].read(),
            base=f"{environ['wsgi.url_scheme']}://{headers['host']}",
            machine=environ["muster.machine"],
        )


def app(answer):
    """`answer` takes a request, and returns a status, a body and headers."""

    def serve(environ, start_response):
        status, body, headers = answer(Request.of(environ))
        kind = "text/plain" if isinstance(body, str) else "application/json"
        if body is not None:
            headers = headers | {"Content-Type": f"{kind}; charset=utf-8"}
        start_response(f"{status} {HTTPStatus(status).phrase}", list(headers.items()))
        return [(body or "" if body is None or isinstance(body, str) else json.dumps(body)).encode()]

    return serve


def certificate(folder):
    """Returns the server's context, and the file that a client must trust."""
    key, public = folder / "key.pem", folder / "certificate.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=azure"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", public]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, key)
    return context, public
