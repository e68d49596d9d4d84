resource "azurerm_public_ip" "public" {
  for_each            = { for host, node in local.hosts : host => node if node.allocates }
  name                = each.value.public_name
  location            = var.cluster.region
  resource_group_name = local.resource_group
  allocation_method   = "Static"
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]

  lifecycle {
    # So that the interface gives it up before it is released.
    create_before_destroy = true
  }
}

data "azurerm_public_ip" "public" {
  for_each            = { for host, node in local.hosts : host => node if node.public_id != null }
  resource_group_name = split("/", each.value.public_id)[4]
  name                = basename(each.value.public_id)
}

# Apart from its server, so that a rebuilt node keeps its addresses.
resource "azurerm_network_interface" "port" {
  for_each            = local.members
  name                = each.value.name
  location            = var.cluster.region
  resource_group_name = can(local.hosts[each.key]) ? local.resource_group : azurerm_resource_group.pool[0].name
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]

  ip_configuration {
    name                          = "access"
    subnet_id                     = local.subnet_of[each.key]
    private_ip_address_allocation = each.value.address == null ? "Dynamic" : "Static"
    private_ip_address            = each.value.address
    public_ip_address_id          = each.value.allocates ? azurerm_public_ip.public[each.key].id : each.value.public_id
  }
}

locals {
  image_of = { for host, node in local.hosts : host => coalesce(local.images[node.image], node.has_image) }
}

# Only control ever has an identity, so other nodes' users can get no token from the metadata service. The cloud encrypts every disk.
resource "azurerm_linux_virtual_machine" "server" {
  for_each                     = local.hosts
  name                         = each.value.name
  computer_name                = each.key
  location                     = var.cluster.region
  resource_group_name          = local.resource_group
  zone                         = each.value.zone
  size                         = each.value.flavor
  network_interface_ids        = [azurerm_network_interface.port[each.key].id]
  proximity_placement_group_id = each.value.server_group
  custom_data                  = base64encode(var.user_data[each.key])
  source_image_id              = startswith(local.image_of[each.key], "/") ? local.image_of[each.key] : null
  priority                     = each.value.spot == null ? "Regular" : "Spot"
  eviction_policy              = try({ stop = "Deallocate", delete = "Delete" }[each.value.spot.eviction], null)
  max_bid_price                = try(coalesce(each.value.spot.max_price), -1)
  tags = merge(each.value.metadata, var.cluster.tags, {
    muster_image = local.image_of[each.key]
    muster_boot  = each.value.boot
  })

  # The cloud insists on an account and a key. Nobody has this key's private half.
  admin_username = "unused"
  admin_ssh_key {
    username   = "unused"
    public_key = var.cluster.unused_key
  }

  dynamic "identity" {
    for_each = each.key == try(var.cluster.control.host, null) ? [1] : []
    content {
      type         = "UserAssigned"
      identity_ids = azurerm_user_assigned_identity.control[*].id
    }
  }

  dynamic "source_image_reference" {
    for_each = startswith(local.image_of[each.key], "/") ? [] : [split(":", local.image_of[each.key])]
    iterator = urn
    content {
      publisher = urn.value[0]
      offer     = urn.value[1]
      sku       = urn.value[2]
      version   = urn.value[3]
    }
  }

  dynamic "plan" {
    for_each = each.value.image_plan[*]
    content {
      name      = plan.value.name
      product   = plan.value.product
      publisher = plan.value.publisher
    }
  }

  os_disk {
    caching              = "ReadWrite"
    disk_size_gb         = each.value.root_size
    storage_account_type = local.root_types[each.key]
  }

  # A first boot needs its way out, and a rebuilt server's root disk is in the pool's group.
  depends_on = [
    azurerm_resource_group.pool,
    azurerm_subnet_nat_gateway_association.way_out, azurerm_nat_gateway_public_ip_association.way_out,
    azurerm_network_interface_security_group_association.port, azurerm_network_interface_application_security_group_association.port,
  ]

  lifecycle {
    ignore_changes = [
      source_image_id, source_image_reference, plan, custom_data, user_data, admin_ssh_key,
      tags["muster_image"], tags["muster_boot"], tags["muster_keys"],
    ]
  }
}

locals {
  nodes = {
    for host, server in azurerm_linux_virtual_machine.server : host => {
      id             = server.id
      address        = azurerm_network_interface.port[host].private_ip_address
      public_address = try(azurerm_public_ip.public[host].ip_address, data.azurerm_public_ip.public[host].ip_address, null)
      network_id     = dirname(dirname(local.subnet_of[host]))
      subnet_id      = local.subnet_of[host]
    }
  }
}
