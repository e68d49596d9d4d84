data "google_compute_zones" "all" {
  lifecycle {
    postcondition {
      condition     = alltrue([for node in local.members : contains(self.names, node.zone) if node.zone != null])
      error_message = "node_availability_zone: use one of ${join(", ", self.names)}."
    }
  }
}

locals {
  zone_of   = { for host, node in local.members : host => coalesce(node.zone, sort(data.google_compute_zones.all.names)[0]) }
  flavor_of = { for host, node in local.members : host => "${local.zone_of[host]}/${node.flavor}" }
  fallbacks = flatten([for host, node in var.cluster.pool : [for it in node.fallbacks : "${local.zone_of[host]}/${it}"]])
}

data "google_compute_machine_types" "flavor" {
  for_each = toset(concat(values(local.flavor_of), local.fallbacks))
  zone     = dirname(each.key)
  filter   = "name = \"${basename(each.key)}\""

  lifecycle {
    postcondition {
      # Custom types are not listed.
      condition     = length(self.machine_types) > 0 || strcontains(each.key, "custom-")
      error_message = "${contains(values(local.flavor_of), each.key) ? "node_flavor_name" : "node_flavor_fallbacks"}: ${dirname(each.key)} has no ${basename(each.key)}; choose another type, or node_availability_zone."
    }
  }
}

data "google_compute_images" "image" {
  for_each = { for key, image in var.cluster.images : key => image if image.id == null }
  project  = each.value.owner
  filter   = each.value.name == null ? null : "(name = \"${each.value.name}\") OR (family = \"${each.value.name}\")"

  lifecycle {
    postcondition {
      condition     = !each.value.needed || anytrue([for it in self.images : can(regex(coalesce(each.value.pattern, "."), it.name))])
      error_message = each.value.if_missing
    }
  }
}

# Disks cannot be listed. Their names are unique in a zone, so none is ever made twice.
data "google_compute_addresses" "found" {
  region = var.cluster.region
}

locals {
  account     = var.cluster.cloud
  description = "Made by Muster for ${var.cluster.name}"
  labels      = { muster_cluster = var.cluster.name }
  found       = [for it in data.google_compute_addresses.found.addresses : it.self_link if it.description == local.description]
  matches = {
    for key, list in data.google_compute_images.image : key => reverse(sort([
      for it in list.images : "${it.creation_timestamp} ${it.self_link}"
      if can(regex(coalesce(var.cluster.images[key].pattern, "."), it.name))
    ]))
  }
  images        = { for key, image in var.cluster.images : key => try(split(" ", local.matches[key][0])[1], image.id) }
  types         = { for key, it in data.google_compute_machine_types.flavor : key => try(it.machine_types[0], null) }
  built_in_gpus = { for key, it in local.types : key => try(it.accelerators[0].guest_accelerator_count, 0) }
  gpus_of       = { for host, node in local.members : host => node.gpu_type != null ? node.gpus : local.built_in_gpus[local.flavor_of[host]] }
  # Nor can a spot server, or one that is given GPUs.
  cannot_migrate = { for key, gpus in local.built_in_gpus : key => gpus > 0 || can(regex("/h\\d|-metal$", key)) }
  size_of = {
    for host, key in local.flavor_of :
    host => try("${local.types[key].guest_cpus} ${local.types[key].memory_mb} ${local.gpus_of[host]}", "")
  }
}
