"""`site.yml` on real local nodes, beside one `raw` task, pyinfra and Mitogen. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.targets import Targets
from scaling import first_job, host_tables, many_nodes, playbooks

# `core` and `common` are the many nodes, with the core services and with environments/common.
PARTS = ["first-job", "core", "most", "common", "playbooks", "host-tables"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=50, help="of core, common and playbooks")
    parser.add_argument("--most-nodes", type=int, default=190, help="of most; each takes five inotify instances")
    parser.add_argument("--repeats", type=int, default=3, help="how many runs a median is taken of")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    options = parser.parse_args()
    if options.nodes < 3 or options.repeats < 1:
        parser.error("it takes at least three nodes and one repeat")
    with Targets() as targets, tempfile.TemporaryDirectory() as folder:
        if "first-job" in options.only:
            first_job.measure(folder, targets)
        for_each_node = None
        if "core" in options.only:
            for_each_node = many_nodes.measure_core(folder, targets, options.nodes, options.repeats) / options.nodes
        if "most" in options.only:
            many_nodes.measure_most(folder, targets, options.most_nodes, options.repeats, for_each_node)
        if "common" in options.only:
            many_nodes.measure_common(folder, targets, options.nodes, options.repeats)
        for nodes in sorted({4, options.nodes}) if "playbooks" in options.only else ():
            playbooks.measure(folder, targets, nodes, options.repeats)
        if "host-tables" in options.only:
            host_tables.measure(folder, targets, options.repeats)


if __name__ == "__main__":
    main()
