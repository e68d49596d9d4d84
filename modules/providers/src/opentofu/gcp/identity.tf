locals {
  # Taking the account from control would restart it, so only the bindings go when its duties end.
  control     = try(var.cluster.control.host, var.cluster.has_identity)
  has_account = local.control != null
  rebuilds    = sort(try(var.cluster.control.rebuilds, []))
  has_pool    = var.cluster.control != null && length(var.cluster.pool) > 0

  # A condition may have 12 operators, and a role 20 conditions for one account.
  terms_per_binding = 12
  bindings_per_role = 20
  rebuild_roles     = ceil(length(local.hosts) / (local.terms_per_binding * local.bindings_per_role))

  permissions = merge(
    {
      # No condition can narrow these.
      look = ["instances.list", "regions.get", "zoneOperations.get", "images.get", "images.useReadOnly", "addresses.useInternal", "resourcePolicies.use"]
      pool = [
        "instances.create", "instances.delete", "instances.get", "instances.setLabels", "instances.setMetadata", "instances.setTags",
        "disks.create", "instanceTemplates.get", "instanceTemplates.useReadOnly", "subnetworks.use",
      ]
    },
    {
      for number in range(local.rebuild_roles) : "rebuild_${number}" => [
        "instances.get", "instances.stop", "instances.start", "instances.attachDisk", "instances.detachDisk", "instances.setMetadata",
        "disks.get", "disks.create", "disks.delete", "disks.use",
      ]
    },
  )

  pool_starts = [
    for place in concat(
      ["global/instanceTemplates"],
      flatten([for zone in sort(data.google_compute_zones.all.names) : ["zones/${zone}/instances", "zones/${zone}/disks"]]),
    ) : "resource.name.startsWith('projects/${var.cluster.cloud}/${place}/${local.pool_start}')"
  ]
  # A server's root disk has the server's name.
  rebuild_ends = [for host in local.rebuilds : "resource.name.endsWith('/${local.hosts[host].name}')"]
  bindings = merge(
    { for _ in var.cluster.control[*] : "look" => { role = "look", condition = null } },
    {
      for number, terms in chunklist(local.pool_starts, local.terms_per_binding) :
      "pool/${number}" => { role = "pool", condition = join(" || ", terms) } if local.has_pool
    },
    {
      for number, terms in chunklist(local.rebuild_ends, local.terms_per_binding) : "rebuild/${number}" => {
        role      = "rebuild_${floor(number / local.bindings_per_role)}"
        condition = "resource.name.startsWith('projects/${var.cluster.cloud}/zones/${var.cluster.region}-') && (${join(" || ", terms)})"
      }
    },
  )
  pool_subnets = { for host, node in var.cluster.pool : (local.own ? "own" : basename(local.subnet_of[host])) => local.subnet_of[host]... if local.has_pool }
}

resource "google_service_account" "control" {
  count        = local.has_account ? 1 : 0
  account_id   = "${substr(var.cluster.prefix, 0, 21)}-${substr(sha256(var.cluster.name), 0, 8)}"
  display_name = "Control of ${var.cluster.prefix}"
  description  = local.description
  depends_on   = [terraform_data.mark]
}

resource "google_project_iam_custom_role" "control" {
  for_each = { for name, it in local.permissions : name => it if local.has_account }
  # The id of a deleted role stays taken for weeks.
  role_id     = "muster_${each.key}_${replace(uuid(), "-", "")}"
  title       = "Control of ${var.cluster.prefix}: ${each.key}"
  description = local.description
  permissions = [for it in each.value : "compute.${it}"]
  depends_on  = [terraform_data.mark]

  lifecycle {
    ignore_changes = [role_id]
  }
}

resource "google_project_iam_member" "control" {
  for_each = local.bindings
  project  = var.cluster.cloud
  role     = google_project_iam_custom_role.control[each.value.role].name
  member   = "serviceAccount:${google_service_account.control[0].email}"

  dynamic "condition" {
    for_each = each.value.condition[*]
    content {
      title      = "${var.cluster.prefix} ${each.key}"
      expression = condition.value
    }
  }
}

# A condition cannot name a subnet.
resource "google_compute_subnetwork_iam_member" "control" {
  for_each   = local.pool_subnets
  subnetwork = each.value[0]
  role       = google_project_iam_custom_role.control["pool"].name
  member     = "serviceAccount:${google_service_account.control[0].email}"
}
