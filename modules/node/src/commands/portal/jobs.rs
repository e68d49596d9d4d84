//! The caller's newest jobs, with what they use of their cores and memory.

use anyhow::Result;
use muster_protocol::Program;
use muster_slurm::usage::{amount, duration};
use serde::Serialize;

const MOST: usize = 20;
/// A job's name, which may hold anything, is the last.
const COLUMNS: &str =
    "--format=JobIDRaw,JobID,State,ElapsedRaw,AllocTRES,ReqTRES,TRESUsageInTot,JobName";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Job {
    #[serde(skip)]
    raw_id: String,
    id: String,
    name: String,
    state: String,
    seconds: f64,
    cores: f64,
    /// In bytes, as is `memory_used`.
    memory: f64,
    /// Of all steps together.
    cpu_seconds: Option<f64>,
    /// Of the largest step.
    memory_used: Option<f64>,
}

pub fn of_caller() -> Result<Vec<Job>> {
    let lately = [
        "--allocations",
        "--starttime=now-2days",
        "--format=JobIDRaw,State",
    ];
    let listed = listing("sacct").args(lately).run()?;
    let mut rows = Vec::from_iter(listed.lines().rev().filter_map(|it| it.split_once('|')));
    rows.sort_by_key(|(_, state)| *state != "RUNNING");
    let newest = Vec::from_iter(rows.iter().take(MOST).map(|(id, _)| *id));
    if newest.is_empty() {
        return Ok(Vec::new());
    }
    let mut jobs = read(
        &listing("sacct")
            .arg(format!("--jobs={}", newest.join(",")))
            .arg(COLUMNS)
            .run()?,
    );
    // Asked for an array's number, sacct gives all of its tasks.
    jobs.retain(|job| newest.contains(&&*job.raw_id));
    let running = Vec::from_iter(
        jobs.iter()
            .filter(|it| it.state == "RUNNING")
            .map(|it| &*it.raw_id),
    )
    .join(",");
    if !running.is_empty() {
        // It asks the nodes, of which one may hang.
        let ask = [
            "3",
            "sstat",
            "--noheader",
            "--parsable2",
            "--allsteps",
            "--format=JobID,TRESUsageInTot",
        ];
        let live = Program::new("timeout")
            .args(ask)
            .arg(format!("--jobs={running}"))
            .output()?;
        for (step, used) in String::from_utf8_lossy(&live.stdout)
            .lines()
            .filter_map(|it| it.split_once('|'))
        {
            add_step(&mut jobs, step, used);
        }
    }
    jobs.sort_by_key(|job| newest.iter().position(|id| *id == job.raw_id));
    Ok(jobs)
}

fn listing(program: &str) -> Program {
    Program::new(program).args(["--noheader", "--parsable2"])
}

fn read(listing: &str) -> Vec<Job> {
    let mut jobs = Vec::new();
    for line in listing.lines() {
        let [raw_id, id, state, seconds, held, asked, used, name] =
            Vec::from_iter(line.splitn(8, '|'))[..]
        else {
            continue;
        };
        if raw_id.contains('.') {
            add_step(&mut jobs, raw_id, used);
            continue;
        }
        let size = |resource| {
            amount(held, resource)
                .or(amount(asked, resource))
                .unwrap_or_default()
        };
        jobs.push(Job {
            raw_id: raw_id.into(),
            id: id.into(),
            name: name.into(),
            state: state.split(' ').take(1).collect(),
            seconds: seconds.parse().unwrap_or_default(),
            cores: size("cpu"),
            memory: size("mem"),
            ..Default::default()
        });
    }
    jobs
}

fn add_step(jobs: &mut [Job], step: &str, used: &str) {
    let id = step.split('.').next();
    let cpu = used
        .split(',')
        .find_map(|it| duration(it.strip_prefix("cpu=")?));
    if let Some(job) = jobs
        .iter_mut()
        .rfind(|job| id == Some(&job.raw_id) || id == Some(&job.id))
    {
        job.cpu_seconds = job.cpu_seconds.into_iter().chain(cpu).reduce(|a, b| a + b);
        job.memory_used = job
            .memory_used
            .into_iter()
            .chain(amount(used, "mem"))
            .reduce(f64::max);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_has_the_time_of_all_its_steps_and_the_memory_of_the_largest() {
        let jobs = read(
            "7|5_2|CANCELLED by 0|60|cpu=2,mem=1G|cpu=1||a|b\n\
             7.batch|5_2.batch|CANCELLED|60|cpu=2||cpu=00:00:10,mem=2M|batch\n\
             7.0|5_2.0|COMPLETED|50|cpu=2||cpu=00:01:20,mem=1M|step\n\
             8|8|PENDING|0||cpu=4,mem=1M||waits\n",
        );
        let [ended, waiting] = &jobs[..] else {
            panic!("{jobs:?}")
        };
        assert_eq!(
            (&*ended.id, &*ended.name, &*ended.state),
            ("5_2", "a|b", "CANCELLED")
        );
        assert_eq!(
            (ended.cpu_seconds, ended.memory_used),
            (Some(90.0), Some(2097152.0))
        );
        assert_eq!((waiting.cores, waiting.cpu_seconds), (4.0, None));
    }
}
