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
  hosts = var.cluster.nodes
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

output "muster" {
  value = {
    account = local.account
    images  = local.images
    # What bears the cluster's name, whether or not the state knows it.
    found = local.found
  }
}
