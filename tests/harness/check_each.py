"""Runs `ansible-playbook --check PLAYBOOK` on each ENVIRONMENT, into its file `output`, with one import of Ansible."""

import os
import sys
import traceback

from ansible.cli.playbook import main

playbook, *environments = sys.argv[1:]
for environment in environments:
    if child := os.fork():
        os.waitpid(child, 0)
        continue
    with open(f"{environment}/output", "w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    try:
        main(["ansible-playbook", "--check", f"--inventory={environment}/inventory", playbook])
    except SystemExit:
        pass
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0)
