data "aws_caller_identity" "current" {}

data "aws_availability_zones" "all" {
  filter {
    name   = "zone-type"
    values = ["availability-zone"]
  }
}

data "aws_ec2_instance_type" "flavor" {
  for_each      = toset(concat([for node in local.members : node.flavor], flatten([for node in var.cluster.pool : node.fallbacks])))
  instance_type = each.key

  lifecycle {
    postcondition {
      condition     = self.hypervisor != "xen"
      error_message = "node_flavor_name: ${each.key} does not show its volumes' ids; choose a type that runs on Nitro."
    }
  }
}

data "aws_ami_ids" "image" {
  for_each   = { for key, image in var.cluster.images : key => image if image.id == null }
  owners     = [coalesce(each.value.owner, "self")]
  name_regex = each.value.pattern
  # AWS marks every public image so after two years.
  include_deprecated = true

  filter {
    name   = "name"
    values = [coalesce(each.value.name, "*")]
  }
  filter {
    name   = "state"
    values = ["available"]
  }

  lifecycle {
    postcondition {
      condition     = length(self.ids) > 0 || !each.value.needed
      error_message = each.value.if_missing
    }
  }
}

data "aws_instances" "found" {
  instance_tags        = { muster_cluster = var.cluster.name }
  instance_state_names = ["pending", "running", "stopping", "stopped"]
}

data "aws_ebs_volumes" "found" {
  tags = { muster_cluster = var.cluster.name }
  filter {
    name   = "status"
    values = ["creating", "available", "in-use"]
  }
}

data "aws_vpcs" "found" {
  tags = { muster_cluster = var.cluster.name }
}

locals {
  account      = data.aws_caller_identity.current.account_id
  found        = concat(data.aws_instances.found.ids, data.aws_ebs_volumes.found.ids, data.aws_vpcs.found.ids)
  default_zone = sort(data.aws_availability_zones.all.names)[0]
  images       = { for key, image in var.cluster.images : key => try(data.aws_ami_ids.image[key].ids[0], image.id) }
  flavors = {
    for name, it in data.aws_ec2_instance_type.flavor :
    name => "${it.default_vcpus} ${it.memory_size} ${sum(concat([0], [for gpu in it.gpus : gpu.count]))}"
  }
}
