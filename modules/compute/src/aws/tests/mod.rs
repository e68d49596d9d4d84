//! What moto does not do: EC2 throttles, loses replies, lists late, and changes its mind.

mod deploy_host;
mod launches;
mod listings;
mod rebuilds;
mod script;

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::json;

use crate::failure::{Class, Failure};
use crate::{Compute, NewServer, Server, State};
use script::{Reply, against, all, ok, refuse};

const BOOT: &str = "admin 0123 ssh-ed25519 A+/=";

fn instance(id: &str, state: &str, more: &str) -> String {
    format!(
        "<item><instanceId>{id}</instanceId><imageId>ami-old</imageId><instanceType>t3.small</instanceType>\
         <instanceState><name>{state}</name></instanceState>{more}</item>"
    )
}

fn page(instances: &str, token: &str) -> Reply {
    let set = format!("<item><instancesSet>{instances}</instancesSet></item>");
    ok(&format!(
        "<reservationSet>{set}</reservationSet><nextToken>{token}</nextToken>"
    ))
}

fn listing(state: &str, more: &str) -> Reply {
    page(&instance("i-1", state, more), "")
}

fn tags(pairs: &[(&str, &str)]) -> String {
    let one =
        |(key, value): &(_, _)| format!("<item><key>{key}</key><value>{value}</value></item>");
    format!(
        "<tagSet>{}</tagSet>",
        String::from_iter(pairs.iter().map(one))
    )
}

fn task(id: &str, state: &str) -> String {
    format!("<replaceRootVolumeTaskId>{id}</replaceRootVolumeTaskId><taskState>{state}</taskState>")
}

fn tasks(id: &str, state: &str) -> Reply {
    let set = "replaceRootVolumeTaskSet";
    ok(&format!("<{set}><item>{}</item></{set}>", task(id, state)))
}

/// The answers of an EC2 where all goes well. Its image has 8 GB, and a second volume.
fn usually(action: &str) -> Reply {
    let volume = |it| {
        format!("<item><deviceName>{it}</deviceName><ebs><volumeSize>8</volumeSize></ebs></item>")
    };
    match action {
        "DescribeImages" => ok(&format!(
            "<imagesSet><item><imageState>available</imageState><sourceInstanceId>i-1</sourceInstanceId>\
             <rootDeviceName>/dev/xvda</rootDeviceName><blockDeviceMapping>{}{}</blockDeviceMapping></item></imagesSet>",
            volume("/dev/sdb"),
            volume("/dev/xvda")
        )),
        "RunInstances" => ok(&format!(
            "<instancesSet>{}</instancesSet>",
            instance("i-1", "pending", "")
        )),
        "DescribeInstances" => listing("running", ""),
        "CreateReplaceRootVolumeTask" => ok(&format!(
            "<replaceRootVolumeTask>{}</replaceRootVolumeTask>",
            task("new", "pending")
        )),
        _ => ok(""),
    }
}

async fn with_new<T>(image: &str, root_size: u32, act: impl AsyncFnOnce(&NewServer) -> T) -> T {
    let own = [
        ("muster_pool", "hpc"),
        ("muster_host", "gpu-0"),
        ("muster_boot", BOOT),
    ];
    let launch = json!({
        "template": "lt-1", "version": 1, "interface": "eni-1", "root_size": root_size, "root_type": "gp3", "tags": {},
    });
    let new = NewServer {
        host: "gpu-0",
        launch: &launch,
        flavor: "t3.small",
        image,
        user_data: "#cloud-config",
        tags: own.map(|(key, value)| (key.into(), value.into())).into(),
    };
    act(&new).await
}

async fn create(ec2: &dyn Compute) -> Result<()> {
    with_new("ami-new", 32, async |new| ec2.create(new).await).await
}

async fn rebuild(ec2: &dyn Compute, image: &str, size: u32) -> Result<()> {
    with_new(image, size, async |new| ec2.rebuild(&server(), new).await).await
}

fn server() -> Server {
    Server {
        id: "i-1".into(),
        name: String::new(),
        link: String::new(),
        flavor: String::new(),
        state: State::Running,
        started: None,
        tags: [].into(),
    }
}
