//! What each cloud's client does, and what it is told.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde_json::Value;

#[async_trait(?Send)]
pub trait Compute {
    /// Every server with the cluster's id that is not gone for good: OpenTofu's, and the pool's.
    async fn servers(&self) -> Result<Vec<Server>>;

    /// Makes a pool host's server. A failure of the class `NoRoom` leaves none, so another flavor can be tried.
    async fn create(&self, new: &NewServer) -> Result<()>;

    /// Gives one of OpenTofu's servers a new root disk, user data and tags, so that OpenTofu finds no drift. It keeps
    /// its id, addresses and data volumes.
    async fn rebuild(&self, old: &Server, new: &NewServer) -> Result<()>;

    /// Returns when its interface and address are free for the host's next server.
    async fn delete(&self, server: &Server) -> Result<()>;

    async fn set_tag(&self, server: &Server, name: &str, value: &str) -> Result<()>;

    /// `None` when the region has no such flavor. Only a deploy host asks this and what follows.
    async fn flavor(&self, name: &str) -> Result<Option<Flavor>>;

    /// The quotas that such a server draws on, where the cloud tells them.
    async fn quotas(&self, demand: &Demand) -> Result<Vec<Quota>>;

    /// Refuses a name that the cloud would not take, or that an image has. Returns the variable and the value by
    /// which an inventory will name the image.
    async fn check_image_name(&self, name: &str) -> Result<(&'static str, String)>;

    /// Stops the server, and returns when servers can boot the image. The image outlasts the server's cluster.
    async fn save_image(&self, server: &Server, name: &str) -> Result<()>;
}

/// Where a cluster is, and who asks.
#[derive(Clone, Debug)]
pub struct Settings {
    pub caller: Caller,
    pub cluster_name: String,
    /// The start of the names of the cluster's resources.
    pub prefix: String,
    /// The value of the tag `muster_id`.
    pub cluster_id: String,
    pub region: String,
    /// Google Cloud's project or Azure's subscription; on AWS the profile, which control has not.
    pub cloud: Option<String>,
    /// On Azure, the group that holds the servers.
    pub resource_group: String,
    /// On Azure, the inventory's existing group, if it names one.
    pub existing_resource_group: Option<String>,
    pub endpoints: Endpoints,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caller {
    /// It signs in as OpenTofu's provider does.
    DeployHost,
    /// It has its server's identity, and nothing else.
    Control,
}

/// Base URLs without a closing slash. `None` is the cloud's own.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub compute: Option<String>,
    pub metadata: Option<String>,
    pub sign_in: Option<String>,
    pub quotas: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// As OpenTofu's state has it.
    pub id: String,
    /// The cloud's name for it; on AWS the tag `Name`.
    pub name: String,
    /// Whatever else the client needs to find it again, such as its URL.
    pub link: String,
    pub flavor: String,
    pub state: State,
    pub started: Option<DateTime<Utc>>,
    /// On Google Cloud, its metadata.
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Starting,
    Running,
    /// Also on its way there.
    Stopped,
    Deleting,
    Failed(String),
}

/// It has no `Debug`, since the user data holds a host key.
pub struct NewServer<'a> {
    pub host: &'a str,
    /// The host's entry in the module's `local.launches`.
    pub launch: &'a Value,
    /// A rebuild keeps the flavor that the server has.
    pub flavor: &'a str,
    /// As the module's `local.images` has it.
    pub image: &'a str,
    pub user_data: &'a str,
    /// Muster's own, which come on top of those that the launch has.
    pub tags: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flavor {
    pub vcpus: u32,
    pub ram_mib: u64,
    pub gpus: u32,
}

/// A kind of pool server.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub flavor: String,
    pub is_spot: bool,
    /// `node_gpu_type`.
    pub gpu_type: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// As the cloud's console has it.
    pub name: String,
    pub counts: Unit,
    pub limit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Cpus,
    Gpus,
}
