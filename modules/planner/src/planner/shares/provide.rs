//! Making and growing shares, and admitting the nodes. Nothing here deletes one.

use std::collections::BTreeSet;

use muster_inventory::spec::{
    self, Admitted, NewShare, Pick, SHARES, STATE_LABEL, ShareSource, VolumeKey, share_name,
};
use muster_inventory::vars::ShareProtocol;

use super::access::{self, update};
use crate::catalog;
use crate::observed::shares::Share;
use crate::plan::{Action, Field, NetworkingOp, Op, Reason, Scope, ShareOp, StepId, Subject};
use crate::planner::draft::{DELETE, Draft};
use crate::share_access;

/// `networking` has the steps after which the nodes have their addresses.
pub(crate) fn provide(draft: &mut Draft, networking: &[StepId]) {
    let mut used = BTreeSet::new();
    for (index, wanted) in draft.spec.shares.iter().enumerate() {
        let mut faults = Vec::new();
        let fault: &mut Report = &mut |key, problem| faults.push((key, problem));
        check_admitted(draft, wanted, fault);
        match (share_access::find(&draft.owned, wanted), &wanted.source) {
            (Err(problem), _) => fault("existing", problem),
            (Ok(Some(share)), _) if !used.insert(&share.id) => fault(
                "existing",
                format!("another entry mounts {} too; keep one", share.name),
            ),
            (Ok(Some(share)), source) => {
                if let ShareSource::Own(new) = source {
                    extend(draft, new, share, fault);
                }
                check_usable(draft, wanted, share, fault);
                admit(draft, wanted, share, networking);
            }
            (Ok(None), ShareSource::Own(new)) => {
                check_new(draft, new, fault);
                create(draft, wanted, new, networking);
            }
            (Ok(None), ShareSource::Existing(_)) => {}
        }
        for (key, problem) in faults {
            draft
                .faults
                .add(&format!("{SHARES}[{index}].{key}"), problem);
        }
    }
}

/// Takes the key of the entry, and the problem.
type Report<'a> = dyn FnMut(&'static str, String) + 'a;

/// The state volume is where a later run learns that the cluster has to do with a share.
fn state_volume_made(draft: &Draft) -> Vec<StepId> {
    let key = VolumeKey {
        host: None,
        label: STATE_LABEL.into(),
    };
    let steps = draft
        .change_of(&Subject::Volume(key))
        .into_iter()
        .flat_map(|it| &it.steps);
    let making = steps.filter(|step| matches!(step.op, Op::CreateVolume { .. }));
    making.map(|step| step.id).collect()
}

fn admit_nodes(draft: &Draft, wanted: &spec::Share) -> Op {
    Op::Share(ShareOp::AdmitNodes {
        label: wanted.label.clone(),
        only_adds: !matches!(draft.scope, Scope::Everything),
    })
}

fn create(draft: &mut Draft, wanted: &spec::Share, new: &NewShare, networking: &[StepId]) {
    let name = share_name(draft.spec.name(), &wanted.label);
    refuse_deletion(draft, &name);
    let key = VolumeKey {
        host: None,
        label: wanted.mount_point[1..].to_owned(),
    };
    if let Some(volume) = draft.owned.volumes.get(&key).filter(|_| key.is_shared()) {
        draft.plan.warnings.push(format!(
            "The new share at {} is blank, while the files that were there are kept in the volume {}. \
             To take them along, first give the share another mount_point, and copy them.",
            wanted.mount_point, volume.name
        ));
    }
    let (after, admission) = (state_volume_made(draft), admit_nodes(draft, wanted));
    let subject = Subject::Share {
        name,
        owned_by_cluster: true,
    };
    let mut change = draft.change(subject, Action::Create, Reason::Inventory);
    let fields = [
        ("size", Some(format!("{} GB", new.size_gb))),
        ("protocol", Some(new.protocol.to_string())),
        ("type", new.kind.clone()),
        ("share_network", new.share_network.clone()),
        ("mount_point", Some(wanted.mount_point.clone())),
    ];
    for (name, value) in fields.into_iter().filter(|(_, value)| value.is_some()) {
        change.field(Field::new(name, None, value));
    }
    let admitted = wanted.access_to.iter().map(|entry| match entry {
        Admitted::Addresses(subnet) => subnet.to_string(),
        Admitted::NodesOn(network) => format!("the nodes on {network}"),
    });
    change.field(match wanted.access_to.is_empty() {
        true => Field::added("access", "the cluster's nodes"),
        false => Field::added("access", Vec::from_iter(admitted).join(", ")),
    });
    let (label, share) = (wanted.label.clone(), new.clone());
    change.step(Op::Share(ShareOp::Create { label, share }), after);
    change.step(admission, networking.to_vec());
}

