# An interface takes one network security group, so the cluster has one, whose rules name application groups.
resource "azurerm_application_security_group" "group" {
  for_each            = var.cluster.groups
  name                = each.value.name
  location            = var.cluster.region
  resource_group_name = local.resource_group
  tags                = merge(var.cluster.tags, { description = each.value.description })
  depends_on          = [terraform_data.mark]

  lifecycle {
    # So that the rules let go of it before it is deleted.
    create_before_destroy = true
  }
}

locals {
  group_ids = { for name, it in azurerm_application_security_group.group : name => it.id }
}

resource "azurerm_network_security_group" "rules" {
  count               = length(var.cluster.groups) > 0 ? 1 : 0
  name                = var.cluster.prefix
  location            = var.cluster.region
  resource_group_name = local.resource_group
  tags                = var.cluster.tags

  dynamic "security_rule" {
    for_each = var.cluster.rules
    iterator = rule
    content {
      name                                       = rule.value.name
      description                                = substr(rule.key, 0, 140)
      priority                                   = 100 + index(keys(var.cluster.rules), rule.key)
      access                                     = "Allow"
      direction                                  = rule.value.ingress ? "Inbound" : "Outbound"
      protocol                                   = title(coalesce(rule.value.protocol, "*"))
      source_port_range                          = "*"
      destination_port_range                     = coalesce(rule.value.ports, "*")
      source_address_prefix                      = rule.value.ingress ? rule.value.cidr : null
      destination_address_prefix                 = rule.value.ingress ? null : rule.value.cidr
      source_application_security_group_ids      = [for name in compact([rule.value.ingress ? rule.value.remote : rule.value.group]) : local.group_ids[name]]
      destination_application_security_group_ids = [for name in compact([rule.value.ingress ? rule.value.group : rule.value.remote]) : local.group_ids[name]]
    }
  }

  # The cloud's own rules, which come after these, let the whole virtual network in and all traffic out.
  dynamic "security_rule" {
    for_each = ["Inbound", "Outbound"]
    content {
      name                       = "closed-${lower(security_rule.value)}"
      priority                   = 4096
      access                     = "Deny"
      direction                  = security_rule.value
      protocol                   = "*"
      source_port_range          = "*"
      destination_port_range     = "*"
      source_address_prefix      = "*"
      destination_address_prefix = "*"
    }
  }
}

resource "azurerm_network_interface_security_group_association" "port" {
  for_each                  = local.members
  network_interface_id      = azurerm_network_interface.port[each.key].id
  network_security_group_id = azurerm_network_security_group.rules[0].id
}

resource "azurerm_network_interface_application_security_group_association" "port" {
  for_each                      = toset(flatten([for host, node in local.members : formatlist("${host}/%s", node.groups)]))
  network_interface_id          = azurerm_network_interface.port[dirname(each.key)].id
  application_security_group_id = local.group_ids[basename(each.key)]
}
