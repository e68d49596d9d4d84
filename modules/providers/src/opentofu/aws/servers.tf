# Apart from its server, so that a rebuilt node keeps its addresses.
resource "aws_network_interface" "port" {
  for_each        = local.members
  subnet_id       = local.subnet_of[each.key].id
  private_ips     = each.value.address == null ? null : [each.value.address]
  security_groups = [for name in each.value.groups : local.group_ids[name]]
  interface_type  = each.value.efa ? "efa" : null
  tags            = merge(var.cluster.tags, { Name = each.value.name })

  lifecycle {
    precondition {
      condition = each.value.address == null ? true : (
        cidrsubnet("${each.value.address}/${split("/", local.subnet_of[each.key].cidr)[1]}", 0, 0) == local.subnet_of[each.key].cidr
      )
      error_message = "node_interfaces on ${each.key}: its subnet is ${local.subnet_of[each.key].cidr}; choose an ip_address in it."
    }
  }
}

resource "aws_eip" "public" {
  for_each   = { for host, node in local.hosts : host => node if node.allocates }
  domain     = "vpc"
  tags       = merge(var.cluster.tags, { Name = each.value.name })
  depends_on = [terraform_data.mark]
}

data "aws_eip" "public" {
  for_each  = { for host, node in local.hosts : host => node if node.public && !node.allocates }
  id        = each.value.public_id
  public_ip = each.value.public_address
}

resource "aws_eip_association" "public" {
  for_each             = { for host, node in local.hosts : host => node if node.public }
  allocation_id        = each.value.allocates ? aws_eip.public[each.key].id : data.aws_eip.public[each.key].id
  network_interface_id = aws_network_interface.port[each.key].id
  # It is never taken from another interface.
  allow_reassociation = false
  depends_on          = [aws_internet_gateway.way_in]
}

resource "aws_placement_group" "cluster" {
  for_each   = toset([for node in local.members : node.placement_group if node.placement_group != null])
  name       = "${var.cluster.name}-${each.key}"
  strategy   = "cluster"
  tags       = var.cluster.tags
  depends_on = [terraform_data.mark]
}

resource "aws_instance" "server" {
  for_each         = local.hosts
  ami              = coalesce(local.images[each.value.image], each.value.has_image)
  instance_type    = each.value.flavor
  user_data_base64 = base64encode(var.user_data[each.key])
  placement_group  = each.value.placement_group == null ? each.value.server_group : aws_placement_group.cluster[each.value.placement_group].name
  # The provider attaches one to a running server, and never takes it away.
  iam_instance_profile = each.key == try(var.cluster.control.host, null) ? aws_iam_instance_profile.control[0].name : null
  tags = merge({ Name = each.value.name }, each.value.metadata, var.cluster.tags, {
    muster_flavor = local.flavors[each.value.flavor]
    muster_image  = coalesce(local.images[each.value.image], each.value.has_image)
    muster_boot   = each.value.boot
  })

  primary_network_interface {
    network_interface_id = aws_network_interface.port[each.key].id
  }

  root_block_device {
    encrypted   = true
    volume_size = each.value.root_size
    volume_type = coalesce(each.value.root_type, "gp3")
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  dynamic "instance_market_options" {
    for_each = each.value.spot[*]
    content {
      market_type = "spot"
      spot_options {
        max_price                      = each.value.spot.max_price
        instance_interruption_behavior = each.value.spot.eviction == "stop" ? "stop" : "terminate"
        spot_instance_type             = each.value.spot.eviction == "stop" ? "persistent" : "one-time"
      }
    }
  }

  # A first boot needs its way out.
  depends_on = [
    aws_route.way_in, aws_route.way_out, aws_route_table_association.public, aws_vpc_dhcp_options_association.nameservers,
    aws_vpc_security_group_egress_rule.rule, aws_eip_association.public,
  ]

  lifecycle {
    ignore_changes = [ami, user_data_base64, tags["muster_image"], tags["muster_boot"], tags["muster_keys"]]

    precondition {
      condition     = !each.value.efa || data.aws_ec2_instance_type.flavor[each.value.flavor].efa_supported
      error_message = "node_efa: ${each.value.flavor} has no EFA; choose a type that has, or remove it."
    }
  }
}

# Only for a server that was there when the plan was made: a new one runs anyway.
resource "aws_ec2_instance_state" "power" {
  for_each    = { for host, node in local.hosts : host => node if node.is_stopped }
  instance_id = aws_instance.server[each.key].id
  state       = "running"
}

locals {
  nodes = {
    for host, server in aws_instance.server : host => {
      id             = server.id
      address        = aws_network_interface.port[host].private_ip
      public_address = try(aws_eip_association.public[host].public_ip, null)
      network_id     = local.network_id
      subnet_id      = local.subnet_of[host].id
    }
  }
}
