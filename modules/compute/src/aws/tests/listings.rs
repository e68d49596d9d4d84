use super::*;

#[tokio::test]
async fn a_listing_goes_on_after_an_empty_page_a_throttle_and_a_proxys_page() {
    let (servers, requests) = against(
        |_, n, _| match n {
            0 => page(
                &instance("i-1", "running", &tags(&[("a", "b &amp; c")])),
                "t+1",
            ),
            1 => ok("<reservationSet/><nextToken>t2</nextToken>"),
            2 => refuse(503, "RequestLimitExceeded"),
            3 => Some((200, "<html><body>Welcome</body></html>".into())),
            _ => page(
                &(instance("i-2", "terminated", "") + &instance("i-3", "stopping", "")),
                "",
            ),
        },
        async |ec2| ec2.servers().await.unwrap(),
    )
    .await;
    let states = Vec::from_iter(servers.iter().map(|it| (&*it.id, it.state.clone())));
    assert_eq!(states, [("i-1", State::Running), ("i-3", State::Stopped)]);
    assert_eq!(servers[0].tags["a"], "b & c");
    let tokens = Vec::from_iter(requests[1..].iter().map(|it| &it["NextToken"]));
    assert_eq!(tokens, ["t+1", "t2", "t2", "t2"]);
    assert_eq!(requests[4]["Filter.1.Value.1"], r"hpc\*");
}

#[tokio::test]
async fn control_fetches_new_keys_and_waits_for_its_policy() {
    let (outcome, requests) = against(
        |action, n, _| match n {
            0 => refuse(401, "AuthFailure"),
            1 => refuse(403, "UnauthorizedOperation"),
            _ => usually(action),
        },
        async |ec2| ec2.servers().await.and(ec2.servers().await),
    )
    .await;
    outcome.unwrap();
    let keys = Vec::from_iter(requests.iter().map(|it| &it["key"]));
    assert_eq!(keys, ["1", "2", "3", "3"]);
}

#[tokio::test]
async fn servers_that_are_waited_for_together_share_their_listings() {
    let (outcomes, requests) = against(
        |action, n, _| match (action, n) {
            ("DescribeInstances", 0 | 1) => listing("shutting-down", ""),
            ("DescribeInstances", _) => listing("terminated", ""),
            _ => usually(action),
        },
        async |ec2| join_all((0..40).map(async |_| ec2.delete(&server()).await)).await,
    )
    .await;
    assert!(outcomes.iter().all(Result::is_ok));
    assert!((3..=4).contains(&all(&requests, "DescribeInstances").len()));
}

#[tokio::test]
async fn deleting_what_is_gone_succeeds_and_what_is_only_unknown_is_deleted() {
    let (outcome, requests) = against(
        |action, n, _| match (action, n) {
            ("TerminateInstances", 0 | 1) => refuse(400, "InvalidInstanceID.NotFound"),
            ("DescribeInstances", 0) => page("", ""),
            ("DescribeInstances", 2) => listing("terminated", ""),
            _ => usually(action),
        },
        async |ec2| ec2.delete(&server()).await.and(ec2.delete(&server()).await),
    )
    .await;
    outcome.unwrap();
    assert_eq!(all(&requests, "TerminateInstances").len(), 3);
}
