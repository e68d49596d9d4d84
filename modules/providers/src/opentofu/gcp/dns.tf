data "google_dns_managed_zones" "dns" {
  count = var.cluster.dns == null ? 0 : 1

  lifecycle {
    postcondition {
      condition     = length([for it in self.managed_zones : it if it.dns_name == "${var.cluster.dns.zone}." && it.visibility == "public"]) == 1
      error_message = "dns_zone: the project must have one public zone for ${var.cluster.dns.zone}."
    }
  }
}

locals {
  dns_zone = one([
    for it in flatten(data.google_dns_managed_zones.dns[*].managed_zones) :
    it.name if it.dns_name == try("${var.cluster.dns.zone}.", "") && it.visibility == "public"
  ])
}

# The provider would overwrite a record that the zone already has.
data "google_dns_record_sets" "taken" {
  for_each     = { for key in var.cluster.new_records : key => var.cluster.dns.records[key] }
  managed_zone = local.dns_zone
  name         = "${each.value.name}."

  lifecycle {
    postcondition {
      condition     = !anytrue([for it in self.rrsets : contains([each.value.type, "CNAME"], it.type)])
      error_message = "${each.value.name} already has a record that this cluster did not make. Use another name, or ask its owner to give it up."
    }
  }
}

resource "google_dns_record_set" "dns" {
  for_each     = try(var.cluster.dns.records, {})
  managed_zone = local.dns_zone
  name         = "${each.value.name}."
  type         = each.value.type
  ttl          = var.cluster.dns.ttl
  rrdatas      = each.value.values
  depends_on   = [data.google_dns_record_sets.taken]
}

resource "terraform_data" "dns" {
  input      = jsonencode(var.cluster.dns)
  depends_on = [google_dns_record_set.dns]
}