/// A name that outlived its share would otherwise lie in wait for the next share of that name.
fn refuse_deletion(draft: &mut Draft, name: &str) {
    if draft
        .spec
        .vars
        .cluster_delete_volumes
        .iter()
        .any(|it| it == name)
    {
        let problem = format!(
            "{SHARES} uses {name}, and only a kept share can be deleted; take it off this list"
        );
        draft.faults.add(DELETE, problem);
    }
}

fn extend(draft: &mut Draft, new: &NewShare, share: &Share, fault: &mut Report) {
    let (name, has, size_gb) = (&share.name, share.size_gb, new.size_gb);
    for (key, differs) in [
        ("protocol", share.protocol != Some(new.protocol)),
        ("type", new.kind.is_some() && new.kind != share.kind),
    ] {
        if differs {
            fault(
                key,
                format!(
                    "that of {name} cannot change; set it back, or add a share with another label and copy the data"
                ),
            );
        }
    }
    if size_gb < has {
        fault(
            "size",
            format!(
                "{name} has {has} GB, and a share cannot shrink to {size_gb}; set at least {has}"
            ),
        );
    } else if size_gb > has && draft.scope.covers(&draft.spec.control) {
        check_size(draft, size_gb, fault);
        let field = Field::changed("size", format!("{has} GB"), format!("{size_gb} GB"));
        let op = ShareOp::Extend {
            share: share.id.clone(),
            size_gb,
        };
        update(draft, share).field(field).step(Op::Share(op), []);
    }
}

fn admit(draft: &mut Draft, wanted: &spec::Share, share: &Share, networking: &[StepId]) {
    let mut rules = share_access::wanted_rules(draft.spec, &draft.owned, wanted, share);
    if !matches!(draft.scope, Scope::Everything) {
        rules = share_access::with_present(rules, share);
    }
    let differs = access::describe(draft, share, &rules);
    let is_fixed = |entry: &Admitted| matches!(entry, Admitted::Addresses(_));
    let follows_nodes = share.protocol == Some(ShareProtocol::Nfs)
        && (wanted.access_to.is_empty() || !wanted.access_to.iter().all(is_fixed));
    let after = state_volume_made(draft);
    if follows_nodes && changes_addresses(draft) {
        let (admission, field) = (
            admit_nodes(draft, wanted),
            Field::added("access", "as the nodes' addresses are after this plan"),
        );
        update(draft, share)
            .field(field)
            .step(admission, [after, networking.to_vec()].concat());
    } else if differs {
        access::set(draft, share, rules, &after);
    }
}

fn changes_addresses(draft: &Draft) -> bool {
    use NetworkingOp::{
        AllocateAddress, BuildNetwork, CreatePort, DeletePort, PointAddress, ReleaseAddress,
        UpdatePort,
    };
    draft
        .changes()
        .flat_map(|it| &it.steps)
        .any(|step| match &step.op {
            Op::Networking(UpdatePort { settings, .. }) => {
                settings.address.is_some() || settings.subnet.is_some()
            }
            Op::Networking(op) => matches!(
                op,
                BuildNetwork { .. }
                    | CreatePort { .. }
                    | DeletePort { .. }
                    | AllocateAddress { .. }
                    | PointAddress { .. }
                    | ReleaseAddress { .. }
            ),
            _ => false,
        })
}

