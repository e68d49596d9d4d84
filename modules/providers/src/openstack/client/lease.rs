//! Whether this run may write: its claim on the cluster must be fresh.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use tokio::time::sleep;

/// A run writes only this long after a renewal began; so whoever deletes its claim waits this long.
pub const TRUST: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Lease(Mutex<Hold>);

#[derive(Clone, Copy, Default)]
pub enum Hold {
    #[default]
    Nothing,
    /// The wall clock, since it goes on while a laptop sleeps.
    Since(SystemTime),
    Lost,
    Needless,
}

impl Lease {
    pub fn needless() -> Self {
        Self(Mutex::new(Hold::Needless))
    }

    pub fn set(&self, hold: Hold) {
        *self.0.lock().unwrap_or_else(|it| it.into_inner()) = hold;
    }

    pub async fn check(&self) -> Result<()> {
        loop {
            let hold = *self.0.lock().unwrap_or_else(|it| it.into_inner());
            match hold {
                Hold::Since(renewed) if renewed.elapsed().unwrap_or_default() < TRUST => {
                    return Ok(());
                }
                Hold::Needless => return Ok(()),
                Hold::Since(_) => sleep(Duration::from_millis(100)).await,
                Hold::Nothing => bail!("the cluster is not claimed"),
                Hold::Lost => {
                    bail!("this run has lost its claim on the cluster, and has stopped writing")
                }
            }
        }
    }
}
