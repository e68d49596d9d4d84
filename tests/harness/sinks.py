"""A webhook and a mail relay on control, which note what they get."""

MAIL = {"mail_relay": "127.0.0.1", "mail_port": 2525, "mail_tls": False}
SINKS = r"""
import http.server, socketserver, threading

def note(name, data):
    with open(f"/root/{name}", "ab") as file:
        file.write(data + b"\n")

class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        note(self.path, self.rfile.read(int(self.headers["Content-Length"])).strip())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")

class Relay(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 test\r\n")
        for line in self.rfile:
            if line.upper() == b"DATA\r\n":
                self.wfile.write(b"354 go on\r\n")
                note("mail", b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.upper() == b"QUIT\r\n" else b"250 ok\r\n")

threading.Thread(target=socketserver.ThreadingTCPServer(("127.0.0.1", 2525), Relay).serve_forever).start()
http.server.HTTPServer(("127.0.0.1", 8099), Hook).serve_forever()
"""


def start_sinks(cluster):
    cluster.await_boot("control-0")
    cluster.on("control-0", "cat >/root/sinks.py; systemd-run python3 /root/sinks.py", SINKS)


def received(cluster, sink):
    return cluster.on("control-0", f"cat /root/{sink} || true")
