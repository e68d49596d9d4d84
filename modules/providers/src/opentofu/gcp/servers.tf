# Apart from its server, so that a rebuilt node keeps its addresses.
resource "google_compute_address" "port" {
  for_each     = local.members
  name         = each.value.name
  description  = local.description
  address_type = "INTERNAL"
  subnetwork   = local.subnet_of[each.key]
  address      = each.value.address
  depends_on   = [terraform_data.mark]
}

resource "google_compute_address" "public" {
  for_each    = { for host, node in local.hosts : host => node if node.allocates }
  name        = each.value.public_name
  description = local.description
  depends_on  = [terraform_data.mark]

  lifecycle {
    # So that the server gives it up before it is released.
    create_before_destroy = true
  }
}

locals {
  startup_script = <<-SCRIPT
    #!/bin/sh
    # Google's guest agent gives this group sudo and the first free gid, 1000, which is a user's. It may not have done so yet.
    for _ in 1 2 3 4 5; do
      group=$(getent group google-sudoers)
      [ -z "$group" ] || [ "$(echo "$group" | cut -d: -f3)" -ge 1000 ] || break
      [ -z "$group" ] || groupdel google-sudoers
      groupadd --system google-sudoers && gpasswd --members "$(echo "$group" | cut -d: -f4)" google-sudoers || sleep 1
    done

    # Google's Debian and Rocky images have no cloud-init.
    set -e
    ! command -v cloud-init || exit 0
    mkdir -p /etc/cloud/cloud.cfg.d
    # ds-identify reads no YAML: it takes the rest of the line for the list.
    printf '%s\n' 'datasource_list: [GCE]' 'network: {config: disabled}' >/etc/cloud/cloud.cfg.d/99-muster.cfg
    # On a server from an image of this one, the guest agent would replace the host key that cloud-init has just set.
    printf '%s\n' '' '[InstanceSetup]' 'set_host_keys = false' >>/etc/default/instance_configs.cfg
    install() {
      if command -v dnf; then dnf -y install cloud-init; else apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -y install cloud-init; fi
    }
    until install; do sleep 10; done
    systemctl reboot
  SCRIPT
  # A key cannot have a dot.
  metadata_of = {
    for host, node in local.members : host => merge(
      { for key, value in node.metadata : (startswith(key, "muster_") ? replace(key, ".", "-") : key) => value },
      { startup-script = local.startup_script, block-project-ssh-keys = "TRUE", enable-oslogin = "FALSE" },
    )
  }
  hostname_of = { for host, node in local.members : host => strcontains(node.fqdn, ".") ? node.fqdn : null }
}

resource "google_compute_instance" "server" {
  for_each                  = local.hosts
  name                      = each.value.name
  hostname                  = local.hostname_of[each.key]
  zone                      = local.zone_of[each.key]
  machine_type              = each.value.flavor
  desired_status            = "RUNNING"
  allow_stopping_for_update = true
  resource_policies         = each.value.server_group[*]
  tags                      = [for name in each.value.groups : local.tag_of[name]]
  labels                    = local.labels
  metadata = merge(local.metadata_of[each.key], var.cluster.tags, {
    user-data     = var.user_data[each.key]
    muster_flavor = local.size_of[each.key]
    muster_image  = coalesce(local.images[each.value.image], each.value.has_image)
    muster_boot   = each.value.boot
  })

  boot_disk {
    initialize_params {
      image = coalesce(local.images[each.value.image], each.value.has_image)
      size  = each.value.root_size
      type  = each.value.root_type
    }
  }

  network_interface {
    subnetwork = local.subnet_of[each.key]
    network_ip = google_compute_address.port[each.key].address

    dynamic "access_config" {
      for_each = each.value.public ? [1] : []
      content {
        nat_ip = each.value.allocates ? google_compute_address.public[each.key].address : each.value.public_address
      }
    }
  }

  dynamic "guest_accelerator" {
    for_each = each.value.gpu_type[*]
    content {
      type  = each.value.gpu_type
      count = each.value.gpus
    }
  }

  # With none, a node's users can get no token from the metadata service.
  dynamic "service_account" {
    for_each = each.key == local.control ? google_service_account.control[*].email : []
    content {
      email  = service_account.value
      scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    }
  }

  scheduling {
    provisioning_model          = each.value.spot == null ? "STANDARD" : "SPOT"
    preemptible                 = each.value.spot != null
    automatic_restart           = each.value.spot == null
    instance_termination_action = try(upper(each.value.spot.eviction), null)
    # These cannot migrate. For the others the cloud knows best.
    on_host_maintenance = each.value.spot != null || each.value.gpu_type != null || local.cannot_migrate[local.flavor_of[each.key]] ? "TERMINATE" : null
  }

  # A first boot needs its way out.
  depends_on = [google_compute_router_nat.way_out, google_compute_firewall.rule, google_compute_firewall.closed]

  lifecycle {
    replace_triggered_by = [google_compute_address.port[each.key].id]
    ignore_changes = [
      hostname, attached_disk, boot_disk[0].initialize_params[0].image,
      # A server keeps the default type that it was made with. Muster replaces one for a type that the inventory changes.
      boot_disk[0].initialize_params[0].type,
      metadata["user-data"], metadata["startup-script"], metadata["muster_image"], metadata["muster_boot"], metadata["muster_keys"],
    ]
  }
}

locals {
  nodes = {
    for host, server in google_compute_instance.server : host => {
      id             = server.id
      address        = google_compute_address.port[host].address
      public_address = try(server.network_interface[0].access_config[0].nat_ip, null)
      network_id     = local.network_id
      subnet_id      = local.subnet_of[host]
    }
  }
}
