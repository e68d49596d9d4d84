"""Serves Manila's shares to the guests' stand-in for NFS, and only to the addresses that their rules name."""

import ipaddress
import json
import socketserver
from pathlib import PurePath

import shares
from commands import run


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        share_id = PurePath(self.rfile.readline().decode().strip()).name
        client = ipaddress.ip_address(self.client_address[0])
        if any(client in ipaddress.ip_network(it) for it in json.loads(shares.clients_file(share_id).read_text())):
            self.wfile.write(f"{run(f'findmnt -nro MAJ:MIN,FSTYPE {shares.root(share_id)}')}\n".encode())


socketserver.ThreadingTCPServer(("", 2049), Handler).serve_forever()
