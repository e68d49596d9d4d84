//! The planner: compares the spec with what was observed, and leaves the executor no choices.

mod catalog;
mod draft;
mod network;
mod ownership;
mod rebuild;
mod servers;
mod volumes;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

pub use network::overlap;
pub use ownership::{Whereabouts, check as check_ownership};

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
}

impl Scope {
    fn covers(&self, host: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Limit(hosts) | Self::Rebuild { hosts, .. } => hosts.contains(host),
        }
    }
}

pub fn plan(spec: &Spec, observed: &Observed, scope: &Scope) -> Result<Plan, Faults> {
    check_ownership(spec, observed)?;
    let mut draft = Draft::new(spec, observed, scope);
    match (scope, spec.is_absent()) {
        (Scope::Everything, true) => remove(&mut draft),
        (_, true) => {
            let problem = "absent removes the whole cluster; run provision.yml, without --limit";
            return Err(Faults::one("cluster_state", problem));
        }
        (
            Scope::Rebuild {
                hosts,
                image,
                batch_size,
            },
            false,
        ) => {
            rebuild::plan(&mut draft, hosts, image.as_deref(), *batch_size);
            let bindings = volumes::bind(&mut Draft::new(spec, observed, scope));
            volumes::list_kept(&mut draft, &bindings, &Default::default());
        }
        (_, false) => converge(&mut draft),
    }
    draft.finish()
}

/// What is given up comes first, so that its volumes and addresses are free for what is wanted.
fn converge(draft: &mut Draft) {
    let bindings = volumes::bind(draft);
    let network = network::provide(draft);
    let departures = servers::retire(draft);
    let released = volumes::release(draft, &bindings, &departures);
    let arrivals = servers::provide(draft, network, departures, &released);
    volumes::provide(draft, &bindings, &arrivals, &released);
    volumes::delete_named(draft, &bindings, &released);
    volumes::list_kept(draft, &bindings, &released);
}

fn remove(draft: &mut Draft) {
    let departures = servers::retire(draft);
    let bindings = volumes::bind(draft);
    let released = volumes::release(draft, &bindings, &departures);
    volumes::delete_named(draft, &bindings, &released);
    volumes::list_kept(draft, &bindings, &released);
    network::remove(draft, departures.steps());
}
