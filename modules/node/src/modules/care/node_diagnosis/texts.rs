//! What goes into a bug report. It is only what is listed here, none of which can hold a secret of Muster's.

use std::collections::BTreeMap;

use muster_protocol::Program;

use crate::system::host::bounded::{self, Ending};

const OF_EVERY_NODE: [(&str, &str); 3] = [
    (
        "system.txt",
        "cat /etc/os-release; uname -a; uptime; free -m; sinfo --version",
    ),
    (
        "units.txt",
        "systemctl list-units --no-pager --type=service,timer,socket,mount",
    ),
    ("slurmd.log", "tail -n 200 /var/log/slurm/slurmd.log"),
];
const OF_CONTROL: [(&str, &str); 4] = [
    // A site's own settings may name a password or a URL that holds one.
    ("slurm.conf", "grep -iv 'pass\\|://' /etc/slurm/slurm.conf"),
    ("nodes.txt", "sinfo --all --Node --long"),
    (
        "jobs.txt",
        "squeue --all --format='%i %P %T %M %D %R' | head -n 500",
    ),
    ("slurmctld.log", "tail -n 500 /var/log/slurm/slurmctld.log"),
];

pub fn gather(is_control: bool) -> BTreeMap<String, String> {
    let commands = OF_EVERY_NODE
        .iter()
        .chain(OF_CONTROL.iter().filter(|_| is_control));
    let texts = commands.map(|(name, command)| {
        let text = match bounded::run(Program::new("sh").args(["-c", command]), 5) {
            Ending::Succeeded(text) | Ending::Failed(text) => text,
            Ending::Hung => "It took too long.\n".into(),
        };
        (name.to_string(), text)
    });
    texts.collect()
}
