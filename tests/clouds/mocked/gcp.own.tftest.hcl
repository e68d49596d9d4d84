run "creation" {
  assert {
    error_message = "Only ssh to login nodes is open to the world, beside the inventory's own ICMP."
    condition = toset([
      for it in google_compute_firewall.rule : "${one(it.target_tags)} ${one(it.allow).protocol} ${try(one(it.allow).ports[0], "-")}" if try(contains(it.source_ranges, "0.0.0.0/0"), false)
    ]) == toset(["hpc-secgroup-login tcp 22", "${var.cluster.groups["Licence.server"].name} icmp -"])
  }
  assert {
    error_message = "Only login nodes have the login tag, and all have the one that the closing rules name."
    condition = [for host, it in google_compute_instance.server : host if contains(it.tags, "hpc-secgroup-login")] == ["login-0"] && alltrue([
      for it in google_compute_instance.server : contains(it.tags, one(google_compute_firewall.closed["INGRESS"].target_tags))
    ])
  }
  assert {
    error_message = "No node has a service account or the project's ssh keys, and only those that ask have a public address."
    condition = alltrue([for it in google_compute_instance.server : length(it.service_account) == 0 && it.metadata["block-project-ssh-keys"] == "TRUE"]) && [
      for host, it in google_compute_instance.server : host if length(it.network_interface[0].access_config) > 0
    ] == ["given-0", "login-0"]
  }
  assert {
    error_message = "Volumes are keyed by host and label, and the cluster's own by label."
    condition     = toset(keys(google_compute_disk.volume)) == toset(["state", "home", "project", "scratch", "cpu-0/my_data", "disk-0/fast"])
  }
  assert {
    error_message = "Each volume has a device name of its own, which fits a serial number."
    condition     = length(distinct([for it in google_compute_attached_disk.attachment : it.device_name if length(it.device_name) == 20])) == 7
  }
  assert {
    error_message = "Spot and GPU nodes do not migrate."
    condition     = [for host, it in google_compute_instance.server : host if it.scheduling[0].on_host_maintenance == "TERMINATE"] == ["gpu-0", "spot-0", "spot-1"]
  }
  assert {
    error_message = "The newest image is taken, and attached GPUs are counted."
    condition     = endswith(google_compute_instance.server["gpu-0"].boot_disk[0].initialize_params[0].image, "v9") && google_compute_instance.server["gpu-0"].metadata.muster_flavor == "2 8192 2"
  }
}

run "a_new_image_and_a_first_host" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      images = { for key, it in var.cluster.images : key => merge(it, { id = "newer" }) }
      nodes  = merge(var.cluster.nodes, { a = var.cluster.nodes["spot-0"] })
    })
    user_data = { for host in concat(["a"], keys(var.cluster.nodes)) : host => "other" }
  }
  assert {
    error_message = "Only the new host gets it."
    condition     = [for host, it in google_compute_instance.server : host if it.boot_disk[0].initialize_params[0].image == "newer" || it.metadata["user-data"] == "other"] == ["a"]
  }
}

run "another_default_type_of_root_disk" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      nodes = { for host, it in var.cluster.nodes : host => merge(it, { root_type = "pd-ssd" }) }
    })
  }
  assert {
    error_message = "A server keeps the root disk that it was made with."
    condition     = alltrue([for it in google_compute_instance.server : it.boot_disk[0].initialize_params[0].type == "pd-balanced"])
  }
}

run "the_longest_names_and_many_rebuilds" {
  command = plan
  variables {
    cluster = merge(var.cluster, {
      prefix  = "a-cluster-with-the-longest-name-that-is-kept-as-such"
      nodes   = merge(var.cluster.nodes, { for n in range(250) : "n${n}" => merge(var.cluster.nodes["spot-0"], { name = "hpc-n${n}" }) })
      control = { host = "control-0", rebuilds = [for n in range(250) : "n${n}"] }
      pool = {
        for host in ["a_b", "a.b", "a-host-whose-name-is-far-too-long-0", "a-host-whose-name-is-far-too-long-1"] :
        host => merge(var.cluster.nodes["gpu-0"], { template = "0123456789ab", fallbacks = [], root_types = { n2-standard-2 = "pd-balanced" } })
      }
      templates = { "0123456789ab" = var.cluster.nodes["gpu-0"] }
    })
    user_data = { for host in concat([for n in range(250) : "n${n}"], keys(var.cluster.nodes)) : host => "other" }
  }
  assert {
    error_message = "The pool's names are valid and apart, and a disk's suffix leaves their start."
    condition = length(local.pool_start) <= 54 && 5 == length(distinct([
      for it in concat(values(local.pool_name_of), [google_compute_instance_template.pool["0123456789ab"].name]) :
      it if can(regex("^[a-z][-a-z0-9]{0,61}[a-z0-9]$", it)) && startswith(it, local.pool_start)
    ]))
  }
  assert {
    error_message = "No condition has over 12 operators, and no role over 20 conditions."
    condition = alltrue([for it in local.bindings : length(regexall("&&|\\|\\|", it.condition)) <= 12 if it.condition != null]) && {
      for role, all in { for it in local.bindings : it.role => it... } : role => length(all)
    } == { look = 1, pool = 1, rebuild_0 = 20, rebuild_1 = 1 }
  }
  assert {
    error_message = "Only control has the service account, and a pool server with GPUs does not migrate."
    condition = [for host, it in google_compute_instance.server : host if length(it.service_account) > 0] == ["control-0"] && (
      local.flavors_of["a_b"]["n2-standard-2"].on_host_maintenance == "TERMINATE"
    )
  }
}
