//! The histories prove only as much as the cloud refuses.

use muster_planner::observed::ImageId;
use muster_planner::plan::{NewServer, Op, Ref};
use muster_simulator::{Cloud, apply};

use crate::corners::{plan, provisioned, site_of};

#[test]
fn the_cloud_refuses_what_a_real_one_would() {
    let spec = site_of(2).spec().unwrap();
    let cloud = provisioned(&spec, &Cloud::default());
    let volume = &cloud.observed.volumes[0];
    let (id, attachment) = (volume.id.clone(), volume.attachment.clone().unwrap());
    let mut servers = cloud.observed.servers.iter();
    let other = servers.find(|it| it.id != attachment.server).unwrap();
    let new = NewServer {
        fallbacks: Vec::new(),
        host: "n2".into(),
        fqdn: "n2.hpc.invalid".into(),
        flavor: other.flavor.clone(),
        disk: other.disk.clone(),
        address: None,
        placement: Default::default(),
        ports: Vec::new(),
        metadata: Default::default(),
        zone: None,
        root_zone: None,
        scratch_zone: None,
    };
    let (mut unbuilt, mut clashing) = (new.clone(), new.clone());
    unbuilt.disk.image = ImageId("image-3".into());
    clashing.address = Some(other.address);
    let attach = Op::AttachVolume {
        volume: Ref::Existing(id.clone()),
        server: Ref::Existing(other.id.clone()),
        key: attachment.key.unwrap(),
    };
    let network = cloud.observed.networks[0].id.clone();
    for (op, refusal) in [
        (attach, "the volume is attached"),
        (
            Op::DeleteVolume { volume: id.clone() },
            "the volume is attached",
        ),
        (
            Op::ExtendVolume {
                volume: id.clone(),
                size_gb: 1,
            },
            "a volume can only grow",
        ),
        (
            Op::DetachVolume {
                volume: id,
                server: attachment.server,
            },
            "the volume is mounted",
        ),
        (Op::DeleteNetwork { network }, "the network has servers"),
        (Op::CreateServer(unbuilt), "the image is not there"),
        (Op::CreateServer(clashing), "another server has the address"),
    ] {
        assert_eq!(
            cloud.clone().execute(&spec, &op).unwrap_err().to_string(),
            refusal
        );
    }
    let without_network = Cloud::default().execute(&spec, &Op::CreateServer(new));
    assert_eq!(
        without_network.unwrap_err().to_string(),
        "the network is not up"
    );
}

#[test]
fn a_step_cannot_run_before_those_that_it_comes_after() {
    let (spec, mut cloud) = (site_of(2).spec().unwrap(), Cloud::default());
    let plan = plan(&spec, &cloud);
    let waiting = plan.steps().find(|step| !step.after.is_empty()).unwrap();
    let refusal = apply(&mut cloud, &spec, &[waiting]).unwrap_err();
    assert!(refusal.to_string().contains("runs before"), "{refusal}");
}
