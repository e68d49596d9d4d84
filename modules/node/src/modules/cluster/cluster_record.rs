//! The `cluster_record` module.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use muster_protocol::{Module, Task};
use muster_requests::cluster_record::{APPLIED, Applied, Args, LEASE, Record, Run};

use crate::system::files::stored::Stored;
use crate::system::mounts;

const MOST_RUNS: usize = 200;

pub struct ClusterRecord;

impl Module for ClusterRecord {
    const NAME: &str = "cluster_record";
    const EXAMPLES: &str = "
- name: See who last changed the cluster
  muster.hpc.cluster_record:
    state_dir: /var/lib/state
  register: applied
";
    type Args = Args;
    type Output = Record;

    fn run(args: Args, task: &mut Task) -> Result<Record> {
        let is_mounted = mounts::source_at(&args.state_dir.to_string_lossy())?.is_some();
        let add = args.add.filter(|_| !task.check_mode);
        Ok(Record {
            last: if is_mounted {
                newest(&args.state_dir, add)?
            } else {
                None
            },
            now: UNIX_EPOCH.elapsed()?.as_secs(),
            lease: lease().with_context(|| format!("cannot read {LEASE}"))?,
        })
    }
}

/// Whether a run holds the lease, and whether it has yet to record that it has configured the nodes.
pub fn run_under_way(state_dir: &Path) -> Result<(bool, bool)> {
    let Some(terms) = lease()? else {
        return Ok((false, false));
    };
    let applied = Applied {
        runs: Vec::from_iter(newest(state_dir, None)?),
    };
    Ok((true, applied.lacks_run_of(&terms)))
}

fn newest(state_dir: &Path, add: Option<Run>) -> Result<Option<Run>> {
    let path = state_dir.join(APPLIED);
    let file = Stored::private(&path, "delete it, which forgets only who ran what");
    let lock = File::open(state_dir)?;
    lock.lock()?;
    let mut applied: Applied = file.read()?;
    if let Some(run) = add {
        applied.runs.insert(0, run);
        applied.runs.truncate(MOST_RUNS);
        file.write(&applied)?;
    }
    Ok(applied.runs.into_iter().next())
}

fn lease() -> Result<Option<String>> {
    let mut file = match File::open(LEASE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    match file.try_lock_shared() {
        Ok(()) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
        Err(TryLockError::WouldBlock) => {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
        }
    }
}