fn check_usable(draft: &mut Draft, wanted: &spec::Share, share: &Share, fault: &mut Report) {
    let name = &share.name;
    if draft.owned.shares.values().any(|own| own.id == share.id) {
        refuse_deletion(draft, name);
    }
    if let Some(state) = &share.problem {
        draft.plan.warnings.push(format!(
            "The share {name} is in the state `{state}`, which only the cloud's admins can end. Its files may still be served."
        ));
    }
    if share.protocol == Some(ShareProtocol::Cephfs) && !wanted.access_to.is_empty() {
        fault(
            "access_to",
            format!("{name} is CephFS, which admits by a key and not by address; remove it"),
        );
    }
    let clients = share_access::clients(draft.spec, &draft.owned, wanted, share);
    let mut others = (share.rules.iter())
        .filter(|it| !it.owned_by_cluster && clients.contains(&it.access.client));
    if let Some(rule) =
        others.find(|it| !it.is_in_force || (it.access.read_only && !wanted.read_only))
    {
        let client = &rule.access.client;
        fault(
            "read_only",
            format!(
                "{name} has a rule for {client} that is not the cluster's, and that is read-only or has failed; delete that rule, or set read_only"
            ),
        );
    }
}

fn check_admitted(draft: &Draft, wanted: &spec::Share, fault: &mut Report) {
    let Some(networking) = draft.networking() else {
        return;
    };
    for entry in &wanted.access_to {
        if let Admitted::NodesOn(given) = entry {
            let pick = Pick::NameOrId(given.clone());
            if let Err(problem) = catalog::find("network", &pick, &networking.networks, |it| {
                (&it.name, &it.id.0)
            }) {
                fault(
                    "access_to",
                    format!("it is no address or subnet, and {problem}"),
                );
            }
        }
    }
}

fn check_size(draft: &Draft, size_gb: u32, fault: &mut Report) {
    let largest = draft
        .networking()
        .and_then(|it| it.limits.as_ref()?.largest_share);
    if let Some(largest) = largest.filter(|it| i64::from(size_gb) > *it) {
        fault(
            "size",
            format!(
                "the project's quota allows one share {largest} GB; ask for less, or have it raised"
            ),
        );
    }
}

fn check_new(draft: &Draft, new: &NewShare, fault: &mut Report) {
    check_size(draft, new.size_gb, fault);
    let Some(limits) = draft.networking().and_then(|it| it.limits.as_ref()) else {
        return;
    };
    if let (Some(given), Some(offer)) = (&new.share_network, &limits.share_networks)
        && let Err(problem) = catalog::find(
            "share network",
            &Pick::NameOrId(given.clone()),
            offer,
            |(name, id)| (name, id),
        )
    {
        fault("share_network", problem);
    }
    let Some(types) = &limits.share_types else {
        return;
    };
    // A share reports its type by name, so an id would read as another type ever after.
    let chosen = match &new.kind {
        Some(given) => catalog::find("share type", &Pick::Name(given.clone()), types, |it| {
            (&it.name, &it.id)
        }),
        None => types.iter().find(|it| it.is_default).ok_or_else(|| {
            let names = Vec::from_iter(types.iter().map(|it| &*it.name)).join(", ");
            format!("the cloud has no default share type; set it to one of these: {names}")
        }),
    };
    match chosen.map(|it| {
        (
            &it.name,
            it.needs_share_network,
            new.share_network.is_some(),
        )
    }) {
        Err(problem) => fault("type", problem),
        Ok((name, true, false)) => fault(
            "share_network",
            format!("the type {name} needs one; name one that is on a network of the nodes"),
        ),
        Ok((name, false, true)) => fault(
            "share_network",
            format!("the type {name} takes none; remove it"),
        ),
        Ok(_) => {}
    }
}
