use super::*;

#[tokio::test]
async fn a_launch_is_sent_again_unchanged_and_outlasts_a_listing_without_it() {
    let (outcome, requests) = against(
        |action, n, _| match (action, n) {
            ("RunInstances", 0) => None,
            ("RunInstances", 1) => refuse(503, "RequestLimitExceeded"),
            ("DescribeInstances", 0) => page("", ""),
            ("DescribeInstances", 1) => listing("pending", ""),
            _ => usually(action),
        },
        create,
    )
    .await;
    outcome.unwrap();
    let launches = all(&requests, "RunInstances");
    assert_eq!(launches, [launches[0]; 3]);
    assert_eq!(all(&requests, "DescribeInstances").len(), 3);
    for (name, value) in [
        ("TagSpecification.1.Tag.1.Value", BOOT),
        ("BlockDeviceMapping.1.Ebs.DeleteOnTermination", "true"),
        ("BlockDeviceMapping.1.Ebs.VolumeSize", "8"),
        ("BlockDeviceMapping.2.DeviceName", "/dev/xvda"),
        ("BlockDeviceMapping.2.Ebs.VolumeSize", "32"),
    ] {
        assert_eq!(launches[0][name], value);
    }
    assert_eq!(launches[0]["ClientToken"].len(), 32);
}

#[tokio::test]
async fn a_lack_of_room_is_told_at_once_whatever_its_status() {
    for (status, code, class) in [
        (500, "InsufficientInstanceCapacity", Class::NoRoom),
        (400, "VcpuLimitExceeded", Class::NoRoom),
        (400, "SpotMaxPriceTooLow", Class::NoRoom),
        (400, "InvalidBlockDeviceMapping", Class::Final),
    ] {
        let answer = |action: &str, _, _: &_| match action {
            "RunInstances" => refuse(status, code),
            _ => usually(action),
        };
        let (outcome, requests) = against(answer, create).await;
        let error = outcome.unwrap_err();
        assert!(Failure::is(&error, class) && error.to_string().starts_with(code));
        assert_eq!(all(&requests, "RunInstances").len(), 1);
    }
}

#[tokio::test]
async fn a_server_that_is_terminated_as_it_starts_is_gone_before_the_next_flavor() {
    let code = "Server.InsufficientInstanceCapacity";
    let reason =
        format!("<stateReason><code>{code}</code><message>None left</message></stateReason>");
    let (outcome, requests) = against(
        |action, n, _| match (action, n) {
            ("DescribeInstances", 0) => listing("shutting-down", &reason),
            ("DescribeInstances", _) => listing("terminated", &reason),
            _ => usually(action),
        },
        create,
    )
    .await;
    let error = outcome.unwrap_err();
    assert!(Failure::is(&error, Class::NoRoom) && error.to_string().contains("None left"));
    assert_eq!(all(&requests, "DescribeInstances").len(), 2);
}

#[tokio::test]
async fn only_this_hosts_earlier_server_is_deleted_to_free_its_interface() {
    let of = |id, state, host, boot| {
        let own = [
            ("muster_pool", "hpc"),
            ("muster_host", host),
            ("muster_boot", boot),
        ];
        instance(id, state, &tags(&own))
    };
    let others = of("i-other", "running", "gpu-1", "x") + &of("i-1", "running", "gpu-0", BOOT);
    let (outcome, requests) = against(
        |action, n, _| match (action, n) {
            ("RunInstances", 0) => refuse(400, "InvalidNetworkInterface.InUse"),
            ("DescribeInstances", 0) => page(&(of("i-0", "pending", "gpu-0", "x") + &others), ""),
            ("DescribeInstances", _) => {
                page(&(of("i-0", "terminated", "gpu-0", "x") + &others), "")
            }
            _ => usually(action),
        },
        create,
    )
    .await;
    outcome.unwrap();
    let ended = all(&requests, "TerminateInstances");
    assert_eq!(
        Vec::from_iter(ended.iter().map(|it| &it["InstanceId.1"])),
        ["i-0"]
    );
}
