//! Control's credential for the provider. It exists only while control has work to do with it.

use super::draft::Draft;
use crate::control;
use crate::observed::{Credential, Powers};
use crate::plan::{Action, Field, Op, Reason, Scope, Subject};

/// Its step comes before all others: nothing is built that control could not run, and nothing is
/// removed while control can make it again.
pub(crate) fn plan(draft: &mut Draft) {
    let (spec, has) = (draft.spec, draft.owned.all.credential.as_ref());
    let is_needed = match draft.scope {
        _ if spec.is_absent() || spec.vars.cluster_control_credential.is_some() => false,
        _ if spec.needs_agent() => true,
        Scope::ViaSlurm(hosts) => !hosts.is_empty() || has.is_some(),
        Scope::Limit(_) => has.is_some(),
        _ => has.is_some() && control::rebuildable(spec, &draft.owned).next().is_some(),
    };
    if draft.owned.all.refuses_given_credential {
        let problem = "the cloud refuses it, so control cannot start or delete pool nodes. It is mistyped, has expired or \
                       was revoked, or its maker has left the project; make another, and run site.yml with it";
        draft.faults.add("cluster_control_credential", problem);
    }
    match (is_needed, has) {
        (true, Some(has)) if !has.is_refused && has.powers >= control::powers(spec) => {}
        (true, _) => create(draft, has),
        (false, Some(has)) if matches!(draft.scope, Scope::Everything) => revoke(draft, has),
        (false, _) => {}
    }
}

fn told(powers: Powers) -> String {
    match powers {
        Powers::Servers => "create, rebuild and delete servers".into(),
        Powers::ServersAndVolumes => {
            "create, rebuild and delete servers and their root volumes".into()
        }
    }
}

fn create(draft: &mut Draft, has: Option<&Credential>) {
    if let Some(why) = &draft.owned.all.cannot_make_credential {
        let problem = format!(
            "control needs an application credential to start and rebuild nodes, and {why}. \
             Make one for it, and set this to its id and secret"
        );
        draft.faults.add("cluster_control_credential", problem);
    }
    let powers = control::powers(draft.spec);
    let action = has.map_or(Action::Create, |_| Action::Update);
    let field = Field::new(
        "lets_control",
        has.map(|it| told(it.powers)),
        Some(told(powers)),
    );
    let mut change = draft.change(Subject::Credential, action, Reason::Inventory);
    if has.is_some_and(|it| it.is_refused) {
        change.field(Field::changed("state", "refused by the cloud", "new"));
    }
    let step = change
        .field(field)
        .step(Op::CreateCredential { powers }, []);
    draft.put_first(vec![step]);
}

fn revoke(draft: &mut Draft, has: &Credential) {
    if let Some(maker) = &has.maker {
        draft.plan.warnings.push(format!(
            "Control's credential is the user {maker}'s, who alone can delete it from the cloud. Control forgets its secret."
        ));
    }
    let reason = draft.reason_to_remove();
    let mut change = draft.change(Subject::Credential, Action::Delete, reason);
    let step = change.step(Op::RevokeCredential, []);
    draft.put_first(vec![step]);
}
