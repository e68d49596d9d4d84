"""Serves moto at the address that is given. These files run in moto's own Python, one request at a time."""

import io
import json
import logging
import sys

import instances  # noqa: F401
import quotas  # noqa: F401
import templates  # noqa: F401
import view
from gate import admit, admit_admin
from moto.core.responses import BaseResponse
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple
from world import Refused, settle

moto = DomainDispatcherApplication(create_backend_app)


def call_action(request, as_moto_does=BaseResponse.call_action):
    try:
        admit(request)
        return as_moto_does(request)
    except Refused as refusal:
        return refusal.reply()


def app(environ, start_response):
    settle()
    body = environ["muster.body"] = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
    environ["wsgi.input"] = io.BytesIO(body)
    question = environ["PATH_INFO"].removeprefix("/muster/")
    if question == environ["PATH_INFO"]:
        return moto(environ, start_response)
    answer = getattr(view, question)(*json.loads(body))
    start_response("200 OK", [])
    return [json.dumps(answer).encode()]


BaseResponse.call_action = call_action
admit_admin()
logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple(sys.argv[1], 5000, app)
