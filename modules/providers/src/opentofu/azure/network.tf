locals {
  own = var.cluster.network.own
}

# It stays while it holds a kept volume.
resource "azurerm_resource_group" "home" {
  count      = var.cluster.resource_group == null && length(local.hosts) + length(var.cluster.volumes) > 0 ? 1 : 0
  name       = var.cluster.name
  location   = var.cluster.region
  tags       = var.cluster.tags
  depends_on = [terraform_data.mark]
}

data "azurerm_resource_group" "home" {
  count = var.cluster.resource_group == null ? 0 : 1
  name  = var.cluster.resource_group
}

locals {
  resource_group = one(concat(azurerm_resource_group.home[*].name, data.azurerm_resource_group.home[*].name))
}

resource "azurerm_virtual_network" "network" {
  count               = local.own ? 1 : 0
  name                = var.cluster.prefix
  location            = var.cluster.region
  resource_group_name = local.resource_group
  address_space       = [var.cluster.network.cidr]
  dns_servers         = var.cluster.network.nameservers
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]
}

resource "azurerm_subnet" "subnet" {
  count                           = local.own ? 1 : 0
  name                            = "nodes"
  resource_group_name             = local.resource_group
  virtual_network_name            = azurerm_virtual_network.network[0].name
  address_prefixes                = [var.cluster.network.cidr]
  default_outbound_access_enabled = false
}

resource "azurerm_public_ip" "way_out" {
  count               = local.own ? 1 : 0
  name                = "${var.cluster.prefix}-way-out"
  location            = var.cluster.region
  resource_group_name = local.resource_group
  allocation_method   = "Static"
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]
}

resource "azurerm_nat_gateway" "way_out" {
  count               = local.own ? 1 : 0
  name                = var.cluster.prefix
  location            = var.cluster.region
  resource_group_name = local.resource_group
  tags                = var.cluster.tags
  depends_on          = [terraform_data.mark]
}

resource "azurerm_nat_gateway_public_ip_association" "way_out" {
  count                = local.own ? 1 : 0
  nat_gateway_id       = azurerm_nat_gateway.way_out[0].id
  public_ip_address_id = azurerm_public_ip.way_out[0].id
}

resource "azurerm_subnet_nat_gateway_association" "way_out" {
  count          = local.own ? 1 : 0
  nat_gateway_id = azurerm_nat_gateway.way_out[0].id
  subnet_id      = azurerm_subnet.subnet[0].id
}

data "azurerm_subnet" "existing" {
  for_each             = var.cluster.subnets
  name                 = coalesce(each.value.name, "default")
  resource_group_name  = dirname(var.cluster.network.existing)
  virtual_network_name = basename(var.cluster.network.existing)
}

locals {
  subnet_of = {
    for host, node in local.members : host => local.own ? azurerm_subnet.subnet[0].id : data.azurerm_subnet.existing[node.subnet].id
  }
}
