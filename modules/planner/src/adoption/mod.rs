//! Taking over a cluster that Terraform built: finding which of its resources each part of the
//! inventory means. The result is the cloud as it will be once they have the cluster's mark, so the
//! planner treats them as it treats any others.

mod hosts;
mod marks;
mod shared;

use std::collections::BTreeSet;

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

use crate::observed::networking::{Kind, Networking};
use crate::observed::{Adopted, Adoption, NetworkId, Observed};

const VARIABLE: &str = "cluster_adopt";

pub struct Source<'a> {
    /// The ids of what Terraform's state manages; `None` to go by names alone.
    pub managed: Option<BTreeSet<String>>,
    /// The host keys that are known for any of these names and addresses.
    pub host_keys: &'a dyn Fn(&[String]) -> Vec<String>,
}

struct Search<'a> {
    spec: &'a Spec,
    source: &'a Source<'a>,
    observed: &'a Observed,
    networking: &'a Networking,
    own_network: Option<NetworkId>,
    found: Vec<Adoption>,
    faults: Faults,
}

pub fn assume(spec: &Spec, observed: &Observed, source: &Source) -> Result<Observed, Faults> {
    let Some(networking) = observed.networking() else {
        return Ok(observed.clone());
    };
    let owned = observed.owned_by(&spec.mark);
    let own_network = owned.network.map(|it| it.id.clone());
    let mut search = Search {
        spec,
        source,
        observed,
        networking,
        own_network,
        found: Vec::new(),
        faults: Faults::default(),
    };
    let waiting = spec
        .nodes
        .values()
        .filter(|node| !owned.servers.contains_key(&*node.name));
    let pairs = Vec::from_iter(waiting.filter_map(|node| Some((node, search.server_of(node)?))));
    if !owned.servers.contains_key(&*spec.control)
        && pairs.iter().all(|(node, _)| node.name != spec.control)
    {
        let names = search.server_names(&spec.nodes[&spec.control]).join(", ");
        let problem = format!(
            "no server to adopt is named {names}; give control the name of its server, or remove {VARIABLE} for a new cluster"
        );
        search.faults.add_for(&spec.control, VARIABLE, problem);
    }
    if !pairs.is_empty() {
        search.network();
        search.groups();
    }
    for (node, server) in pairs {
        search.ports(node, server);
        search.volumes(node, server);
        search.server(node, server);
    }
    let mut assumed = observed.clone();
    search
        .found
        .iter()
        .for_each(|it| marks::apply(spec, &mut assumed, &it.resource));
    assumed.adoptions = search.found;
    search.faults.or(assumed)
}

impl Search<'_> {
    fn is_managed(&self, id: &str) -> bool {
        self.source
            .managed
            .as_ref()
            .is_none_or(|ids| ids.contains(id))
    }

    fn is_in_state(&self, id: &str) -> bool {
        self.source.managed.is_some() && self.is_managed(id)
    }

    fn take(&mut self, kind: Kind, name: &str, id: &str, role: impl ToString, resource: Adopted) {
        if let Some(other) = self.found.iter().find(|it| it.id == id) {
            let problem = format!(
                "the {} {name} would be both {} and {}; rename one",
                kind.noun(),
                other.role,
                role.to_string()
            );
            self.faults.add(VARIABLE, problem);
        }
        self.found.push(Adoption {
            kind,
            name: name.to_owned(),
            id: id.to_owned(),
            role: role.to_string(),
            resource,
        });
    }

    fn one<T: Copy>(
        &mut self,
        what: &str,
        candidates: impl Iterator<Item = T>,
        id: fn(T) -> String,
    ) -> Option<T> {
        let candidates = Vec::from_iter(candidates);
        if candidates.len() > 1 {
            let ids = Vec::from_iter(candidates.into_iter().map(id)).join(", ");
            self.faults.add(
                VARIABLE,
                format!("several resources could be {what} ({ids}); rename the others"),
            );
            return None;
        }
        candidates.first().copied()
    }
}
