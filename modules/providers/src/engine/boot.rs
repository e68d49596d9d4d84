//! A new root disk's user data and throwaway host key.

use anyhow::Result;
use muster_inventory::spec::{Node, Spec};
use muster_planner::cloud_config;
use muster_planner::observed::{HostKeys, Observed};
use muster_planner::planner::access_gateways;
use muster_protocol::Secret;
use serde::{Deserialize, Serialize};
use ssh_key::rand_core::OsRng;
use ssh_key::{Algorithm, LineEnding, PrivateKey};

/// What a new root disk first boots with. It is made when the step runs, and is in no plan.
#[derive(Clone, Deserialize, Serialize)]
pub struct Boot {
    pub user_data: Secret,
    pub host_key: String,
}

impl Boot {
    pub fn new(spec: &Spec, observed: &Observed, node: &Node) -> Result<Self> {
        let key = PrivateKey::random(&mut OsRng, Algorithm::Ed25519)?;
        let host_key = key.public_key().to_openssh()?;
        let user_data = cloud_config::render(
            spec,
            node,
            &access_gateways(spec, observed, node),
            &key.to_openssh(LineEnding::LF)?,
            &host_key,
        );
        Ok(Self {
            user_data: user_data.into(),
            host_key,
        })
    }

    pub fn host_keys(&self) -> HostKeys {
        HostKeys {
            throwaway: Some(self.host_key.clone()),
            lasting: Vec::new(),
        }
    }
}
