//! The `slurm_usage` module.

use anyhow::{Result, ensure};
use chrono::DateTime;
use muster_protocol::failure::Failure;
use muster_protocol::{Module, Program, Task};
use muster_requests::slurm_usage::Args;
use muster_slurm::usage::{SACCT, Tally, Usage};

use crate::system::slurm::sacctmgr::Sacctmgr;

/// sacct holds all that it is asked for in memory, and slurmdbd refuses an answer of some gigabytes.
const SECONDS_AT_ONCE: i64 = 14 * 86_400;
const MOST_YEARS: i64 = 10;

pub struct SlurmUsage;

impl Module for SlurmUsage {
    const NAME: &str = "slurm_usage";
    const EXAMPLES: &str = "
- name: Sum up the year 2026
  muster.hpc.slurm_usage:
    start: 1767225600
    end: 1798761600
  register: usage
";
    type Args = Args;
    type Output = Usage;

    fn run(Args { start, end }: Args, _: &mut Task) -> Result<Usage> {
        ensure!(
            (0..end).contains(&start) && end - start <= MOST_YEARS * 366 * 86_400,
            Failure::input(format!(
                "The period must start before it ends, and be at most {MOST_YEARS} years long."
            ))
        );
        let accounts = Sacctmgr::default().show(
            &["association", "User=", "WOPLimits"],
            ["Account", "ParentName"],
        )?;
        let mut tally = Tally::new(
            start,
            end,
            accounts.into_iter().map(|[name, parent]| (name, parent)),
        );
        let now = chrono::Utc::now().timestamp();
        for from in (start..end.min(now)).step_by(SECONDS_AT_ONCE as usize) {
            let until = end.min(now).min(from + SECONDS_AT_ONCE);
            let [first, last] = [from, until].map(|it| {
                DateTime::from_timestamp(it, 0)
                    .unwrap_or_default()
                    .naive_utc()
            });
            let sacct = Program::new(SACCT[0])
                .args(&SACCT[1..])
                .env("TZ", "UTC")
                .env("SLURM_TIME_FORMAT", "%s");
            let times = [("start", first), ("end", last)]
                .map(|(name, it)| format!("--{name}time={}T{}", it.date(), it.time()));
            tally.add(&sacct.args(times).run()?, from..until);
        }
        Ok(tally.finish())
    }
}
