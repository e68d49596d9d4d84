//! What each cloud's module calls things.

use muster_inventory::vars::Provider;

use super::disks::{self, DiskTypes};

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

    /// For a part of which a cloud has one kind.
    pub fn resource(&self, part: Part) -> &'static str {
        self.resources(part).next().unwrap_or_default()
    }
}

pub const AWS: Cloud = Cloud {
    parts: &[
        ("aws_instance.server", Part::Server),
        ("aws_ec2_instance_state.power", Part::Power),
        ("aws_network_interface.port", Part::Port),
        ("aws_eip.public", Part::PublicAddress),
        ("aws_eip_association.public", Part::OnPublicAddress),
        ("aws_ebs_volume.volume", Part::Volume),
        ("aws_volume_attachment.attachment", Part::Attachment),
        ("aws_security_group.group", Part::Group),
        ("aws_vpc_security_group_ingress_rule.rule", Part::Rule),
        ("aws_vpc_security_group_egress_rule.rule", Part::Rule),
        ("aws_vpc.network", Part::Network),
        ("aws_subnet.private", Part::OnNetwork),
        ("aws_subnet.public", Part::OnNetwork),
        ("aws_internet_gateway.way_in", Part::OnNetwork),
        ("aws_route_table.public", Part::OnNetwork),
        ("aws_route.way_in", Part::OnNetwork),
        ("aws_route_table_association.public", Part::OnNetwork),
        ("aws_eip.way_out", Part::OnNetwork),
        ("aws_nat_gateway.way_out", Part::OnNetwork),
        ("aws_route.way_out", Part::OnNetwork),
        ("aws_vpc_dhcp_options.nameservers", Part::OnNetwork),
        (
            "aws_vpc_dhcp_options_association.nameservers",
            Part::OnNetwork,
        ),
        ("aws_placement_group.cluster", Part::Shared),
        ("aws_route53_record.dns", Part::Dns),
    ],
    lookups: &[
        "data.aws_ami_ids.image",
        "data.aws_instances.found",
        "data.aws_ebs_volumes.found",
        "data.aws_vpcs.found",
    ],
    server_id: "/id",
    server_tags: "/tags",
    server_flavor: "/instance_type",
    server_state: "/instance_state",
    live: &["tags", "tags_all", "metadata_options"],
    port_address: "/private_ip",
    public_addresses: &[("aws_eip_association.public", "/public_ip")],
    volume_size: "/size",
    volume_type: "/type",
    volume_zone: "/availability_zone",
    attachment_server: "/instance_id",
    longest_user_data: 16 << 10,
    debian_image: "136693071363/debian-13-amd64-*",
    device_id: DeviceId::VolumeId,
    spot_fixes_flavor: true,
    stops_to_grow_disks: false,
    disk_types: None,
};

pub const GCP: Cloud = Cloud {
    parts: &[
        ("google_compute_instance.server", Part::Server),
        ("google_compute_address.port", Part::Port),
        ("google_compute_address.public", Part::PublicAddress),
        ("google_compute_disk.volume", Part::Volume),
        ("google_compute_attached_disk.attachment", Part::Attachment),
        ("google_compute_firewall.rule", Part::Rule),
        ("google_compute_firewall.closed", Part::Shared),
        ("google_compute_network.network", Part::Network),
        ("google_compute_subnetwork.subnet", Part::OnNetwork),
        ("google_compute_router.way_out", Part::OnNetwork),
        ("google_compute_router_nat.way_out", Part::OnNetwork),
        ("google_dns_record_set.dns", Part::Dns),
    ],
    lookups: &[
        "data.google_compute_images.image",
        "data.google_compute_addresses.found",
    ],
    server_id: "/instance_id",
    server_tags: "/metadata",
    server_flavor: "/machine_type",
    server_state: "/current_status",
    live: &[
        "tags",
        "metadata",
        "labels",
        "effective_labels",
        "terraform_labels",
        "desired_status",
        "current_status",
        "network_interface",
    ],
    port_address: "/address",
    public_addresses: &[(
        "google_compute_instance.server",
        "/network_interface/0/access_config/0/nat_ip",
    )],
    volume_size: "/size",
    volume_type: "/type",
    volume_zone: "/zone",
    attachment_server: "/instance",
    longest_user_data: 256 << 10,
    debian_image: "debian-cloud/debian-13",
    device_id: DeviceId::DeviceName,
    spot_fixes_flavor: false,
    stops_to_grow_disks: false,
    disk_types: Some(disks::GOOGLE),
};

pub const AZURE: Cloud = Cloud {
    parts: &[
        ("azurerm_linux_virtual_machine.server", Part::Server),
        ("azurerm_network_interface.port", Part::Port),
        (
            "azurerm_network_interface_security_group_association.port",
            Part::OnPort,
        ),
        (
            "azurerm_network_interface_application_security_group_association.port",
            Part::OnPort,
        ),
        ("azurerm_public_ip.public", Part::PublicAddress),
        ("azurerm_managed_disk.volume", Part::Volume),
        (
            "azurerm_virtual_machine_data_disk_attachment.attachment",
            Part::Attachment,
        ),
        ("azurerm_application_security_group.group", Part::Group),
        ("azurerm_network_security_group.rules", Part::Rules),
        ("azurerm_virtual_network.network", Part::Network),
        ("azurerm_subnet.subnet", Part::OnNetwork),
        ("azurerm_public_ip.way_out", Part::OnNetwork),
        ("azurerm_nat_gateway.way_out", Part::OnNetwork),
        (
            "azurerm_nat_gateway_public_ip_association.way_out",
            Part::OnNetwork,
        ),
        (
            "azurerm_subnet_nat_gateway_association.way_out",
            Part::OnNetwork,
        ),
        ("azurerm_resource_group.home", Part::Shared),
    ],
    lookups: &[
        "data.azurerm_platform_image.latest",
        "data.azurerm_resources.found",
    ],
    server_id: "/virtual_machine_id",
    server_tags: "/tags",
    server_flavor: "/size",
    // The provider does not tell.
    server_state: "/power_state",
    live: &["tags"],
    port_address: "/private_ip_address",
    public_addresses: &[
        ("azurerm_public_ip.public", "/ip_address"),
        ("data.azurerm_public_ip.public", "/ip_address"),
    ],
    volume_size: "/disk_size_gb",
    volume_type: "/storage_account_type",
    volume_zone: "/zone",
    attachment_server: "/virtual_machine_id",
    longest_user_data: 65_535,
    debian_image: "Debian:debian-13:13-gen2:latest",
    device_id: DeviceId::Lun,
    spot_fixes_flavor: false,
    stops_to_grow_disks: true,
    disk_types: None,
};
