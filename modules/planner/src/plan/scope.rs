//! Which hosts a plan is about, and what it does with them.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

#[derive(Clone, Debug)]
pub enum Scope {
    Everything,
    /// Changes only these hosts, and removes nothing.
    Limit(BTreeSet<String>),
    Rebuild {
        hosts: BTreeSet<String>,
        /// A name or id, in place of each host's image.
        image: Option<String>,
        batch_size: NonZeroUsize,
    },
    Reboot {
        hosts: BTreeSet<String>,
        batch_size: NonZeroUsize,
        reason: Option<String>,
    },
    /// What the deploy host does, and shows, before control rebuilds these hosts.
    ViaSlurm(BTreeSet<String>),
    /// Control gives these hosts, which are in the pool or being replaced, a server, where they have none.
    Launch(BTreeSet<String>),
    /// Control deletes such hosts' servers, and whatever their launches left.
    Release(BTreeSet<String>),
}

impl Scope {
    /// A limit may hold a host that has left the cluster's groups, which it must not read as removed.
    pub fn within(&self, spec: &Spec) -> Self {
        let mut scope = self.clone();
        match &mut scope {
            Self::Limit(hosts) => hosts.retain(|host| spec.nodes.contains_key(host)),
            Self::Launch(hosts) | Self::Release(hosts) => {
                hosts.retain(|host| spec.is_controls_to_make(host))
            }
            _ => {}
        }
        scope
    }

    pub(crate) fn check_fits(&self, spec: &Spec) -> Result<(), Faults> {
        if spec.is_absent() && self.hosts().is_some() {
            let problem = "absent removes the whole cluster; run provision.yml, without --limit";
            return Err(Faults::one("cluster_state", problem));
        }
        Ok(())
    }

    pub fn covers(&self, host: &str) -> bool {
        self.hosts().is_none_or(|hosts| hosts.contains(host))
    }

    /// `None` for everything.
    pub fn hosts(&self) -> Option<&BTreeSet<String>> {
        match self {
            Self::Everything => None,
            Self::Limit(hosts)
            | Self::Rebuild { hosts, .. }
            | Self::Reboot { hosts, .. }
            | Self::ViaSlurm(hosts)
            | Self::Launch(hosts)
            | Self::Release(hosts) => Some(hosts),
        }
    }

    pub(crate) fn is_run_by_control(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Release(_))
    }
}
