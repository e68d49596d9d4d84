"""The process that has the namespaces and runs the containers: testcloud/inside/machines.py."""

import json
import os
import secrets
import socket
import subprocess

from harness.openstack import FOLDER, TESTCLOUD


class Hypervisor:
    """It ends, and cleans up, when its channel closes: so also when the test's process is killed."""

    def __init__(self, log):
        self._log = log
        testcloud = [str(TESTCLOUD), "--machines", secrets.token_hex(4), FOLDER]
        self.prefix = [*testcloud, "run"]
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, log.open("w") as output:
            self._process = subprocess.Popen(
                [*testcloud, "serve"], stdin=theirs, stdout=output, stderr=output, start_new_session=True
            )
        self.call("ready")

    def call(self, method, *arguments):
        """Returns the socket that the method made, if any. One thread may call at a time."""
        try:
            self._channel.send(json.dumps([method, *arguments]).encode())
            answer, handles, _, _ = socket.recv_fds(self._channel, 1 << 16, 1)
        except OSError:
            answer = b""
        assert answer == b"done", answer.decode() or f"the machines have ended: {self._log.read_text()}"
        if not handles:
            return None
        os.set_inheritable(handles[0], False)
        return socket.socket(fileno=handles[0])

    def close(self):
        self._channel.close()
        assert self._process.wait(timeout=120) == 0, self._log.read_text()
