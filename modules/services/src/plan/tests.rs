use muster_protocol::change::{Change, Verb};
use muster_requests::node_converge::{Diff, Failure, FailureKind, Outcome};

use super::{Earlier, NodePlan, Plan};

fn changing(service: &str, changes: Vec<Change>) -> Outcome {
    Outcome {
        service: service.into(),
        changes,
        ..Default::default()
    }
}

fn failing(kind: FailureKind) -> Outcome {
    let failure = Some(Failure {
        message: "no".into(),
        kind,
    });
    Outcome {
        failure,
        ..changing("slurm", Vec::new())
    }
}

#[test]
fn alike_nodes_are_one_line_and_each_diff_stands_once() {
    let mut plan = Plan::default();
    for number in 0..48 {
        let host = format!("cpu-{number}");
        let mut outcome = changing(
            "slurm",
            vec![Verb::Restart.of("slurmd"), Verb::AddUser.of("carol")],
        );
        outcome.diffs = vec![
            Diff {
                header: "/etc/hosts".into(),
                text: "+10.0.0.9 cpu-1\n".into(),
            },
            Diff {
                header: "/etc/unit".into(),
                text: format!("+slurmd -N {host} --conf\n"),
            },
        ];
        plan.nodes
            .insert(host, NodePlan::of(&[outcome], Earlier::default()));
    }
    let retired = changing("retire", vec![Verb::SwitchOff.of("portal")]);
    plan.nodes.insert(
        "login-0".into(),
        NodePlan::of(&[retired], Earlier::default()),
    );
    plan.nodes.insert("control-0".into(), NodePlan::default());
    assert_eq!(
        plan.render("hpc", false),
        "Cluster hpc
  ~ cpu-[0-47]: restart slurmd; add user carol
  - login-0: switch off portal

/etc/hosts on cpu-[0-47]:
+10.0.0.9 cpu-1

/etc/unit on cpu-[0-47]:
+slurmd -N <node> --conf
Plan: 49 of 50 nodes to change, with 1 harmful change (-)."
    );
}

#[test]
fn a_failure_is_a_refusal_only_when_nothing_before_it_could_cure_it() {
    let is_refused = |before: Option<Verb>, kind| {
        let earlier = changing("munge", Vec::from_iter(before.map(|verb| verb.of("it"))));
        let plan = NodePlan::of(&[earlier, failing(kind)], Earlier::default());
        assert_eq!(plan.unknown.is_empty(), plan.refusal.is_some());
        plan.refusal.is_some()
    };
    assert!(is_refused(None, FailureKind::Other));
    assert!(is_refused(Some(Verb::Write), FailureKind::Input));
    assert!(!is_refused(Some(Verb::Write), FailureKind::Other));
    assert!(!is_refused(Some(Verb::Install), FailureKind::Input));
}

#[test]
fn shutting_a_user_out_is_not_harmful_and_a_refused_node_is_not_asked_about() {
    let harms = |outcomes: &[Outcome]| NodePlan::of(outcomes, Earlier::default()).harms().count();
    let users = |verb: Verb| changing("basic_users", vec![verb.of("bob")]);
    assert_eq!(harms(&[users(Verb::LockUser), users(Verb::RemoveUser)]), 0);
    assert_eq!(harms(&[users(Verb::Readmit)]), 1);
    assert_eq!(
        harms(&[users(Verb::Readmit), failing(FailureKind::Input)]),
        0
    );
}
