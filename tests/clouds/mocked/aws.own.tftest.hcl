run "creation" {
  assert {
    error_message = "Only ssh to login nodes is open to the world, beside the inventory's own ICMP."
    condition = toset([
      for key, it in aws_vpc_security_group_ingress_rule.rule : "${dirname(key)} ${it.ip_protocol} ${it.from_port}" if it.cidr_ipv4 == "0.0.0.0/0"
    ]) == toset(["secgroup-login tcp 22", "Licence.server icmp -1"])
  }
  assert {
    error_message = "EFA needs a way out to the group itself."
    condition     = aws_network_interface.port["efa-0"].interface_type == "efa" && can(aws_vpc_security_group_egress_rule.rule["secgroup-cluster/IPv4 all to secgroup-cluster"])
  }
  assert {
    error_message = "Every disk is encrypted."
    condition     = alltrue(concat([for it in aws_ebs_volume.volume : it.encrypted], [for it in aws_instance.server : it.root_block_device[0].encrypted]))
  }
  assert {
    error_message = "The metadata service needs a token, which does not leave the node."
    condition     = alltrue([for it in aws_instance.server : it.metadata_options[0].http_tokens == "required" && it.metadata_options[0].http_put_response_hop_limit == 1])
  }
  assert {
    error_message = "Private nodes are in a private subnet, with a way out."
    condition     = aws_network_interface.port["efa-0"].subnet_id == aws_subnet.private["eu-west-1b"].id && aws_subnet.private["eu-west-1b"].cidr_block == "10.8.32.0/19" && aws_network_interface.port["login-0"].subnet_id == aws_subnet.public["eu-west-1a"].id && length(aws_route.way_out) == 1
  }
  assert {
    error_message = "Volumes are keyed by host and label, and the cluster's own by label."
    condition     = toset(keys(aws_ebs_volume.volume)) == toset(["state", "home", "project", "scratch", "cpu-0/my_data", "disk-0/fast"])
  }
  assert {
    error_message = "No two volumes of a host share a device name."
    condition     = length(distinct([for key, it in aws_volume_attachment.attachment : "${var.cluster.attachments[key].host} ${it.device_name}"])) == 7
  }
  assert {
    error_message = "A spot node that is stopped needs a lasting request."
    condition     = [for host in ["spot-0", "spot-1"] : aws_instance.server[host].instance_market_options[0].spot_options[0].spot_instance_type] == ["one-time", "persistent"]
  }
  assert {
    error_message = "The inventory's text stays text."
    condition     = aws_instance.server["cpu-0"].tags.owner == "a \"b\" $${c} %%{d}" && aws_instance.server["cpu-0"].ami == "ami-0new"
  }
}

run "a_new_image_and_a_first_host" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      images = { for key, it in var.cluster.images : key => merge(it, { id = "ami-0newer" }) }
      nodes  = merge(var.cluster.nodes, { a = var.cluster.nodes["spot-0"] })
    })
    user_data = { for host in concat(["a"], keys(var.cluster.nodes)) : host => "other" }
  }
  assert {
    error_message = "Only the new host gets it."
    condition     = [for host, it in aws_instance.server : host if it.ami == "ami-0newer" || it.user_data_base64 == base64encode("other")] == ["a"]
  }
}

run "a_large_pool" {
  variables {
    cluster = merge(var.cluster, {
      control   = { host = "control-0", rebuilds = ["cpu-0"] }
      templates = { key = merge(var.cluster.nodes["efa-0"], { spot = var.cluster.nodes["spot-1"].spot }) }
      pool = {
        for n in range(81) : "pool-${n}" => merge(var.cluster.nodes["efa-0"], { zone = "eu-west-1a", template = "key", fallbacks = [] })
      }
    })
  }
  assert {
    error_message = "IAM has room for each policy."
    condition     = length(aws_iam_policy.hosts) == 3 && alltrue([for it in aws_iam_policy.hosts : length(it.policy) <= 6144])
  }
  assert {
    error_message = "The policy is for the region's partition."
    condition     = !strcontains(aws_iam_role_policy.control[0].policy, "arn:aws:")
  }
  assert {
    error_message = "A pool's spot server is never left stopped."
    condition     = aws_launch_template.pool["key"].instance_market_options[0].spot_options[0].instance_interruption_behavior == "terminate"
  }
  assert {
    error_message = "A pool server keeps its placement group, and needs a token for its metadata."
    condition     = aws_launch_template.pool["key"].placement[0].group_name == "hpc-fast" && aws_launch_template.pool["key"].metadata_options[0].http_tokens == "required"
  }
}

run "a_roll_of_a_spot_node_that_cannot_be_stopped" {
  command = plan
  variables {
    cluster = merge(var.cluster, { control = { host = "control-0", rebuilds = ["spot-0"] } })
  }
  expect_failures = [aws_iam_role_policy.control]
}
