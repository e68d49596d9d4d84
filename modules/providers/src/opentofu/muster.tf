variable "cluster" {
  description = "The inventory, resolved."
  type        = any
}

variable "user_data" {
  description = "By host. Each has a new throwaway host key, which only a server that is created ever gets."
  type        = map(string)
  sensitive   = true
}

locals {
  # The lasting hosts, whose servers are made here. Control makes those of the pool.
  hosts   = var.cluster.nodes
  members = merge(var.cluster.nodes, var.cluster.pool)
}

# Whose state this is. Everything else waits for it.
resource "terraform_data" "mark" {
  input = jsonencode(merge(var.cluster.mark, { account = local.account }))
}

resource "terraform_data" "host_keys" {
  input = jsonencode(var.cluster.host_keys)
}

resource "terraform_data" "volume_notes" {
  input = jsonencode(var.cluster.volume_notes)
}

# What control may do by itself.
resource "terraform_data" "duties" {
  count = var.cluster.duties == null ? 0 : 1
  input = jsonencode(merge(var.cluster.duties, {
    account = local.account
    images  = { for key, _ in var.cluster.duties.images : key => try(local.images[key], null) }
  }))
  depends_on = [terraform_data.mark, terraform_data.launches]
}

resource "terraform_data" "launches" {
  count = var.cluster.duties == null ? 0 : 1
  input = jsonencode(local.launches)
}

output "muster" {
  value = {
    account = local.account
    images  = local.images
    # What bears the cluster's name, whether or not the state knows it.
    found = local.found
  }
}
