//! What stands between a plan and its application, whichever provider made it.

use muster_inventory::fault::Faults;
use muster_inventory::spec::Spec;
use muster_slurm::hostlist;

use crate::plan::{Action, Change, Effect, Interruption, Jobs, Plan, Reason, Risk, Subject};

/// What the operator must type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Nothing,
    Yes,
    ClusterName,
}

pub fn guard(spec: &Spec, plan: &Plan) -> Result<Consent, Faults> {
    let vars = &spec.vars;
    let destroys = |change: &Change| {
        matches!(
            change.action,
            Action::Rebuild | Action::Replace | Action::Delete
        ) && !matches!(change.subject, Subject::Credential | Subject::Pool)
    };
    let consent = match () {
        _ if plan.changes.is_empty() => Consent::Nothing,
        _ if plan.changes.iter().any(destroys) => consent_to_destroy(spec),
        _ if vars.cluster_auto_approve => Consent::Nothing,
        _ => Consent::Yes,
    };
    let mut faults = Faults::default();
    if consent == Consent::Nothing {
        check_unattended(spec, plan, &mut faults);
    }
    if let Some(interruption) = plan.interruption.as_ref().filter(|_| waits_for_jobs(spec))
        && let Jobs::Unknown(why) = &interruption.jobs
    {
        let hosts = hostlist::fold(&interruption.hosts);
        let problem = format!(
            "this plan may end jobs on {hosts}, and Slurm cannot say ({why}). Mend control and run again; an admin can go on without it with -e cluster_end_jobs=true"
        );
        faults.add("cluster_end_jobs", problem);
    }
    faults.or(consent)
}

pub fn consent_to_destroy(spec: &Spec) -> Consent {
    match () {
        _ if spec.vars.cluster_protected => Consent::ClusterName,
        _ if spec.vars.cluster_auto_approve => Consent::Nothing,
        _ => Consent::Yes,
    }
}

pub fn waits_for_jobs(spec: &Spec) -> bool {
    !spec.is_absent() && !spec.vars.cluster_end_jobs
}

fn check_unattended(spec: &Spec, plan: &Plan, faults: &mut Faults) {
    let mut removals = Vec::new();
    for change in &plan.changes {
        if let (Subject::Resource { address }, Action::Replace) = (&change.subject, change.action) {
            let problem = "this replaces it, which is never auto-approved. Set it back, or confirm the plan yourself (-e cluster_auto_approve=false)";
            faults.add(address, problem);
        }
        if let Subject::Port { host, .. } = &change.subject
            && (change.fields.iter()).any(|field| field.effect == Some(Effect::Unfiltered))
        {
            let problem = "the network has no port security, so no security group would apply, which is never auto-approved. \
                           Set the interface's port_security_enabled to true, or to false to accept that; \
                           or confirm the plan yourself (-e cluster_auto_approve=false)";
            faults.add_for(host, "node_interfaces", problem);
        }
        let Subject::Server { host } = &change.subject else {
            continue;
        };
        if matches!(change.action, Action::Delete | Action::Replace)
            && !matches!(change.reason, Reason::ClusterAbsent | Reason::ViaSlurm)
        {
            removals.push(host);
        }
        let forcing = change
            .fields
            .iter()
            .filter(|field| field.effect == Some(Effect::ForcesReplacement));
        for field in forcing.filter(|_| change.reason == Reason::CannotChangeInPlace) {
            let problem = "changing it replaces the node, which is never auto-approved. \
                           Set it back, confirm the plan yourself (-e cluster_auto_approve=false), or name the host in cluster_replace";
            faults.add_for(host, &field.name, problem);
        }
    }
    for Risk { variable, sentence } in &plan.risks {
        faults.add(variable, format!("{sentence} That is never auto-approved. Set it back, or confirm the plan yourself (-e cluster_auto_approve=false)"));
    }
    let leaves_control = |it: &Interruption| {
        !it.moved_shares.is_empty()
            && spec.file_server != spec.control
            && it.hosts.contains(&spec.control)
    };
    if plan.interruption.as_ref().is_some_and(leaves_control) {
        let problem = "this moves the shared volumes from control to this host, which is never auto-approved. \
                       Confirm the plan yourself (-e cluster_auto_approve=false), or rename the group if it is your own";
        faults.add_for(&spec.file_server, "group nfs_server", problem);
    }
    let most = spec.vars.cluster_max_removals;
    if removals.len() > most as usize {
        let (count, hosts) = (removals.len(), hostlist::fold(&removals));
        let problem = format!(
            "this plan deletes {count} nodes ({hosts}), and at most {most} are auto-approved. Confirm it yourself (-e cluster_auto_approve=false), or raise the limit"
        );
        faults.add("cluster_max_removals", problem);
    }
}
