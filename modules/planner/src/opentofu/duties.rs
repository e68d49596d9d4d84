//! What control may do by itself on these clouds. The state keeps it, and control has an identity only while it does.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::observed::Flavor;

pub(super) const FORMAT: u32 = 1;

/// By name. `None` is one that the region does not have.
pub type Flavors = BTreeMap<String, Option<Flavor>>;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Duties {
    pub(super) format: u32,
    /// Each pool host, with the key of its template.
    pub pool: BTreeMap<String, String>,
    /// What a plan says of each template, by its key.
    pub templates: BTreeMap<String, String>,
    /// The lasting hosts of a rolling rebuild.
    pub rebuilds: BTreeSet<String>,
    /// Those of the pool.
    pub flavors: Vec<Flavor>,
    /// Those of all these hosts, by the key that the input gives each. The module fills their ids in.
    pub images: BTreeMap<String, Option<String>>,
    /// The module adds it.
    #[serde(default)]
    pub account: String,
}

impl Duties {
    pub fn has(&self, host: &str) -> bool {
        self.pool.contains_key(host) || self.rebuilds.contains(host)
    }
}
