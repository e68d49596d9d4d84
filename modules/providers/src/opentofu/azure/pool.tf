locals {
  rebuilds = try(var.cluster.control.rebuilds, [])
  # The root disks that rolling rebuilds have made.
  has_root_disks = length(local.hosts) > 0 && anytrue([for it in local.tagged : can(it.tags.muster_root)])
}

# A role cannot tell servers apart by name or tag, so all that control may make or delete is in a group of its own.
resource "azurerm_resource_group" "pool" {
  count      = var.cluster.control != null || local.has_root_disks ? 1 : 0
  name       = "${var.cluster.prefix}--pool"
  location   = var.cluster.region
  tags       = var.cluster.tags
  depends_on = [terraform_data.mark]
}

locals {
  pool_group = one(azurerm_resource_group.pool[*].id)
  root_types = { for host, node in local.members : host => coalesce(node.root_type, "StandardSSD_LRS") }

  # Control adds the size, the image, the account, the custom data and its own tags.
  pool_launches = {
    for host, node in var.cluster.pool : host => {
      id = "${local.pool_group}/providers/Microsoft.Compute/virtualMachines/${node.name}"
      body = {
        location = var.cluster.region
        zones    = node.zone == null ? null : [node.zone]
        plan     = node.image_plan
        tags     = node.metadata
        properties = {
          priority                = node.spot == null ? "Regular" : "Spot"
          evictionPolicy          = node.spot == null ? null : "Delete"
          billingProfile          = node.spot == null ? null : { maxPrice = tonumber(coalesce(node.spot.max_price, -1)) }
          proximityPlacementGroup = node.server_group == null ? null : { id = node.server_group }
          networkProfile = {
            networkInterfaces = [{ id = azurerm_network_interface.port[host].id, properties = { primary = true, deleteOption = "Detach" } }]
          }
          storageProfile = {
            osDisk = {
              createOption = "FromImage"
              deleteOption = "Delete"
              caching      = "ReadWrite"
              diskSizeGB   = node.root_size
              managedDisk  = { storageAccountType = local.root_types[host] }
            }
          }
        }
      }
    }
  }

  rebuild_launches = {
    for host in local.rebuilds : host => {
      plan       = try(local.hosts[host].image_plan.name, "")
      first_disk = azurerm_linux_virtual_machine.server[host].os_disk[0].id
      disks      = "${local.pool_group}/providers/Microsoft.Compute/disks"
      disk = {
        location   = var.cluster.region
        zones      = local.hosts[host].zone == null ? null : [local.hosts[host].zone]
        tags       = var.cluster.tags
        sku        = { name = local.root_types[host] }
        properties = { osType = "Linux", diskSizeGB = local.hosts[host].root_size, networkAccessPolicy = "DenyAll" }
      }
    }
  }

  launches = merge(local.pool_launches, local.rebuild_launches)
}
