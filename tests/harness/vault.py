"""An inventory's vaulted values, and which of them reach control."""

from __future__ import annotations

import yaml

from harness.cluster import Cluster

# The secret comes on the standard input, since sudo logs a command's words. The rest of the disk is the image's.
SEARCH = """
secret=$(cat)
grep --recursive --files-with-matches --no-messages --devices=skip --fixed-strings --file=<(echo "$secret") \
  /etc /home /opt/muster /root /run /tmp /var/cache/muster /var/lib/muster /var/lib/state /var/log /var/tmp || true
"""


def keep_in_vault(cluster: Cluster, variables: dict[str, str]) -> None:
    (password := cluster.folder / "password").write_text("correct horse battery")
    cluster.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = str(password)
    (cluster.source / "group_vars").mkdir()
    (vault := cluster.source / "group_vars/all.yml").write_text(yaml.safe_dump(variables))
    cluster.execute(["ansible-vault", "encrypt", str(vault)])


def secrets_on_control(cluster: Cluster, variables: dict[str, str]) -> set[str]:
    """The names of those whose values are in any file there."""
    return {name for name, value in variables.items() if cluster.on("control-0", SEARCH, value)}
