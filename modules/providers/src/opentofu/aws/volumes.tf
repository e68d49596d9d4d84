resource "aws_ebs_volume" "volume" {
  for_each          = var.cluster.volumes
  availability_zone = each.value.host == null ? each.value.zone : local.zone_of[each.value.host]
  size              = each.value.size
  type              = coalesce(each.value.type, "gp3")
  encrypted         = true
  tags              = merge(var.cluster.tags, { Name = each.value.name, Description = each.value.description })
  depends_on        = [terraform_data.mark]

  lifecycle {
    ignore_changes = [tags["Description"]]
  }
}

data "aws_ebs_volume" "existing" {
  for_each = { for key, it in var.cluster.attachments : key => it if it.existing != null }
  filter {
    name   = can(regex("^vol-[0-9a-f]+$", each.value.existing)) ? "volume-id" : "tag:Name"
    values = [each.value.existing]
  }

  lifecycle {
    postcondition {
      condition     = self.availability_zone == local.zone_of[each.value.host]
      error_message = "node_volumes on ${each.value.host}: ${each.value.existing} is in ${self.availability_zone}; put the host there with node_availability_zone."
    }
  }
}

resource "aws_volume_attachment" "attachment" {
  for_each    = var.cluster.attachments
  instance_id = aws_instance.server[each.value.host].id
  volume_id   = each.value.existing == null ? aws_ebs_volume.volume[each.key].id : data.aws_ebs_volume.existing[each.key].id
  device_name = "/dev/sd${substr("fghijklmnopqrstuvwxyz", each.value.slot, 1)}"
  # Muster has unmounted it by then, unless its server is stopped or the volume is deleted too.
  force_detach = true
}
