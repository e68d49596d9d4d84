//! The job queue, as `squeue` prints it.

use std::fmt;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::hostlist;
use crate::state::JobState;

/// Lists every unfinished job for [`parse`]. Only the last field could hold a user's own text.
pub const SQUEUE: [&str; 4] = [
    "squeue",
    "--all",
    "--noheader",
    "--Format=JobArrayId:0|,UserName:0|,State:0|,TimeLeft:0|,Partition:0|,NodeList:0|,BatchFlag:0|,AllocNodes:0",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Job {
    pub id: String,
    pub user: String,
    pub time_left: String,
    pub partitions: Vec<String>,
    /// Empty while the job is queued.
    pub nodes: Vec<String>,
    /// The host whose `srun` or `salloc` the job ends with.
    pub terminal: Option<String>,
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {} of {}", self.id, self.user)?;
        if self.nodes.is_empty() {
            return write!(f, ", queued in {}", self.partitions.join(","));
        }
        let nodes = hostlist::fold(&self.nodes);
        write!(f, " on {nodes}, time left {}", self.time_left)?;
        self.terminal
            .iter()
            .try_for_each(|host| write!(f, ", run from {}", host.escape_debug()))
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
    let fields: Vec<_> = line.splitn(8, '|').collect();
    let [
        id,
        user,
        state,
        time_left,
        partitions,
        nodes,
        is_batch,
        origin,
    ] = fields[..]
    else {
        bail!("squeue printed a line that is not a job: {line}");
    };
    Ok(Job {
        id: id.to_owned(),
        user: user.to_owned(),
        time_left: time_left.to_owned(),
        partitions: partitions.split(',').map(str::to_owned).collect(),
        terminal: origin
            .split('.')
            .next()
            .filter(|_| is_batch == "0")
            .map(str::to_owned),
        nodes: match (state.into(), nodes) {
            (JobState::Pending, _) | (_, "") => Vec::new(),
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
            parse("7|alice|RUNNING|59:30|cpu|cpu-[0-1]|0|login-0.hpc\n8_[1-4]|bob|PENDING|1:00:00|cpu,gpu||1|login-0\n")
                .unwrap();
        let shown: Vec<_> = jobs.iter().map(Job::to_string).collect();
        assert_eq!(
            shown,
            [
                "job 7 of alice on cpu-[0-1], time left 59:30, run from login-0",
                "job 8_[1-4] of bob, queued in cpu,gpu"
            ]
        );
    }

    #[test]
    fn a_complaint_is_not_an_empty_queue() {
        assert!(parse("slurm_load_jobs error: Unable to contact slurm controller").is_err());
    }
}
