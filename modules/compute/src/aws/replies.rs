//! The parts of EC2's replies that Muster reads.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Flavor, Server, State};

#[derive(Clone, Debug, Deserialize)]
pub struct Set<T> {
    #[serde(default = "Vec::new")]
    pub item: Vec<T>,
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self { item: Vec::new() }
    }
}

pub trait Page: DeserializeOwned {
    type Item;
    const LONGEST: u32;

    /// The items, and the next page's token.
    fn parts(self) -> (Vec<Self::Item>, Option<String>);
}

/// It must have its set, or any well-formed page would say that the cluster has no servers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instances {
    reservation_set: Set<Reservation>,
    next_token: Option<String>,
}

impl Page for Instances {
    type Item = Instance;
    const LONGEST: u32 = 1000;

    fn parts(self) -> (Vec<Instance>, Option<String>) {
        let reservations = self.reservation_set.item.into_iter();
        let instances = reservations.flat_map(|it| it.instances_set.item);
        (instances.collect(), self.next_token)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    pub instances_set: Set<Instance>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub instance_id: String,
    #[serde(default)]
    pub image_id: String,
    instance_type: String,
    instance_state: Named,
    #[serde(default)]
    pub state_reason: Reason,
    launch_time: Option<DateTime<Utc>>,
    #[serde(default)]
    tag_set: Set<Tag>,
    #[serde(default)]
    pub root_device_name: String,
    #[serde(default)]
    pub block_device_mapping: Set<Mapping>,
}

#[derive(Clone, Debug, Deserialize)]
struct Named {
    name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reason {
    pub code: String,
    pub message: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Pending,
    Running,
    Stopping,
    Stopped,
    ShuttingDown,
    Terminated,
}

impl Instance {
    pub fn phase(&self) -> Phase {
        match &*self.instance_state.name {
            "running" => Phase::Running,
            "stopping" => Phase::Stopping,
            "stopped" => Phase::Stopped,
            "shutting-down" => Phase::ShuttingDown,
            "terminated" => Phase::Terminated,
            _ => Phase::Pending,
        }
    }

    pub fn server(&self) -> Option<Server> {
        let state = match self.phase() {
            Phase::Pending => State::Starting,
            Phase::Running => State::Running,
            Phase::Stopping | Phase::Stopped => State::Stopped,
            Phase::ShuttingDown => State::Deleting,
            Phase::Terminated => return None,
        };
        let tags = self.tag_set.item.iter();
        let tags = BTreeMap::from_iter(tags.map(|it| (it.key.clone(), it.value.clone())));
        Some(Server {
            id: self.instance_id.clone(),
            name: tags.get("Name").unwrap_or(&self.instance_id).clone(),
            link: self.instance_id.clone(),
            flavor: self.instance_type.clone(),
            state,
            started: self.launch_time,
            tags,
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mapping {
    pub device_name: String,
    pub ebs: Option<Ebs>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ebs {
    /// In GiB. Only an image's mappings have it.
    pub volume_size: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Images {
    #[serde(default)]
    pub images_set: Set<Image>,
    next_token: Option<String>,
}

impl Page for Images {
    type Item = Image;
    const LONGEST: u32 = 1000;

    fn parts(self) -> (Vec<Image>, Option<String>) {
        (self.images_set.item, self.next_token)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    pub image_id: String,
    pub image_state: String,
    pub state_reason: Reason,
    pub source_instance_id: String,
    pub root_device_name: String,
    pub block_device_mapping: Set<Mapping>,
}

impl Image {
    /// The device and the size of each of its EBS volumes.
    pub fn volumes(&self) -> impl Iterator<Item = (&str, u32)> {
        let mappings = self.block_device_mapping.item.iter();
        mappings.filter_map(|it| Some((&*it.device_name, it.ebs.as_ref()?.volume_size?)))
    }

    pub fn root_size(&self) -> Option<u32> {
        let root = self.volumes().find(|it| it.0 == self.root_device_name);
        root.map(|it| it.1)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewImage {
    pub image_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tasks {
    #[serde(default)]
    replace_root_volume_task_set: Set<Task>,
    next_token: Option<String>,
}

impl Page for Tasks {
    type Item = Task;
    const LONGEST: u32 = 50;

    fn parts(self) -> (Vec<Task>, Option<String>) {
        (self.replace_root_volume_task_set.item, self.next_token)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewTask {
    pub replace_root_volume_task: Task,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub replace_root_volume_task_id: String,
    pub task_state: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceTypes {
    #[serde(default)]
    pub instance_type_set: Set<InstanceType>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceType {
    v_cpu_info: Cpus,
    memory_info: Memory,
    #[serde(default)]
    gpu_info: Gpus,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cpus {
    default_v_cpus: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Memory {
    size_in_mi_b: u64,
}

#[derive(Default, Deserialize)]
struct Gpus {
    #[serde(default)]
    gpus: Set<Gpu>,
}

#[derive(Deserialize)]
struct Gpu {
    #[serde(default)]
    count: u32,
}

impl From<&InstanceType> for Flavor {
    fn from(it: &InstanceType) -> Self {
        Self {
            vcpus: it.v_cpu_info.default_v_cpus,
            ram_mib: it.memory_info.size_in_mi_b,
            gpus: it.gpu_info.gpus.item.iter().map(|gpu| gpu.count).sum(),
        }
    }
}
