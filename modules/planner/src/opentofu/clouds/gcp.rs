//! What Google Cloud's module calls things.

use super::{Cloud, DeviceId, Part};
use crate::opentofu::disks;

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
        ("google_compute_instance_template.pool", Part::Template),
        ("google_service_account.control", Part::Identity),
        ("google_project_iam_custom_role.control", Part::Identity),
        ("google_project_iam_member.control", Part::Identity),
        (
            "google_compute_subnetwork_iam_member.control",
            Part::Identity,
        ),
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
    server_identity: "/service_account/0/email",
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
