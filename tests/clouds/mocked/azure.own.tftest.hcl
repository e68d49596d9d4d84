run "creation" {
  assert {
    error_message = "Only ssh to login nodes is open to the world, beside the inventory's own ICMP."
    condition = toset([
      for it in azurerm_network_security_group.rules[0].security_rule : "${dirname(it.description)} ${it.protocol} ${it.destination_port_range}"
      if it.direction == "Inbound" && it.access == "Allow" && it.source_address_prefix == "0.0.0.0/0"
    ]) == toset(["secgroup-login Tcp 22", "Licence.server Icmp *"])
  }
  assert {
    error_message = "Each rule is for one group, and all else is refused, the virtual network too."
    condition = alltrue([
      for it in azurerm_network_security_group.rules[0].security_rule : it.access == "Deny" ? it.priority == 4096 :
      length(it.direction == "Inbound" ? it.destination_application_security_group_ids : it.source_application_security_group_ids) == 1
    ]) && length([for it in azurerm_network_security_group.rules[0].security_rule : it if it.access == "Deny"]) == 2
  }
  assert {
    error_message = "Every interface has the rules, and only login nodes are in the login group."
    condition = keys(azurerm_network_interface_security_group_association.port) == keys(azurerm_linux_virtual_machine.server) && [
      for key in keys(azurerm_network_interface_application_security_group_association.port) : key if endswith(key, "/secgroup-login")
    ] == ["login-0/secgroup-login"]
  }
  assert {
    error_message = "No node has an identity, and no disk can be exported."
    condition     = alltrue(concat([for it in azurerm_linux_virtual_machine.server : length(it.identity) == 0], [for it in azurerm_managed_disk.volume : it.network_access_policy == "DenyAll"]))
  }
  assert {
    error_message = "Volumes are keyed by host and label, and the cluster's own by label."
    condition     = toset(keys(azurerm_managed_disk.volume)) == toset(["state", "home", "project", "scratch", "cpu-0/my_data", "disk-0/fast"])
  }
  assert {
    error_message = "Control's volumes each have a LUN of their own."
    condition     = toset([for key in ["state", "home", "project", "scratch"] : azurerm_virtual_machine_data_disk_attachment.attachment[key].lun]) == toset([0, 1, 2, 3])
  }
  assert {
    error_message = "Spot settings, the plan and the newest version reach the server."
    condition = [
      for host in ["cpu-0", "spot-0", "spot-1"] : "${azurerm_linux_virtual_machine.server[host].priority} ${azurerm_linux_virtual_machine.server[host].max_bid_price}"
    ] == ["Regular -1", "Spot -1", "Spot 0.25"] && azurerm_linux_virtual_machine.server["paid-0"].plan[0].publisher == "resf" && azurerm_linux_virtual_machine.server["cpu-0"].source_image_reference[0].version == "0.20261201.1"
  }
}

run "a_new_image_and_a_first_host" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      images = { for key, it in var.cluster.images : key => merge(it, { id = null, name = "a:b:c:1.0.0" }) }
      nodes  = merge(var.cluster.nodes, { a = var.cluster.nodes["spot-0"] })
    })
    user_data = { for host in concat(["a"], keys(var.cluster.nodes)) : host => "other" }
  }
  assert {
    error_message = "Only the new host gets it."
    condition     = [for host, it in azurerm_linux_virtual_machine.server : host if try(it.source_image_reference[0].offer, "") == "b" || it.custom_data == base64encode("other")] == ["a"]
  }
}

run "a_pool" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      control = { host = "control-0", rebuilds = [] }
      pool    = { for host in ["spot-1", "paid-0", "given-0"] : "pool-${host}" => merge(var.cluster.nodes[host], { public_id = null }) }
    })
  }
  assert {
    error_message = "A pool server is deleted on eviction, and has its price, zone and plan."
    condition = [
      local.launches["pool-spot-1"].body.properties.evictionPolicy, local.launches["pool-spot-1"].body.properties.billingProfile.maxPrice,
      local.launches["pool-paid-0"].body.zones[0], local.launches["pool-paid-0"].body.plan.publisher,
    ] == ["Delete", 0.25, "2", "resf"]
  }
  assert {
    error_message = "Only control has an identity, which may read only the pool's private image."
    condition = concat(
      [for host, it in azurerm_linux_virtual_machine.server : host if length(it.identity) > 0],
      [for id, _ in azurerm_role_assignment.image : basename(id)],
    ) == ["control-0", "own"]
  }
}
