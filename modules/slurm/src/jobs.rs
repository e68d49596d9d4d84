//! The job queue, as `squeue` prints it.

use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::hostlist;

/// Lists every unfinished job for [`parse`]. No field is one that a user can fill with free text.
pub const SQUEUE: [&str; 4] = [
    "squeue",
    "--all",
    "--noheader",
    "--format=%i|%u|%T|%L|%P|%N",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Job {
    pub id: String,
    pub user: String,
    pub time_left: String,
    pub partitions: Vec<String>,
    /// Empty while the job is queued.
    pub nodes: Vec<String>,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {} of {}", self.id, self.user)?;
        if self.nodes.is_empty() {
            return write!(f, ", queued in {}", self.partitions.join(","));
        }
        let nodes = hostlist::fold(&self.nodes);
        write!(f, " on {nodes}, time left {}", self.time_left)
    }
}

pub fn parse(output: &str) -> Result<Vec<Job>> {
    let lines = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    lines.map(parse_line).collect()
}

fn parse_line(line: &str) -> Result<Job> {
    let fields: Vec<_> = line.split('|').collect();
    let [id, user, state, time_left, partitions, nodes] = fields[..] else {
        bail!("squeue printed a line that is not a job: {line}");
    };
    Ok(Job {
        id: id.to_owned(),
        user: user.to_owned(),
        time_left: time_left.to_owned(),
        partitions: partitions.split(',').map(str::to_owned).collect(),
        nodes: match (state, nodes) {
            ("PENDING", _) | (_, "") => Vec::new(),
            _ => hostlist::expand(nodes)?,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_running_and_queued_jobs() {
        let jobs =
            parse("7|alice|RUNNING|59:30|cpu|cpu-[0-1]\n8_[1-4]|bob|PENDING|1:00:00|cpu,gpu|\n")
                .unwrap();
        let shown: Vec<_> = jobs.iter().map(Job::to_string).collect();
        assert_eq!(
            shown,
            [
                "job 7 of alice on cpu-[0-1], time left 59:30",
                "job 8_[1-4] of bob, queued in cpu,gpu"
            ]
        );
    }

    #[test]
    fn a_complaint_is_not_an_empty_queue() {
        assert!(parse("slurm_load_jobs error: Unable to contact slurm controller").is_err());
    }
}
