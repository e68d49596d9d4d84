//! The planner: compares the spec with what was observed, and leaves the executor no choices.

mod addresses;
mod catalog;
mod credential;
mod draft;
mod found;
mod groups;
mod kept;
mod limits;
mod network;
mod ownership;
mod pairing;
mod pool;
mod ports;
mod public;
mod quotas;
mod rebuild;
mod review;
mod servers;
mod volumes;
mod way_in;
mod wiring;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

pub use catalog::{Images, image_names, image_variable, look_up_flavor, look_up_image};
pub use network::{advice_to_move, overlap};
pub use ownership::{Whereabouts, check as check_ownership};
pub use rebuild::batches;
pub use review::review;
pub use wiring::access_gateways;

use crate::fault::Faults;
use crate::observed::Observed;
use crate::plan::Plan;
use crate::spec::Spec;
use draft::Draft;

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
    },
    /// What the deploy host does, and shows, before control rebuilds these hosts.
    ViaSlurm(BTreeSet<String>),
    /// Control gives these pool hosts a server, where they have none.
    Launch(BTreeSet<String>),
    /// Control deletes these pool hosts' servers, and whatever their launches left.
    Release(BTreeSet<String>),
}

impl Scope {
    /// A limit may hold a host that has left the cluster's groups, which it must not read as removed.
    pub fn within(&self, spec: &Spec) -> Self {
        let mut scope = self.clone();
        match &mut scope {
            Self::Limit(hosts) => hosts.retain(|host| spec.nodes.contains_key(host)),
            Self::Launch(hosts) | Self::Release(hosts) => {
                hosts.retain(|host| spec.is_in_pool(host))
            }
            _ => {}
        }
        scope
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

    fn is_controls(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Release(_))
    }
}

pub fn plan(spec: &Spec, observed: &Observed, scope: &Scope) -> Result<Plan, Faults> {
    check_ownership(spec, observed)?;
    check_whole(spec, scope)?;
    let scope = &scope.within(spec);
    let mut draft = Draft::new(spec, observed, scope);
    match scope {
        _ if spec.is_absent() => remove(&mut draft),
        Scope::Rebuild {
            hosts,
            image,
            batch_size,
        } => {
            network::check_unmoved(&mut draft);
            rebuild::plan(&mut draft, hosts, image.as_deref(), *batch_size);
            let bindings = volumes::bind(&mut Draft::new(spec, observed, scope));
            kept::list_kept(&mut draft, &bindings, &Default::default());
        }
        Scope::Reboot { hosts, batch_size } => rebuild::reboot(&mut draft, hosts, *batch_size),
        Scope::ViaSlurm(hosts) => {
            credential::plan(&mut draft);
            rebuild::via_slurm(&mut draft, hosts);
        }
        Scope::Launch(_) => pool::launch(&mut draft),
        Scope::Release(_) => pool::release(&mut draft),
        Scope::Everything | Scope::Limit(_) => converge(&mut draft),
    }
    draft.finish()
}

fn check_whole(spec: &Spec, scope: &Scope) -> Result<(), Faults> {
    if spec.is_absent() && scope.hosts().is_some() {
        let problem = "absent removes the whole cluster; run provision.yml, without --limit";
        return Err(Faults::one("cluster_state", problem));
    }
    Ok(())
}

/// What is given up comes first, so that its volumes, addresses and quota are free for what is wanted.
fn converge(draft: &mut Draft) {
    credential::plan(draft);
    found::plan(draft);
    let bindings = volumes::bind(draft);
    let wiring = wiring::resolve(draft);
    network::check_unmoved(draft);
    let network = network::provide(draft);
    let fabric = [Vec::from_iter(network), groups::provide(draft)].concat();
    let departures = servers::retire(draft, &wiring);
    let released = volumes::release(draft, &bindings, &departures, network);
    let before = ports::Before {
        fabric: &fabric,
        departures: &departures,
        released: &released,
    };
    let mut ports = ports::retire(draft, &wiring, &before);
    let freed = public::retire(draft, &ports);
    ports::provide_all(draft, &mut ports, &before, &freed);
    let arrivals = servers::provide(draft, network, &departures, &released, &ports);
    let public = public::provide(draft, &ports, &freed, network);
    let unplugged = [fabric, ports.all_steps(), public].concat();
    volumes::provide(draft, &bindings, &arrivals, &released);
    groups::remove_unwanted(draft, &unplugged);
    network::remove_unwanted(draft, unplugged);
    kept::delete_named(draft, &bindings, &released, &[]);
    kept::list_kept(draft, &bindings, &released);
    kept::warn_of_undeleted(draft);
    servers::warn_of_untouched(draft);
    draft.put_way_in_last();
    if draft.spec.vars.cluster_rebuild_outdated {
        rebuild::outdated(draft);
    }
    quotas::check(draft);
}

fn remove(draft: &mut Draft) {
    credential::plan(draft);
    found::plan(draft);
    let wiring = Default::default();
    let departures = servers::retire(draft, &wiring);
    let bindings = volumes::bind(draft);
    let released = volumes::release(draft, &bindings, &departures, None);
    // Any node may have the homes mounted.
    kept::delete_named(draft, &bindings, &released, &departures.steps());
    kept::list_kept(draft, &bindings, &released);
    let before = ports::Before {
        fabric: &[],
        departures: &departures,
        released: &released,
    };
    let ports = ports::retire(draft, &wiring, &before);
    let unplugged = [
        departures.steps(),
        ports.all_steps(),
        public::retire(draft, &ports).into_values().collect(),
    ]
    .concat();
    groups::remove_unwanted(draft, &unplugged);
    network::remove_unwanted(draft, unplugged);
}
