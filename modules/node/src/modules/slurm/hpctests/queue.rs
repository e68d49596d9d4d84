//! Waits for jobs to end, which `sbatch --wait` would notice up to half a minute late.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use muster_protocol::Program;
use muster_slurm::state::JobState;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The controller may be busy or restarting. It remembers a job's end for five minutes.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

/// One user's jobs. The threads that wait for them share each answer of `squeue`.
pub struct Queue {
    user: String,
    latest: Mutex<Option<Listing>>,
}

struct Listing {
    asked: Instant,
    /// By the job's number.
    states: Result<BTreeMap<String, String>, String>,
}

impl Queue {
    pub fn of(user: &str) -> Self {
        Self {
            user: user.to_owned(),
            latest: Mutex::default(),
        }
    }

    /// The state in which the job has ended, as Slurm names it.
    pub fn end_of(&self, job: &str) -> Result<String> {
        let started = Instant::now();
        let mut heard = started;
        loop {
            let looked = Instant::now();
            thread::sleep((started.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
            match self.state_since(looked, job) {
                Ok(state) => {
                    let state = state.with_context(|| format!("Slurm has forgotten job {job}"))?;
                    if let JobState::Other(_) = state.as_str().into() {
                        return Ok(state);
                    }
                    heard = Instant::now();
                }
                Err(error) if heard.elapsed() > LONGEST_SILENCE => return Err(error),
                Err(_) => {}
            }
        }
    }

    fn state_since(&self, moment: Instant, job: &str) -> Result<Option<String>> {
        let mut latest = self.latest.lock().expect("a job's thread does not panic");
        latest.take_if(|it| it.asked < moment);
        let listing = latest.get_or_insert_with(|| Listing {
            asked: Instant::now(),
            states: self.states().map_err(|error| format!("{error:#}")),
        });
        let states = listing.states.as_ref().map_err(|why| anyhow!("{why}"))?;
        Ok(states.get(job).cloned())
    }

    fn states(&self) -> Result<BTreeMap<String, String>> {
        let listed = Program::new("squeue")
            .args(["--all", "--noheader", "--states=all", "--format=%i %T"])
            .args(["--user", &self.user])
            .run()?;
        let states = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(states
            .map(|(job, state)| (job.into(), state.into()))
            .collect())
    }
}
