locals {
  own     = var.cluster.network.own
  has_nat = local.own && anytrue([for node in local.members : !node.public])
  zones = toset([
    for zone in concat([local.default_zone], [for node in local.members : node.zone]) : zone if zone != null && local.own
  ])
  # A zone's letter, and not its place among the zones in use, gives it its subnets.
  zone_numbers = { for zone in local.zones : zone => try(index(["a", "b", "c", "d", "e", "f", "g"], substr(zone, -1, 1)), 0) }
}

resource "aws_vpc" "network" {
  count                = local.own ? 1 : 0
  cidr_block           = var.cluster.network.cidr
  enable_dns_hostnames = true
  tags                 = merge(var.cluster.tags, { Name = var.cluster.name })
  depends_on           = [terraform_data.mark]

  lifecycle {
    precondition {
      condition     = length(setsubtract(local.zones, data.aws_availability_zones.all.names)) == 0
      error_message = "node_availability_zone: use one of ${join(", ", data.aws_availability_zones.all.names)}."
    }
  }
}

resource "aws_subnet" "private" {
  for_each          = local.zone_numbers
  vpc_id            = aws_vpc.network[0].id
  availability_zone = each.key
  cidr_block        = cidrsubnet(var.cluster.network.cidr, 3, each.value)
  tags              = merge(var.cluster.tags, { Name = "${var.cluster.name}-private-${each.key}" })
}

resource "aws_subnet" "public" {
  for_each          = local.zone_numbers
  vpc_id            = aws_vpc.network[0].id
  availability_zone = each.key
  cidr_block        = cidrsubnet(cidrsubnet(var.cluster.network.cidr, 3, 7), 3, each.value)
  tags              = merge(var.cluster.tags, { Name = "${var.cluster.name}-public-${each.key}" })
}

resource "aws_internet_gateway" "way_in" {
  count  = local.own ? 1 : 0
  vpc_id = aws_vpc.network[0].id
  tags   = merge(var.cluster.tags, { Name = var.cluster.name })
}

resource "aws_route_table" "public" {
  count  = local.own ? 1 : 0
  vpc_id = aws_vpc.network[0].id
  tags   = merge(var.cluster.tags, { Name = "${var.cluster.name}-public" })
}

resource "aws_route" "way_in" {
  count                  = local.own ? 1 : 0
  route_table_id         = aws_route_table.public[0].id
  destination_cidr_block = "0.0.0.0/0"
  gateway_id             = aws_internet_gateway.way_in[0].id
}

resource "aws_route_table_association" "public" {
  for_each       = local.zones
  route_table_id = aws_route_table.public[0].id
  subnet_id      = aws_subnet.public[each.key].id
}

resource "aws_eip" "way_out" {
  count      = local.has_nat ? 1 : 0
  domain     = "vpc"
  tags       = merge(var.cluster.tags, { Name = "${var.cluster.name}-way-out" })
  depends_on = [aws_internet_gateway.way_in]
}

resource "aws_nat_gateway" "way_out" {
  count         = local.has_nat ? 1 : 0
  allocation_id = aws_eip.way_out[0].id
  subnet_id     = aws_subnet.public[local.default_zone].id
  tags          = merge(var.cluster.tags, { Name = var.cluster.name })
}

# The private subnets have no table of their own, and so use the main one.
resource "aws_route" "way_out" {
  count                  = local.has_nat ? 1 : 0
  route_table_id         = aws_vpc.network[0].main_route_table_id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.way_out[0].id
}

resource "aws_vpc_dhcp_options" "nameservers" {
  count               = local.own && length(var.cluster.network.nameservers) > 0 ? 1 : 0
  domain_name_servers = var.cluster.network.nameservers
  tags                = merge(var.cluster.tags, { Name = var.cluster.name })
  depends_on          = [terraform_data.mark]
}

resource "aws_vpc_dhcp_options_association" "nameservers" {
  count           = length(aws_vpc_dhcp_options.nameservers)
  vpc_id          = aws_vpc.network[0].id
  dhcp_options_id = aws_vpc_dhcp_options.nameservers[0].id
}

data "aws_vpcs" "existing" {
  count = var.cluster.network.existing == null ? 0 : 1
  filter {
    name   = can(regex("^vpc-[0-9a-f]+$", var.cluster.network.existing)) ? "vpc-id" : "tag:Name"
    values = [var.cluster.network.existing]
  }

  lifecycle {
    postcondition {
      condition     = length(self.ids) == 1
      error_message = "cluster_network_name: ${length(self.ids)} VPCs match ${var.cluster.network.existing}; give the name or id of one."
    }
  }
}

data "aws_subnets" "existing" {
  for_each = var.cluster.subnets

  dynamic "filter" {
    for_each = {
      for name, value in {
        "vpc-id"                                                                       = data.aws_vpcs.existing[0].ids[0]
        "availability-zone"                                                            = each.value.zone
        (can(regex("^subnet-[0-9a-f]+$", each.value.name)) ? "subnet-id" : "tag:Name") = each.value.name
      } : name => value if value != null
    }
    content {
      name   = filter.key
      values = [filter.value]
    }
  }

  lifecycle {
    postcondition {
      condition     = length(self.ids) == 1
      error_message = "node_interfaces on ${each.value.hosts}: ${length(self.ids)} subnets match; give the name or id of one as fixed_ip.subnet_name."
    }
  }
}

data "aws_subnet" "existing" {
  for_each = var.cluster.subnets
  id       = data.aws_subnets.existing[each.key].ids[0]
}

locals {
  network_id = one(concat(aws_vpc.network[*].id, [for it in data.aws_vpcs.existing : it.ids[0]]))
  zone_of = {
    for host, node in local.members :
    host => local.own ? coalesce(node.zone, local.default_zone) : data.aws_subnet.existing[node.subnet].availability_zone
  }
  own_subnets = { public = aws_subnet.public, private = aws_subnet.private }
  subnet_of = {
    for host, node in local.members : host => {
      id   = local.own ? local.own_subnets[node.public ? "public" : "private"][local.zone_of[host]].id : data.aws_subnet.existing[node.subnet].id
      cidr = local.own ? local.own_subnets[node.public ? "public" : "private"][local.zone_of[host]].cidr_block : data.aws_subnet.existing[node.subnet].cidr_block
    }
  }
}
