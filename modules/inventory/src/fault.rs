//! What is wrong with an inventory, gathered so that the user reads all of it at once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use muster_slurm::hostlist;

/// The same fault on many hosts is one entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Faults(BTreeMap<(String, String), BTreeSet<String>>);

impl Faults {
    pub fn one(variable: &str, problem: impl Into<String>) -> Self {
        let mut faults = Self::default();
        faults.add(variable, problem);
        faults
    }

    /// A fault of the whole cluster.
    pub fn add(&mut self, variable: &str, problem: impl Into<String>) {
        self.0.entry((variable.into(), problem.into())).or_default();
    }

    pub fn add_for(&mut self, host: &str, variable: &str, problem: impl Into<String>) {
        let hosts = self.0.entry((variable.into(), problem.into())).or_default();
        hosts.insert(host.to_owned());
    }

    /// A variable that could not be read counts as unset, which is no second fault. Cluster-wide
    /// variables are read on control.
    pub(crate) fn and_unexplained(mut self, later: Self, control: &str) -> Self {
        let mut unread = BTreeSet::new();
        for ((variable, _), hosts) in &self.0 {
            unread.extend(
                hosts
                    .iter()
                    .map(|host| (host.clone(), setting(variable).to_owned())),
            );
        }
        for ((variable, problem), hosts) in later.0 {
            let is_new = |host: &str| !unread.contains(&(host.into(), setting(&variable).into()));
            if hosts.is_empty() && is_new(control) {
                self.add(&variable, &problem);
            }
            for host in hosts.iter().filter(|host| is_new(host)) {
                self.add_for(host, &variable, &problem);
            }
        }
        self
    }

    pub(crate) fn forget(&mut self, settings: &[&str]) {
        self.0
            .retain(|(variable, _), _| !settings.contains(&setting(variable)));
    }

    pub fn with(mut self, others: &Self) -> Self {
        for (fault, hosts) in &others.0 {
            self.0
                .entry(fault.clone())
                .or_default()
                .extend(hosts.clone());
        }
        self
    }

    /// One line that starts with the trouble.
    pub fn in_short(&self) -> String {
        let parts = self
            .0
            .keys()
            .map(|(variable, problem)| match variable.contains(' ') {
                true => format!("{variable}: {problem}"),
                false => format!("{problem} ({variable})"),
            });
        Vec::from_iter(parts).join("; ")
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() {
            Ok(value)
        } else {
            Err(self)
        }
    }
}

/// The top-level variable of a path, with those that stand in for each other as one.
fn setting(path: &str) -> &str {
    match path.split(['.', '[']).next().unwrap_or_default() {
        "node_image_id" | "node_image_pattern" => "node_image_name",
        "node_flavor_id" => "node_flavor_name",
        "cluster_key_pair" => "cluster_ssh_keys",
        variable => variable,
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Nothing was changed, because of this:")?;
        for ((variable, problem), hosts) in &self.0 {
            write!(f, "\n  - {variable}")?;
            if !hosts.is_empty() {
                write!(f, " on {}", hostlist::fold(hosts))?;
            }
            write!(f, ": {problem}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Faults {}

/// Takes a variable and its problem, for a host that the caller knows.
pub(crate) type Report<'a> = dyn FnMut(&str, &str) + 'a;
