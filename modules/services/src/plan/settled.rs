//! The phases that a run can spare a node which has changes in others.

use std::collections::BTreeSet;

use muster_requests::node_converge::Outcome;
use muster_requests::{Request, basic_users, etc_hosts};

use crate::manifest::Phase;

/// What these change never makes a later step do more than its check has found.
const SELF_CONTAINED: [&str; 2] = [basic_users::Args::MODULE, etc_hosts::Args::MODULE];

/// Those in which the check has found nothing to do, and before which nothing changes that they could follow from.
/// The steps are in the order in which they run.
pub fn settled_phases<'a>(
    checked: impl IntoIterator<Item = (Phase, &'a Outcome)>,
) -> BTreeSet<Phase> {
    let (mut settled, mut due, mut may_follow) = (BTreeSet::new(), BTreeSet::new(), false);
    for (phase, outcome) in checked {
        let is_unsure = outcome.failure.is_some() || outcome.is_partial;
        let has_changes = !outcome.changes.is_empty();
        may_follow |= is_unsure || (has_changes && !SELF_CONTAINED.contains(&&*outcome.module));
        match may_follow || has_changes {
            true => due.insert(phase),
            false => settled.insert(phase),
        };
    }
    &settled - &due
}

#[cfg(test)]
mod tests {
    use muster_protocol::change::Verb;

    use super::*;

    const STEPS: [(Phase, &str); 5] = [
        (Phase::Access, "node_service"),
        (Phase::System, "etc_hosts"),
        (Phase::System, "node_shares"),
        (Phase::Users, "basic_users"),
        (Phase::Daemons, "node_service"),
    ];

    fn settled_when(place: usize, edit: impl Fn(&mut Outcome)) -> Vec<Phase> {
        let mut outcomes = STEPS.map(|(_, module)| Outcome {
            module: module.into(),
            ..Default::default()
        });
        edit(&mut outcomes[place]);
        Vec::from_iter(settled_phases(STEPS.iter().map(|it| it.0).zip(&outcomes)))
    }

    fn change(outcome: &mut Outcome) {
        outcome.changes.push(Verb::Write.of("it"));
    }

    #[test]
    fn a_new_user_or_name_needs_only_its_own_phase() {
        use Phase::{Access, Daemons, System, Users};
        assert_eq!(settled_when(3, change), [Access, System, Daemons]);
        assert_eq!(settled_when(1, change), [Access, Users, Daemons]);
    }

    #[test]
    fn all_that_comes_after_another_change_or_a_doubt_is_run() {
        assert_eq!(settled_when(2, change), [Phase::Access]);
        assert_eq!(settled_when(0, change), []);
        assert_eq!(settled_when(1, |it| it.is_partial = true), [Phase::Access]);
    }
}
