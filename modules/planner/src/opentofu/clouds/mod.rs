//! What each cloud's module calls things.

mod aws;
mod azure;
mod gcp;

use muster_inventory::vars::Provider;

use super::disks::DiskTypes;
pub use aws::AWS;
pub use azure::AZURE;
pub use gcp::GCP;

/// What a resource of a built-in module is to the cluster, and so what its key is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// These are keyed by host, or by `HOST/SOMETHING`.
    Server,
    Power,
    Port,
    OnPort,
    PublicAddress,
    OnPublicAddress,
    /// These by `LABEL` for the cluster's own volumes, `HOST/LABEL`, or `existing:GIVEN`.
    Volume,
    Attachment,
    /// By the group's name, and by `GROUP/RULE`.
    Group,
    Rule,
    /// One resource that holds every rule.
    Rules,
    Network,
    OnNetwork,
    Shared,
    /// Control's identity, with its powers.
    Identity,
    /// What pool servers are made from.
    Template,
    Dns,
}

impl Part {
    pub fn belongs_to_host(self) -> bool {
        use Part::*;
        matches!(
            self,
            Server | Power | Port | OnPort | PublicAddress | OnPublicAddress
        )
    }

    pub fn belongs_to_volume(self) -> bool {
        matches!(self, Self::Volume | Self::Attachment)
    }
}

/// The fields from `server_id` to `attachment_server` are JSON pointers into the resource that their name
/// starts with.
pub struct Cloud {
    pub parts: &'static [(&'static str, Part)],
    /// The data sources that the module's output needs.
    pub lookups: &'static [&'static str],
    pub server_id: &'static str,
    pub server_tags: &'static str,
    pub server_flavor: &'static str,
    pub server_state: &'static str,
    /// It is set while the server has an identity. Its first part is the attribute that changes for one.
    pub server_identity: &'static str,
    /// Top-level attributes that change while the server runs.
    pub live: &'static [&'static str],
    pub port_address: &'static str,
    /// Resources that may have a host's public address.
    pub public_addresses: &'static [(&'static str, &'static str)],
    pub volume_size: &'static str,
    pub volume_type: &'static str,
    pub volume_zone: &'static str,
    pub attachment_server: &'static str,
    /// In bytes.
    pub longest_user_data: usize,
    /// The image that the name `debian-13` stands for.
    pub debian_image: &'static str,
    pub device_id: DeviceId,
    /// Whether only a new server can change a spot server's flavor.
    pub spot_fixes_flavor: bool,
    /// Whether some disks can grow only while their server is stopped.
    pub stops_to_grow_disks: bool,
    /// Where a flavor takes only some types of disk.
    pub disk_types: Option<DiskTypes>,
}

/// The attribute of an attachment by which the node finds its volume.
#[derive(Clone, Copy)]
pub enum DeviceId {
    VolumeId,
    DeviceName,
    Lun,
}

pub const MARK: &str = "terraform_data.mark";
pub const HOST_KEYS: &str = "terraform_data.host_keys";
pub const VOLUME_NOTES: &str = "terraform_data.volume_notes";
pub const DUTIES: &str = "terraform_data.duties";
pub const LAUNCHES: &str = "terraform_data.launches";
pub const DNS: &str = "terraform_data.dns";

impl Cloud {
    pub fn of(provider: Provider) -> Option<&'static Self> {
        match provider {
            Provider::Aws => Some(&AWS),
            Provider::Gcp => Some(&GCP),
            Provider::Azure => Some(&AZURE),
            Provider::Openstack | Provider::Local | Provider::None => None,
        }
    }

    pub fn part(&self, resource: &str) -> Option<Part> {
        self.parts
            .iter()
            .find(|(name, _)| *name == resource)
            .map(|(_, part)| *part)
    }

    pub fn resources(&self, part: Part) -> impl Iterator<Item = &'static str> {
        self.parts
            .iter()
            .filter(move |it| it.1 == part)
            .map(|it| it.0)
    }

    /// The attribute of a server that gives it an identity.
    pub fn identity_attribute(&self) -> &'static str {
        self.server_identity.split('/').nth(1).unwrap_or_default()
    }

    /// For a part of which a cloud has one kind.
    pub fn resource(&self, part: Part) -> &'static str {
        self.resources(part).next().unwrap_or_default()
    }
}
