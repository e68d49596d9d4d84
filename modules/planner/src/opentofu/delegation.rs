//! Which duties control has, and which a plan leaves it with.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;

use super::clouds::DUTIES;
use super::duties::{Duties, FORMAT, Flavors};
use super::names::image_key;
use super::state::{State, of_newer_muster};
use super::templates::{self, Keys};
use crate::catalog::variable;
use crate::control;
use crate::observed::Owned;
use crate::plan::Scope;

impl Duties {
    pub fn stored(state: &State) -> Result<Option<&Self>, Faults> {
        if state.get(DUTIES, "").is_none() {
            return Ok(None);
        }
        let read = || {
            state
                .record::<Self>(DUTIES)
                .filter(|it| it.format == FORMAT)
        };
        let duties = state.duties.get_or_init(read).as_ref();
        duties.map(Some).ok_or_else(of_newer_muster)
    }

    /// What a plan of this scope leaves control with.
    pub(super) fn wanted(
        spec: &Spec,
        (state, owned): (&State, &Owned),
        scope: &Scope,
        (flavors, keys): (&Flavors, &Keys),
    ) -> Result<Option<Self>, Faults> {
        let stored = Self::stored(state)?;
        let mut rebuilds = stored.map(|it| it.rebuilds.clone()).unwrap_or_default();
        match scope {
            _ if spec.is_absent() => return Ok(None),
            Scope::Everything => {
                let outdated =
                    BTreeSet::from_iter(control::rebuildable(spec, owned).map(|(it, _)| &it.name));
                rebuilds.retain(|host| outdated.contains(host));
            }
            Scope::ViaSlurm(hosts) => rebuilds.extend(hosts.iter().cloned()),
            _ => return Ok(stored.cloned()),
        }
        rebuilds.retain(|host| spec.nodes.get(host).is_some_and(|it| !it.pool));
        let (mut known, mut faults) = (BTreeMap::new(), Faults::default());
        for node in spec.pool() {
            for (place, pick) in node.flavors().enumerate() {
                match flavors.get(&pick.to_string()).and_then(Option::as_ref) {
                    Some(flavor) => _ = known.insert(&flavor.name, flavor),
                    None => faults.add_for(
                        &node.name,
                        &if place == 0 {
                            variable("flavor", pick)
                        } else {
                            "node_flavor_fallbacks".into()
                        },
                        format!("the region has no {pick}; choose another"),
                    ),
                }
            }
        }
        let nodes = spec
            .pool()
            .chain(rebuilds.iter().map(|host| &spec.nodes[host]));
        let duties = Self {
            format: FORMAT,
            pool: keys.clone(),
            templates: templates::descriptions(spec, keys),
            flavors: known.into_values().cloned().collect(),
            images: nodes.map(|it| (image_key(&it.image), None)).collect(),
            account: String::new(),
            rebuilds,
        };
        faults.or(Some(duties).filter(|it| !it.pool.is_empty() || !it.rebuilds.is_empty()))
    }

    /// The pool's hosts that are new, or whose settings have changed, since the plan that stored the duties.
    pub(super) fn unprepared(stored: Option<&Self>, spec: &Spec) -> BTreeSet<String> {
        let mut keys = templates::keys(spec);
        keys.retain(|host, key| stored.is_none_or(|it| it.pool.get(host) != Some(key)));
        keys.into_keys().collect()
    }
}
