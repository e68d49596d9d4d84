use super::script::Request;
use super::*;

/// An earlier rebuild's task is still running, and this one's ends so.
fn with_tasks_that_end(end: &'static str) -> impl FnMut(&str, usize, &Request) -> Reply {
    let mut state = "running";
    move |action, n, _| match (action, n) {
        ("DescribeReplaceRootVolumeTasks", 0) => tasks("old", "in-progress"),
        ("DescribeReplaceRootVolumeTasks", 1 | 2) => tasks("old", "succeeded"),
        ("DescribeReplaceRootVolumeTasks", _) => tasks("new", end),
        ("DescribeInstances", _) => listing(state, ""),
        _ => {
            state = if action == "StopInstances" {
                "stopped"
            } else {
                "running"
            };
            usually(action)
        }
    }
}

fn writes(requests: &[Request]) -> String {
    let actions = requests.iter().map(|it| &*it["Action"]);
    Vec::from_iter(actions.filter(|it| !it.starts_with("Describe"))).join(" ")
}

#[tokio::test]
async fn a_rebuild_waits_for_an_earlier_one_and_tags_last() {
    let test = async |ec2: &dyn Compute| rebuild(ec2, "ami-new", 8).await;
    let (outcome, requests) = against(with_tasks_that_end("succeeded"), test).await;
    outcome.unwrap();
    assert_eq!(requests[3]["Action"], "StopInstances");
    assert_eq!(
        writes(&requests),
        "StopInstances ModifyInstanceAttribute StartInstances CreateReplaceRootVolumeTask CreateTags"
    );
    assert_eq!(
        all(&requests, "CreateReplaceRootVolumeTask")[0]["ImageId"],
        "ami-new"
    );
}

#[tokio::test]
async fn a_task_that_fails_leaves_the_old_tags() {
    let test = async |ec2: &dyn Compute| rebuild(ec2, "ami-old", 32).await;
    let (outcome, requests) = against(with_tasks_that_end("failed-detached"), test).await;
    assert!(
        outcome
            .unwrap_err()
            .to_string()
            .contains("without a root volume")
    );
    assert!(writes(&requests).ends_with("CreateReplaceRootVolumeTask"));
    assert!(!all(&requests, "CreateReplaceRootVolumeTask")[0].contains_key("ImageId"));
}

#[tokio::test]
async fn another_image_of_another_size_is_refused_before_the_server_is_stopped() {
    let test = async |ec2: &dyn Compute| rebuild(ec2, "ami-new", 32).await;
    let (outcome, requests) = against(|action, _, _| usually(action), test).await;
    assert!(
        outcome
            .unwrap_err()
            .to_string()
            .contains("is 32 GB, and ami-new has 8 GB")
    );
    assert_eq!(writes(&requests), "");
}

#[tokio::test]
async fn an_image_whose_reply_was_lost_is_found_by_its_name_unless_it_is_anothers() {
    for (source, is_ours) in [("i-1", true), ("i-2", false)] {
        let (outcome, _) = against(
            |action, n, _| match (action, n) {
                ("DescribeInstances", _) => listing("stopped", ""),
                ("CreateImage", 0) => None,
                ("CreateImage", _) => refuse(400, "InvalidAMIName.Duplicate"),
                _ => usually(action).map(|(status, it)| (status, it.replace("i-1", source))),
            },
            async |ec2| ec2.save_image(&server(), "edition-2").await,
        )
        .await;
        assert_eq!(outcome.is_ok(), is_ours);
    }
}
