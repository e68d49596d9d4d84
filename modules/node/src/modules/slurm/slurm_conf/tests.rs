use muster_slurm::layout::Partition;
use serde_json::{Value, json};

use super::*;

fn args(more: Value) -> Args {
    let node = |name, pool, gpus| json!({"name": name, "address": "10.0.0.3", "vcpus": 4, "ram_mib": 8192, "pool": pool, "gpus": gpus});
    let partition = |name| json!({"name": name, "nodes": [name], "maxtime": "1"});
    let mut args = json!({
        "cluster_name": "hpc", "control_address": "10.0.0.2", "state_dir": "/state", "measurements_file": "/none",
        "accounts_file": "/",
        "nodes": [node("a100", false, 2), node("burst", true, 0), node("cpu", false, 0), node("big", false, 0)],
        "partitions": (["a100", "burst", "cpu", "big"].map(partition)),
    });
    args.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    serde_json::from_value(args).unwrap()
}

fn slurm_conf(config: Value) -> Result<String> {
    let args = args(json!({"config": config}));
    let cluster = Cluster {
        in_container: false,
        cgroups: Cgroups::Full,
        ..cluster_of(&args, &Foreseen::default())
    };
    let offer = |node| Measurements::default().offer(node, false, None);
    let offers = Offers::from_iter(args.nodes.iter().map(|node| (&*node.name, offer(node))));
    check(&args, &cluster.defaults(), &offers)?;
    let settings = overrides::merge(&cluster.defaults(), &args.config);
    Ok(render::slurm_conf(&args, &settings, &offers, None))
}

fn value(config: Value, name: &str) -> String {
    Written(&slurm_conf(config).unwrap())
        .values(name)
        .join(" and ")
}

#[test]
fn a_sites_value_gets_back_the_members_that_muster_needs() {
    for (name, theirs, merged) in [
        (
            "slurmctldparameters",
            json!(["idle_on_node_suspend"]),
            "idle_on_node_suspend,enable_configless,power_save_interval=2",
        ),
        (
            "SlurmctldParameters",
            json!("Enable_Configless, power_save_interval=9"),
            "Enable_Configless,power_save_interval=9",
        ),
        (
            "SlurmctldParameters",
            json!(null),
            "enable_configless,power_save_interval=2",
        ),
        (
            "AccountingStorageEnforce",
            json!(["safe"]),
            "safe,associations,limits,qos",
        ),
        (
            "AccountingStorageTRES",
            json!("license/x"),
            "license/x,gres/gpu",
        ),
        ("GresTypes", json!("mps"), "mps,gpu"),
        ("PrologFlags", json!("Alloc"), "Alloc,Contain"),
        ("SuspendExcNodes", json!("burst:1"), "burst:1,a100,big,cpu"),
        (
            "PrologSlurmctld",
            json!("/mine"),
            "/mine and /usr/local/libexec/muster/prolog",
        ),
        ("MpiDefault", json!("none"), "none"),
    ] {
        assert_eq!(value(json!({name: theirs}), name), merged);
    }
}

#[test]
fn a_sites_setting_wins_over_its_rival() {
    assert_eq!(
        value(
            json!({"PropagateResourceLimits": "NONE"}),
            "PropagateResourceLimitsExcept"
        ),
        ""
    );
    assert_eq!(
        value(
            json!({"SlurmctldParameters": ["reboot_from_controller"]}),
            "RebootProgram"
        ),
        ""
    );
    assert_eq!(
        value(
            json!({"ProctrackType": "proctrack/linuxproc"}),
            "PrologFlags"
        ),
        "Contain"
    );
    let memory = |config| {
        Written(&slurm_conf(config).unwrap()).partitions()["cpu"]
            .get("DefMemPerCPU")
            .map(String::from)
    };
    assert_eq!(memory(json!({})).unwrap(), "1744");
    assert_eq!(memory(json!({"MaxMemPerCPU": 1000})).unwrap(), "1000");
    assert_eq!(memory(json!({"SelectTypeParameters": "CR_Core"})), None);
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    for (config, name) in [
        (
            json!({"statesavelocation": "/var/spool"}),
            "statesavelocation",
        ),
        (json!({"SlurmctldPort": 7000}), "SlurmctldPort"),
        (
            json!({"AccountingStorageType": null}),
            "AccountingStorageType",
        ),
        (json!({"ResumeProgram": "omit"}), "ResumeProgram"),
        (json!({"ControlMachine": "other"}), "ControlMachine"),
        (
            json!({"DefMemPerCPU": 1, "DefMemPerNode": 2}),
            "DefMemPerCPU",
        ),
        (
            json!({"MaxArraySize": 1, "maxarraysize": 2}),
            "maxarraysize",
        ),
    ] {
        let error = slurm_conf(config).unwrap_err().to_string();
        assert!(error.contains(&format!("slurm_config.{name}: ")), "{error}");
    }
    assert!(
        slurm_conf(
            json!({"SlurmctldPort": "6817", "AuthType": "auth/munge", "SlurmUser": "slurm"})
        )
        .is_ok()
    );
}

#[test]
fn a_node_that_was_never_measured_has_a_socket_for_each_processor() {
    assert!(
        value(json!({}), "NodeName").contains("CPUs=4 Sockets=4 CoresPerSocket=1 ThreadsPerCore=1")
    );
}

#[test]
fn the_default_partition_moves_only_when_the_inventory_says_so() {
    let chosen = |past, edit: fn(&mut Vec<Partition>)| {
        let (mut args, mut memory) = (args(json!({})), Memory::from(past));
        edit(&mut args.partitions);
        memory.choose_default(&args.partitions, &args.nodes);
        memory.default_partition.unwrap()
    };
    let big = || {
        Past::InUse(Written(
            "PartitionName=cpu Default=NO\nPartitionName=big Nodes=big Default=YES\n",
        ))
    };
    assert_eq!(chosen(Past::Nothing, |_| {}), "cpu");
    assert_eq!(chosen(Past::Nothing, |all| all.truncate(2)), "burst");
    assert_eq!(chosen(big(), |_| {}), "big");
    assert_eq!(chosen(big(), |all| all[3].nodes.clear()), "big");
    assert_eq!(chosen(big(), |all| all[3].default = Some(false)), "cpu");
    assert_eq!(chosen(big(), |all| all[0].default = Some(true)), "a100");
}

#[test]
fn a_new_program_waits_until_the_nodes_have_it() {
    let config = json!({"prolog": "/new", "Epilog": "/e", "MaxArraySize": 5});
    let mut seen = Memory::from(Past::InUse(Written("Prolog=/old\n"))).programs;
    let held = programs::hold_back(config.as_object().unwrap(), &mut seen, &["Epilog"].into());
    assert_eq!(held.settings, ["Prolog", "TaskProlog"]);
    let in_force = Settings::default().with(&held.config);
    assert_eq!(in_force.join(" "), "Epilog=/e MaxArraySize=5 Prolog=/old\n");
    assert_eq!(json!(seen), json!({"Epilog": ["/e"], "Prolog": ["/old"]}));
}
