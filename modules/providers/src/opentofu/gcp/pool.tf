locals {
  # No other name has this start, so a condition on a role can tell what is the pool's.
  short_prefix = length(var.cluster.prefix) <= 30 ? var.cluster.prefix : "${substr(var.cluster.prefix, 0, 21)}-${substr(sha256(var.cluster.name), 0, 8)}"
  pool_start   = "${local.short_prefix}--pool-"
  pool_name_of = {
    for host, _ in var.cluster.pool : host => try(
      regex("^[-a-z0-9]{1,62}[a-z0-9]$", "${local.pool_start}${host}"),
      "${local.pool_start}${substr(replace(lower(host), "/[^a-z0-9]/", "-"), 0, 17)}-${substr(sha256(host), 0, 8)}",
    )
  }
  hosts_of_template = { for host, node in var.cluster.pool : node.template => host... }
  flavors_of = {
    for host, node in var.cluster.pool : host => {
      for flavor, disk_type in node.root_types : flavor => {
        disk_type           = disk_type
        on_host_maintenance = node.spot != null || node.gpu_type != null || local.cannot_migrate["${local.zone_of[host]}/${flavor}"] ? "TERMINATE" : "MIGRATE"
      }
    }
  }
}

resource "google_compute_instance_template" "pool" {
  for_each          = var.cluster.templates
  name              = "${local.pool_start}${each.key}"
  description       = local.description
  machine_type      = each.value.flavor
  resource_policies = each.value.server_group[*]
  tags              = [for name in each.value.groups : local.tag_of[name]]
  labels            = { muster_pool = var.cluster.name }
  metadata          = local.metadata_of[local.hosts_of_template[each.key][0]]
  depends_on        = [terraform_data.mark]

  disk {
    source_image = local.images[each.value.image]
    disk_size_gb = each.value.root_size
    disk_type    = each.value.root_type
  }

  network_interface {
    subnetwork = local.subnet_of[local.hosts_of_template[each.key][0]]
  }

  dynamic "guest_accelerator" {
    for_each = each.value.gpu_type[*]
    content {
      type  = each.value.gpu_type
      count = each.value.gpus
    }
  }

  scheduling {
    provisioning_model          = each.value.spot == null ? "STANDARD" : "SPOT"
    preemptible                 = each.value.spot != null
    automatic_restart           = each.value.spot == null
    instance_termination_action = each.value.spot == null ? null : "DELETE"
    on_host_maintenance         = local.flavors_of[local.hosts_of_template[each.key][0]][each.value.flavor].on_host_maintenance
  }

  lifecycle {
    # Each launch gives its own.
    ignore_changes = [disk, machine_type, scheduling[0].on_host_maintenance]
  }
}

locals {
  pool_launches = {
    for host, node in var.cluster.pool : host => {
      template  = google_compute_instance_template.pool[node.template].id
      name      = local.pool_name_of[host]
      hostname  = local.hostname_of[host]
      zone      = local.zone_of[host]
      subnet    = local.subnet_of[host]
      address   = google_compute_address.port[host].address
      disk_size = node.root_size
      flavors   = local.flavors_of[host]
    }
  }
  rebuild_launches = {
    for host in local.rebuilds : host => {
      disk_size = local.hosts[host].root_size
      disk_type = google_compute_instance.server[host].boot_disk[0].initialize_params[0].type
    }
  }
  # The bindings are named so that whatever waits for the launches waits for them too.
  launches = [
    merge(local.pool_launches, local.rebuild_launches), google_project_iam_member.control, google_compute_subnetwork_iam_member.control,
  ][0]
}
