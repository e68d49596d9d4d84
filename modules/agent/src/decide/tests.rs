use muster_converge::agent::memory::{Launched, Retry, Roll, Target};
use muster_slurm::{drain, jobs};
use serde_json::json;

use super::*;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEvGOYxw+6xUE/R3K4Se3F4Mm78dmuzpKeN2dvRLJGLn";
const CPUS: [&str; 4] = ["cpu-0", "cpu-1", "cpu-2", "cpu-3"];

fn spec() -> Spec {
    spec_with(json!({}))
}

pub fn spec_with(more: serde_json::Value) -> Spec {
    let host = |groups: &[&str], pool: bool| {
        let mut vars = json!({"cluster_ssh_keys": [KEY], "node_image_id": "new", "node_flavor_id": "big", "node_pool": pool});
        vars.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        json!({"groups": groups, "vars": vars})
    };
    let mut hosts =
        json!({"control-0": host(&["control", "login"], false), "gpu-0": host(&["compute"], true)});
    CPUS.iter()
        .for_each(|name| hosts[name] = host(&["compute"], false));
    let inventory = serde_json::from_value(json!({"environment": "hpc", "hosts": hosts}));
    Spec::from_inventory(&inventory.unwrap()).unwrap()
}

pub fn hosts(names: &[&str]) -> Hosts {
    names.iter().map(|it| it.to_string()).collect()
}

/// `sinfo` has a line for each word: `NODE|STATE|REASON`.
fn decided(sinfo: &[&str], busy: &[&str], memory: &mut Memory) -> Decisions {
    let view = View {
        spec: &spec(),
        bundle: "now",
        nodes: &drain::parse(&sinfo.join("\n")).unwrap(),
        busy: &hosts(busy),
        now: 100,
    };
    decide(&view, memory)
}

fn running(bundle: &str) -> Memory {
    let mut memory = Memory::default();
    let server = Launched {
        bundle: Some(bundle.into()),
        flavor: "big".into(),
        problem: None,
    };
    memory.servers.insert("gpu-0".into(), server);
    memory
}

fn rolling(batch_size: usize, most_failures: usize) -> Memory {
    let target = Target {
        image: "new".into(),
        stage: Stage::Waiting,
    };
    let mut memory = Memory::default();
    memory.roll = Roll {
        batch_size,
        most_failures,
        hosts: CPUS.map(|it| (it.to_owned(), target.clone())).into(),
    };
    memory
}

#[test]
fn a_node_that_a_deploy_host_holds_is_not_launched() {
    let (asked, mut memory) = (["gpu-0|mixed+cloud+powering_up|none"], Memory::default());
    assert_eq!(decided(&asked, &[], &mut memory).launch, hosts(&["gpu-0"]));
    assert_eq!(
        decided(&asked, &["gpu-0"], &mut memory),
        Decisions::default()
    );
    memory.held = hosts(&["gpu-0"]);
    let decisions = decided(&asked, &[], &mut memory);
    assert!(decisions.launch.is_empty() && decisions.refuse == hosts(&["gpu-0"]));
}

#[test]
fn a_drain_of_slurms_ends_with_the_pool_nodes_server() {
    let sick = ["gpu-0|mixed+cloud+drain|Prolog error"];
    assert_eq!(
        decided(&sick, &[], &mut running("now")).retire,
        hosts(&["gpu-0"])
    );
    let off = ["gpu-0|idle+cloud+drain+powered_down|Prolog error"];
    assert_eq!(
        decided(&off, &[], &mut Memory::default()).resume,
        hosts(&["gpu-0"])
    );
}

#[test]
fn only_a_pool_nodes_server_is_deleted() {
    let off = [
        "gpu-0|idle+cloud+powering_down|none",
        "cpu-0|idle+powered_down|none",
    ];
    let mut memory = running("now");
    memory.servers.insert("cpu-0".into(), Launched::default());
    assert_eq!(decided(&off, &[], &mut memory).delete, hosts(&["gpu-0"]));
}

#[test]
fn a_failed_node_returns_when_its_wait_is_over_and_an_admins_never() {
    let failed = ["gpu-0|down+cloud+powered_down|no quota [muster: launch failed]"];
    let mut memory = Memory::default();
    for (at, expected) in [(101, hosts(&[])), (100, hosts(&["gpu-0"]))] {
        memory.retries.insert(
            "gpu-0".into(),
            Retry {
                at,
                ..Retry::default()
            },
        );
        assert_eq!(decided(&failed, &[], &mut memory).resume, expected);
    }
    let by_admin = ["gpu-0|down+cloud+powered_down|too dear"];
    assert_eq!(decided(&by_admin, &[], &mut memory), Decisions::default());
}

#[test]
fn a_running_node_follows_the_bundle_and_goes_when_it_is_dead() {
    let busy = ["gpu-0|mixed+cloud|none"];
    assert_eq!(
        decided(&busy, &[], &mut running("now")),
        Decisions::default()
    );
    assert_eq!(
        decided(&busy, &[], &mut running("old")).refresh,
        hosts(&["gpu-0"])
    );
    let dead = ["gpu-0|down+cloud+not_responding|Not responding"];
    assert_eq!(
        decided(&dead, &[], &mut running("now")).retire,
        hosts(&["gpu-0"])
    );
}

#[test]
fn a_roll_rebuilds_only_drained_nodes_and_few_until_one_is_back() {
    let sinfo = [
        "cpu-0|mixed+drain|muster: waits to be rebuilt",
        "cpu-1|idle+drain|muster: waits to be rebuilt",
        "cpu-2|idle+drain|muster: waits to be rebuilt",
        "cpu-3|idle|none",
    ];
    let mut memory = rolling(3, 1);
    let decisions = decided(&sinfo, &[], &mut memory);
    assert_eq!(
        (decisions.rebuild, decisions.drain),
        (hosts(&["cpu-1"]), hosts(&["cpu-3"]))
    );
    assert!(decided(&sinfo, &["cpu-1"], &mut memory).rebuild.is_empty());
    memory.roll.set("cpu-3", Stage::Done);
    assert_eq!(
        decided(&sinfo, &[], &mut memory).rebuild,
        hosts(&["cpu-1", "cpu-2"])
    );
    memory.roll.set("cpu-3", Stage::Failed("no".into()));
    let stopped = decided(&sinfo, &[], &mut memory);
    assert!(stopped.rebuild.is_empty() && stopped.resume == hosts(&CPUS[..3]));
}

#[test]
fn a_failure_releases_only_the_nodes_that_no_other_job_waits_for() {
    let queue = "10|a|CONFIGURING|1:00|p|n[1-3]|1|x\n9|b|CONFIGURING|1:00|p|n[3-4]|1|x";
    let (queue, all) = (
        jobs::parse(queue).unwrap(),
        hosts(&["n1", "n2", "n3", "n4", "n5"]),
    );
    assert_eq!(
        by_job(&all, &queue),
        [hosts(&["n3", "n4"]), hosts(&["n1", "n2"]), hosts(&["n5"])]
    );
    assert_eq!(needless(&all, &hosts(&["n1"]), &queue), hosts(&["n2"]));
}
