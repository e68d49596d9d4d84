locals {
  own = var.cluster.network.own
}

resource "google_compute_network" "network" {
  count                   = local.own ? 1 : 0
  name                    = var.cluster.prefix
  description             = local.description
  auto_create_subnetworks = false
  depends_on              = [terraform_data.mark]
}

resource "google_compute_subnetwork" "subnet" {
  count                    = local.own ? 1 : 0
  name                     = var.cluster.prefix
  network                  = google_compute_network.network[0].id
  ip_cidr_range            = var.cluster.network.cidr
  private_ip_google_access = true
}

resource "google_compute_router" "way_out" {
  count   = local.own ? 1 : 0
  name    = var.cluster.prefix
  network = google_compute_network.network[0].id
}

resource "google_compute_router_nat" "way_out" {
  count                              = local.own ? 1 : 0
  name                               = var.cluster.prefix
  router                             = google_compute_router.way_out[0].name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
  # The default of 64 connections to one server is too few for a package manager.
  enable_dynamic_port_allocation      = true
  enable_endpoint_independent_mapping = false
}

data "google_compute_network" "existing" {
  count = var.cluster.network.existing == null ? 0 : 1
  name  = var.cluster.network.existing
}

# A network in auto mode has one subnet of its own name in each region.
data "google_compute_subnetwork" "existing" {
  for_each = var.cluster.subnets
  name     = coalesce(each.value.name, var.cluster.network.existing)

  lifecycle {
    postcondition {
      condition     = basename(self.network) == var.cluster.network.existing
      error_message = "node_interfaces on ${each.value.hosts}: that subnet is not of ${var.cluster.network.existing}; give one that is as fixed_ip.subnet_name."
    }
  }
}

locals {
  network_id = one(concat(google_compute_network.network[*].id, data.google_compute_network.existing[*].id))
  subnet_of = {
    for host, node in local.members :
    host => local.own ? google_compute_subnetwork.subnet[0].id : data.google_compute_subnetwork.existing[node.subnet].id
  }
}
