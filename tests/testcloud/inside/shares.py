"""Where the files of a Manila share are."""

from pathlib import Path

SHARES = Path("/srv/state/shares")
# The gateway of the network `campus`.
ADDRESS = "198.51.100.1"


def data_file(share_id):
    return SHARES / share_id / "data"


def root(share_id):
    return SHARES / share_id / "root"


def clients_file(share_id):
    return SHARES / share_id / "clients.json"
