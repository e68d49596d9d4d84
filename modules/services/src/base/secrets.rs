use std::collections::BTreeMap;

use muster_planner::resolved::ClusterValues;
use muster_protocol::Secret;
use muster_protocol::faults::Faults;
use muster_requests::cluster_secrets;
use muster_requests::node_facts::Facts;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::context::Context;
use crate::manifest::Manifest;
use crate::service::{Compiled, Place, Service};

/// The deploy host asks control for them before it compiles the rest, so they are in no manifest.
pub struct Secrets;

/// The cluster's secrets, kept on control's state volume.
///
/// It generates what the state volume lacks, and gives hooks and templates `secrets_store`.
///
/// A variable overrides the stored secret for as long as it is set. Set it for control, and keep it in a vault.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The munge key, in base64.
    secrets_munge_key: Option<Secret>,
    /// The password of Slurm's account in MariaDB.
    secrets_database_password: Option<Secret>,
    /// Private host keys in OpenSSH's format, by host; the key `login` stands for every login node.
    secrets_host_keys: BTreeMap<String, Secret>,
    /// How many numbered accounts, `guest001` and on, there are; at most 999. Their passphrases are in the
    /// environment's `.muster/guests.csv`.
    #[schemars(range(max = 999))]
    basic_users_guest_count: u32,
    /// One passphrase for all guests, in place of one generated for each.
    basic_users_guest_passphrase: Option<Secret>,
}

impl Settings {
    fn overrides(&self) -> cluster_secrets::Args {
        cluster_secrets::Args {
            munge_key: self.secrets_munge_key.clone(),
            database_password: self.secrets_database_password.clone(),
            host_keys: self.secrets_host_keys.clone(),
            guest_count: self.basic_users_guest_count,
            guest_passphrase: self.basic_users_guest_passphrase.clone(),
            ..Default::default()
        }
    }

    pub fn request(
        &self,
        cluster: &ClusterValues,
        facts: &BTreeMap<String, Facts>,
    ) -> cluster_secrets::Args {
        let hosts = cluster.host_keys.iter().map(|keys| cluster_secrets::Host {
            host: keys.host.clone(),
            login: keys.login,
            principals: keys.principals.clone(),
            own_key: facts
                .get(&keys.host)
                .and_then(|it| Some(it.machine.as_ref()?.host_key.clone())),
        });
        cluster_secrets::Args {
            state_dir: cluster.state_dir.clone().into(),
            state_volume_id: String::from_iter(
                cluster.state_volume_id.as_ref().map(ToString::to_string),
            ),
            hosts: hosts.collect(),
            end_jobs: cluster.end_jobs,
            leaves_nodes_out: !cluster.outside_limit.is_empty(),
            ..self.overrides()
        }
    }
}

impl Service for Secrets {
    const ROLE: &str = "secrets";
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        // Whether each is a node's name is known only beside the cloud.
        let hosts = settings
            .secrets_host_keys
            .keys()
            .map(|host| cluster_secrets::Host {
                host: host.clone(),
                login: false,
                principals: Vec::new(),
                own_key: None,
            });
        let overrides = cluster_secrets::Args {
            hosts: hosts.collect(),
            ..settings.overrides()
        };
        cluster_secrets::check(&overrides, faults);
    }

    fn compile(_: &Settings, _: &Context, _: &mut Manifest) -> Compiled {
        Ok(())
    }
}
