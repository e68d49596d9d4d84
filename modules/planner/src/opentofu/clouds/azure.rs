//! What Azure's module calls things.

use super::{Cloud, DeviceId, Part};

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
        ("azurerm_resource_group.pool", Part::Identity),
        ("azurerm_user_assigned_identity.control", Part::Identity),
        ("azurerm_role_definition.control", Part::Identity),
        ("azurerm_role_assignment.control", Part::Identity),
        ("azurerm_role_assignment.image", Part::Identity),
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
    server_identity: "/identity/0/type",
    live: &["tags", "identity"],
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
