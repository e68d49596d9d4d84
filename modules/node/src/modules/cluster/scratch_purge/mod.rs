//! The `scratch_purge` module.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use muster_protocol::change::Verb;
use muster_protocol::faults::some_of;
use muster_protocol::{Module, Nothing, Program, Task};
use muster_requests::node_service::{self, File, Unit};
use muster_requests::scratch_purge::Args;

use crate::system::service;

const PROGRAM: &str = "/usr/local/libexec/muster-purge-scratch";
const SERVICE: &str = "# Written by Muster.
[Unit]
Description=Delete the files in /scratch that nobody uses
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'exec /usr/local/libexec/muster-purge-scratch --delete >/var/log/muster-scratch.log'
UMask=0077
IOSchedulingClass=idle
";
const TIMER: &str =
    "# Written by Muster.\n[Timer]\nOnCalendar=03:00\n[Install]\nWantedBy=timers.target\n";

pub struct ScratchPurge;

impl Module for ScratchPurge {
    const NAME: &str = "scratch_purge";
    const EXAMPLES: &str = "
- name: Keep /scratch for what is in use
  muster.hpc.scratch_purge:
    days: 60
";
    type Args = Args;
    type Output = Nothing;

    fn run(Args { days }: Args, task: &mut Task) -> Result<Nothing> {
        let script = include_str!("purge.sh").replace("@DAYS@", &days.to_string());
        let harm = Verb::Delete.of(format_args!(
            "each night the files in /scratch that nobody has used for {days} days"
        ));
        let is_stricter = days_in_force().is_none_or(|earlier| days < earlier);
        if is_stricter {
            task.permit(&harm)?;
        }
        if is_stricter && task.check_mode {
            let listing = Program::new("sh")
                .args(["-c", &script, PROGRAM, "--list"])
                .run()?;
            task.record(Verb::Remove.of(summary(&listing)));
            task.diff("the files in /scratch that are due", &listing, "");
        }
        let purge = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            files: vec![
                File::new(PROGRAM, script, 0o755),
                File::new(
                    "/etc/systemd/system/muster-purge-scratch.service",
                    SERVICE,
                    0o644,
                ),
                File::new(
                    "/etc/systemd/system/muster-purge-scratch.timer",
                    TIMER,
                    0o644,
                ),
            ],
            units: vec![Unit::started("muster-purge-scratch.timer")],
            ..Default::default()
        };
        service::converge(purge, task)?;
        is_stricter.then(|| task.record(harm));
        Ok(Nothing {})
    }
}

fn days_in_force() -> Option<u32> {
    let script = fs::read_to_string(PROGRAM).ok()?;
    let mut lines = script.lines();
    lines.find_map(|line| line.strip_prefix("days=")?.parse().ok())
}

fn summary(listing: &str) -> String {
    let (mut bytes, mut counts) = (0_u64, BTreeMap::<&str, usize>::new());
    for (size, rest) in listing.lines().filter_map(|line| line.split_once(' ')) {
        // Any other line goes on with a name that holds a line break.
        if let (Ok(size), Some((owner, _))) = (size.parse::<u64>(), rest.split_once(" /scratch/")) {
            bytes = bytes.saturating_add(size);
            *counts.entry(owner).or_default() += 1;
        }
    }
    let owners = some_of(
        counts
            .iter()
            .map(|(owner, count)| format!("{count} of {owner}")),
    );
    match counts.values().sum::<usize>() {
        0 => "no file from /scratch tonight".into(),
        count => format!(
            "{count} files with {:.1} GB from /scratch tonight ({owners}; --diff lists them)",
            bytes as f64 / f64::from(1 << 30)
        ),
    }
}
