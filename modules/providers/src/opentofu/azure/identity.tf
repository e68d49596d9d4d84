# It is apart from control's server, so that it outlasts a rebuild with its roles.
resource "azurerm_user_assigned_identity" "control" {
  count               = var.cluster.control == null ? 0 : 1
  name                = "${var.cluster.prefix}-control"
  location            = var.cluster.region
  resource_group_name = local.resource_group
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]

  lifecycle {
    # So that the server lets go of it before it is deleted.
    create_before_destroy = true
  }
}

locals {
  home_group    = one(concat(azurerm_resource_group.home[*].id, data.azurerm_resource_group.home[*].id))
  server_groups = toset(compact([for node in var.cluster.pool : node.server_group]))

  # A role takes minutes to change or delete, so the first three stay while the pool's group does. Only a grant gives a right.
  roles = {
    for name, role in merge(
      {
        look = {
          scopes = [local.home_group, local.pool_group]
          actions = [
            "Microsoft.Compute/virtualMachines/read", "Microsoft.Compute/virtualMachines/instanceView/read", "Microsoft.Compute/disks/read",
            "Microsoft.Compute/locations/operations/read", "Microsoft.Compute/locations/diskOperations/read",
          ]
        }
        launch = {
          scopes = [local.pool_group]
          actions = [
            "Microsoft.Compute/virtualMachines/write", "Microsoft.Compute/virtualMachines/delete", "Microsoft.Resources/tags/write",
            "Microsoft.Compute/disks/write", "Microsoft.Compute/disks/delete", "Microsoft.Network/networkInterfaces/join/action",
          ]
        }
        rebuild = {
          scopes = [local.home_group, local.pool_group]
          actions = [
            "Microsoft.Compute/virtualMachines/write", "Microsoft.Compute/virtualMachines/deallocate/action", "Microsoft.Compute/virtualMachines/start/action",
            "Microsoft.Resources/tags/write", "Microsoft.Compute/disks/write", "Microsoft.Compute/disks/delete",
          ]
        }
      },
      { for id in local.server_groups : "place ${id}" => { scopes = [id], actions = ["Microsoft.Compute/proximityPlacementGroups/write"] } },
    ) : name => role if length(azurerm_resource_group.pool) > 0
  }

  # The keys are the role's name, and what it is for.
  grants = merge(
    { for name, id in { home = local.home_group, pool = local.pool_group } : "look: ${name}" => { role = "look", scope = id } if var.cluster.control != null },
    { for it in ["pool"] : "launch: ${it}" => { role = "launch", scope = local.pool_group } if var.cluster.control != null && length(var.cluster.pool) > 0 },
    { for id in local.server_groups : "place: ${id}" => { role = "place ${id}", scope = id } if var.cluster.control != null },
    { for it in ["new root disks"] : "rebuild: ${it}" => { role = "rebuild", scope = local.pool_group } if length(local.rebuilds) > 0 },
    { for host in local.rebuilds : "rebuild: ${host}" => { role = "rebuild", scope = azurerm_linux_virtual_machine.server[host].id } },
    { for host, it in local.rebuild_launches : "rebuild: root disk of ${host}" => { role = "rebuild", scope = it.first_disk } },
  )

  # Anybody may boot a marketplace image.
  private_images = toset(compact([
    for host, node in local.members : var.cluster.images[node.image].id
    if var.cluster.control != null && contains(concat(keys(var.cluster.pool), local.rebuilds), host)
  ]))
}

resource "azurerm_role_definition" "control" {
  for_each = local.roles
  # No two roles of a tenant may have one name.
  name              = "Muster ${var.cluster.name} ${split(" ", each.key)[0]} ${substr(sha256("${local.account} ${each.key}"), 0, 8)}"
  scope             = each.value.scopes[0]
  assignable_scopes = each.value.scopes

  permissions {
    actions = each.value.actions
  }
}

resource "azurerm_role_assignment" "control" {
  for_each           = local.grants
  scope              = each.value.scope
  role_definition_id = azurerm_role_definition.control[each.value.role].role_definition_resource_id
  principal_id       = azurerm_user_assigned_identity.control[0].principal_id
  # Otherwise Azure looks the identity up in Entra ID, which may not have it yet.
  principal_type = "ServicePrincipal"
}

resource "azurerm_role_assignment" "image" {
  for_each             = local.private_images
  scope                = each.key
  role_definition_name = "Reader"
  principal_id         = azurerm_user_assigned_identity.control[0].principal_id
  principal_type       = "ServicePrincipal"
}
