"""Serves a WSGI app on a listening socket of another network namespace."""

import contextlib
import io
import socket
import threading
from wsgiref.simple_server import ServerHandler, WSGIRequestHandler


class Door:
    """Each connection has a thread, and carries one request."""

    def __init__(self, listener, app, tls, machine_id):
        self._listener, self._tls, self.app = listener, tls, app
        self.base_environ = {
            "SERVER_NAME": "127.0.0.1",
            "SERVER_PORT": str(listener.getsockname()[1]),
            "SCRIPT_NAME": "",
            "CONTENT_LENGTH": "",
            "HTTPS": "on" if tls else "off",
            "muster.machine": machine_id,
        }
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=self._listener.accept(), daemon=True).start()

    def _answer(self, connection, client):
        # Tests kill clients at any moment.
        with contextlib.suppress(OSError), connection:
            connection.settimeout(300)
            with self._tls.wrap_socket(connection, server_side=True) if self._tls else connection as stream:
                _Request(stream, client, self)


class _Reply(ServerHandler):
    def setup_environ(self):
        # wsgiref would start from this process's variables, of which HTTP_PROXY looks like a header.
        self.os_environ = {}
        super().setup_environ()


class _Request(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.raw_requestline = self.rfile.readline()
        if not self.raw_requestline or not self.parse_request():
            return
        body = self._body()
        if len(body) < int(self.headers.get("Content-Length", 0)):
            return
        # A signature covers the path as it was sent.
        environ = self.get_environ() | {"REQUEST_URI": self.path, "RAW_URI": self.path}
        if environ.pop("HTTP_TRANSFER_ENCODING", None):
            environ["CONTENT_LENGTH"] = str(len(body))
        reply = _Reply(io.BytesIO(body), self.wfile, self.get_stderr(), environ)
        reply.request_handler = self
        reply.run(self.server.app)

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0] or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass
