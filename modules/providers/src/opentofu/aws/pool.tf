# Each launch adds its host's interface, image, flavor, tags and disks.
resource "aws_launch_template" "pool" {
  for_each    = var.cluster.templates
  name        = each.value.name
  description = "Made by Muster"
  tags        = var.cluster.tags
  depends_on  = [terraform_data.mark]

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  dynamic "placement" {
    for_each = compact([
      each.value.placement_group == null ? each.value.server_group : aws_placement_group.cluster[each.value.placement_group].name
    ])
    content {
      group_name = placement.value
    }
  }

  dynamic "instance_market_options" {
    for_each = each.value.spot[*]
    content {
      market_type = "spot"
      spot_options {
        max_price                      = each.value.spot.max_price
        instance_interruption_behavior = "terminate"
        spot_instance_type             = "one-time"
      }
    }
  }

  lifecycle {
    precondition {
      condition     = !each.value.efa || length(local.without_efa) == 0
      error_message = "node_efa: ${join(", ", local.without_efa)} has no EFA; choose a type that has, or remove it."
    }
  }
}

data "aws_ami" "rebuilt" {
  for_each           = toset([for host in local.rebuilds : local.hosts[host].image])
  include_deprecated = true

  filter {
    name   = "image-id"
    values = [local.images[each.key]]
  }
}

locals {
  rebuilds = try(var.cluster.control.rebuilds, [])
  without_efa = distinct(flatten([
    for node in var.cluster.pool :
    [for name in concat([node.flavor], node.fallbacks) : name if !data.aws_ec2_instance_type.flavor[name].efa_supported]
    if node.efa
  ]))
  image_sizes = {
    for key, image in data.aws_ami.rebuilt :
    key => one([for it in image.block_device_mappings : tonumber(it.ebs.volume_size) if it.device_name == image.root_device_name])
  }
  # What keeps EC2 from replacing a host's root volume.
  obstacles = flatten([
    for host, node in local.hosts : [
      try(node.spot.eviction, "stop") == "stop" ? [] : ["node_spot on ${host}: EC2 stops a spot server only if its eviction is stop"],
      data.aws_ec2_instance_type.flavor[node.flavor].bare_metal ? ["node_flavor_name on ${host}: ${node.flavor} is bare metal"] : [],
      local.images[node.image] == aws_instance.server[host].ami || local.image_sizes[node.image] == node.root_size ? [] : [
        "node_root_volume on ${host}: it has ${node.root_size} GB, and another image must too, which has ${local.image_sizes[node.image]} GB"
      ],
    ] if contains(local.rebuilds, host)
  ])

  launches = merge(
    { for host in local.rebuilds : host => { root_size = local.hosts[host].root_size } },
    {
      for host, node in var.cluster.pool : host => {
        template  = aws_launch_template.pool[node.template].id
        version   = aws_launch_template.pool[node.template].latest_version
        interface = aws_network_interface.port[host].id
        root_size = node.root_size
        root_type = coalesce(node.root_type, "gp3")
        tags      = merge({ Name = node.name }, node.metadata)
      }
    },
  )
}
