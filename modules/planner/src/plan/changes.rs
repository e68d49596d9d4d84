//! The changes of a plan, and the steps that each holds.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{Mark, Spec, VolumeKey};
use muster_inventory::vars::Provider;
use serde::Serialize;

use super::interruption::Interruption;
use super::op::Op;
use super::reach::Reach;
use super::scope::Scope;
use crate::observed::networking::Kind;
use crate::observed::{Observed, Owned};

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub cluster: Mark,
    pub provider: Provider,
    pub location: String,
    pub changes: Vec<Change>,
    /// How many servers in scope need no change; one in error is not among them.
    pub unchanged: usize,
    /// Data volumes and shares that no host uses, by name.
    pub kept: BTreeMap<String, u32>,
    /// Hosts that a rebuild would change, by what differs.
    pub outdated: BTreeMap<String, BTreeSet<String>>,
    pub warnings: Vec<String>,
    /// Those warnings that a person must have seen.
    #[serde(skip)]
    pub risks: Vec<Risk>,
    pub interruption: Option<Interruption>,
    /// Only on the clouds that OpenTofu drives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Reach>,
}

#[derive(Clone, Debug)]
pub struct Risk {
    pub variable: String,
    pub sentence: String,
}

impl Risk {
    pub fn new(variable: impl Into<String>, sentence: String) -> Self {
        let variable = variable.into();
        Self { variable, sentence }
    }
}

impl Plan {
    pub fn empty(spec: &Spec, observed: &Observed) -> Self {
        Self {
            cluster: spec.mark.clone(),
            provider: spec.vars.cluster_provider,
            location: observed.location.clone(),
            changes: Vec::new(),
            unchanged: 0,
            kept: BTreeMap::new(),
            outdated: BTreeMap::new(),
            warnings: Vec::new(),
            risks: Vec::new(),
            interruption: None,
            reach: None,
        }
    }

    pub(crate) fn count_unchanged(&mut self, owned: &Owned, scope: &Scope) {
        let changed =
            BTreeSet::from_iter(
                self.changes
                    .iter()
                    .filter_map(|change| match &change.subject {
                        Subject::Server { host } | Subject::Port { host, .. } => Some(&**host),
                        _ => None,
                    }),
            );
        let servers = owned.servers.iter();
        let in_scope = servers.filter(|(host, it)| scope.covers(host) && !it.is_in_error());
        self.unchanged = in_scope
            .filter(|(host, _)| !changed.contains(*host))
            .count();
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.changes.iter().flat_map(|change| &change.steps)
    }

    /// The hosts whose servers, ports or volumes it changes.
    pub fn hosts(&self) -> BTreeSet<&str> {
        // OpenTofu's changes have no steps.
        let is_applied = |it: &&Change| {
            !it.steps.is_empty() || (self.provider.is_commercial() && it.reason != Reason::ViaSlurm)
        };
        let changes = self.changes.iter().filter(is_applied);
        let hosts = changes.filter_map(|change| match &change.subject {
            Subject::Server { host } | Subject::Port { host, .. } => Some(&**host),
            Subject::Volume(key) => key.host.as_deref(),
            _ => None,
        });
        hosts.collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub subject: Subject,
    pub action: Action,
    pub reason: Reason,
    pub fields: Vec<Field>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    /// One that is adopted or left over, and so known by the cloud's name for it.
    Found {
        resource: Kind,
        name: String,
        id: String,
    },
    /// Control's, for the provider.
    Credential,
    /// What control launches pool servers from, on the clouds that OpenTofu drives.
    Pool,
    Image {
        name: String,
    },
    Network,
    SecurityGroup {
        name: String,
    },
    Port {
        number: u32,
        host: String,
    },
    Server {
        host: String,
    },
    /// Named by its address, or by its host until it has one.
    PublicAddress {
        name: String,
    },
    Volume(VolumeKey),
    /// One that `existing` names.
    OtherVolume {
        name: String,
    },
    Share {
        name: String,
        owned_by_cluster: bool,
    },
    /// Any other that OpenTofu keeps, a site's own among them.
    Resource {
        address: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// It gets the cluster's mark, and is otherwise as it was.
    Adopt,
    Create,
    Update,
    /// The root disk is wiped; the server, its address and its data volumes stay.
    Rebuild,
    Replace,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The inventory asks for something that is missing or differs.
    Inventory,
    NotInInventory,
    Requested,
    Outdated,
    /// Control does it later, so the change has no steps.
    ViaSlurm,
    CannotChangeInPlace,
    ClusterAbsent,
    NamedForDeletion,
    LeftOver,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Field {
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    ForcesReplacement,
    Restarts,
    KeepsData,
    DestroysData,
    /// The port loses or lacks its security groups, and the inventory does not ask for that.
    Unfiltered,
}

impl Field {
    pub fn new(name: &str, from: Option<String>, to: Option<String>) -> Self {
        let name = name.to_owned();
        Self {
            name,
            from,
            to,
            effect: None,
        }
    }

    pub fn added(name: &str, value: impl ToString) -> Self {
        Self::new(name, None, Some(value.to_string()))
    }

    pub fn removed(name: &str, value: impl ToString) -> Self {
        Self::new(name, Some(value.to_string()), None)
    }

    pub fn changed(name: &str, from: impl ToString, to: impl ToString) -> Self {
        Self::new(name, Some(from.to_string()), Some(to.to_string()))
    }

    pub fn with(self, effect: Effect) -> Self {
        Self {
            effect: Some(effect),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct StepId(pub usize);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    pub id: StepId,
    /// The steps that must have succeeded; each has a lower id.
    pub after: Vec<StepId>,
    pub op: Op,
}
