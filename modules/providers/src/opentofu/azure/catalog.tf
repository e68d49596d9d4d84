data "azurerm_client_config" "current" {}

locals {
  urns = { for key, image in var.cluster.images : key => split(":", image.name) if image.id == null }
}

data "azurerm_platform_image" "latest" {
  for_each  = { for key, urn in local.urns : key => urn if urn[3] == "latest" }
  location  = var.cluster.region
  publisher = each.value[0]
  offer     = each.value[1]
  sku       = each.value[2]
}

data "azurerm_resources" "found" {
  for_each      = toset(["Microsoft.Compute/virtualMachines", "Microsoft.Compute/disks", "Microsoft.Network/virtualNetworks"])
  type          = each.key
  required_tags = { muster_cluster = var.cluster.name }
}

locals {
  account = data.azurerm_client_config.current.subscription_id
  tagged  = flatten(values(data.azurerm_resources.found)[*].resources)
  # A root disk, which no state lists, has its server's tags.
  found = [for it in local.tagged : it.id if lower(basename(it.type)) != "disks" || can(it.tags.muster_volume)]
  images = {
    for key, image in var.cluster.images : key => try(
      join(":", concat(slice(local.urns[key], 0, 3), [data.azurerm_platform_image.latest[key].version])),
      coalesce(image.id, image.name),
    )
  }
}
