//! How large the pool can grow, beside what the account allows.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Reach {
    pub cpus: u64,
    pub gpus: u64,
    pub quotas: Vec<QuotaUse>,
    /// Why the cloud did not tell its quotas.
    pub untold: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QuotaUse {
    pub name: String,
    /// The most that the pool can take of it.
    pub needed: u64,
    pub limit: u64,
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Together they can reach {} CPUs and {} GPUs.",
            self.cpus, self.gpus
        )?;
        for QuotaUse {
            name,
            needed,
            limit,
        } in &self.quotas
        {
            write!(f, "\n  quota {name}: {needed} of {limit}")?;
            if needed > limit {
                f.write_str(", so they cannot all run at once; have the quota raised")?;
            }
        }
        match &self.untold {
            Some(why) => write!(f, "\n  The account's quotas are not known: {why}"),
            None => Ok(()),
        }
    }
}
