//! The plan as people read it, drawn from the same `Plan` that is applied.

use std::collections::{BTreeMap, BTreeSet};

use muster_inventory::spec::{Mark, Spec, VolumeKey};
use muster_inventory::vars::Provider;
use muster_slurm::hostlist;

use crate::guard::waits_for_jobs;
use crate::plan::names::fold_volumes;
use crate::plan::{Action, Change, Effect, Field, Interruption, Jobs, Op, Plan, Reason, Subject};

/// Stands for the host in a change, so that the changes of many hosts compare equal.
const HOST: &str = "\0";
/// Stand for a block's names and for how many they are, until its hosts are known.
const NAMES: &str = "\u{1}";
const KIND: &str = "\u{2}";

pub fn render(spec: &Spec, plan: &Plan) -> String {
    let mut sections = vec![heading(&plan.cluster, plan.provider, &plan.location)];
    if !plan.changes.is_empty() {
        sections.push("Muster will perform the following actions:".into());
        sections.extend(folded_changes(plan));
        if plan.unchanged > 0 {
            sections.push(format!(
                "  # ({} unchanged)",
                count(plan.unchanged, "server")
            ));
        }
    }
    sections.extend(plan.interruption.iter().filter_map(|it| jobs(spec, it)));
    sections.extend(plan.interruption.iter().filter_map(|it| outage(spec, it)));
    sections.extend(listing(
        "Data volumes that no host uses are kept (cluster_delete_volumes deletes them):",
        kept(plan),
    ));
    sections.extend(listing(
        "Outdated until they are rebuilt (adhoc/rebuild.yml):",
        plan.outdated
            .iter()
            .map(|(what, hosts)| format!("{}: {what}", hostlist::fold(hosts))),
    ));
    let pool = hostlist::fold(spec.pool().map(|node| &node.name));
    if !pool.is_empty() && !spec.is_absent() {
        let reach = String::from_iter(plan.reach.iter().map(|it| format!("\n{it}")));
        sections.push(format!(
            "Control starts these when jobs need them: {pool}{reach}"
        ));
    }
    if !spec.ignored.is_empty() {
        let ignored = Vec::from_iter(spec.ignored.iter().cloned()).join(", ");
        sections.push(format!("Without effect on {}: {ignored}", plan.provider));
    }
    sections.extend(
        plan.warnings
            .iter()
            .map(|warning| format!("Warning: {warning}")),
    );
    sections.push(totals(spec, plan));
    sections.join("\n\n")
}

pub(crate) fn heading(mark: &Mark, provider: Provider, location: &str) -> String {
    let Mark {
        cluster_id,
        cluster_name,
        environment,
    } = mark;
    format!(
        "Cluster {cluster_name} (id {cluster_id}, environment {environment}) on {provider}: {location}"
    )
}

/// Such as `server cpu-0`.
pub fn subject(cluster: &str, subject: &Subject) -> String {
    let (kind, name) = kind_and_name(cluster, subject);
    format!("{kind} {name}")
}

/// Such as `servers cpu-[0-199]; volume hpc-home`.
pub fn subjects<'a>(cluster: &str, subjects: impl IntoIterator<Item = &'a Subject>) -> String {
    let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for subject in BTreeSet::from_iter(subjects) {
        let (kind, name) = kind_and_name(cluster, subject);
        by_kind.entry(kind).or_default().push(name);
    }
    let kinds = by_kind.into_iter().map(|(kind, names)| {
        let folded = match kind {
            "server" => hostlist::fold(&names),
            "volume" | "port" => {
                fold_volumes(&Vec::from_iter(names.iter().map(String::as_str))).join(", ")
            }
            _ => names.join(", "),
        };
        format!("{} {folded}", plural(names.len(), kind))
    });
    Vec::from_iter(kinds).join("; ")
}

/// A step under way, and the same when it is done.
pub fn verbs(op: &Op) -> (&'static str, &'static str) {
    match op {
        Op::BuildImage { .. } => ("building (once; it takes a few minutes)", "built"),
        Op::CreateNetwork { .. } | Op::CreateServer(_) | Op::CreateVolume { .. } => {
            ("creating", "created")
        }
        Op::StartNetwork { .. } | Op::StartServer { .. } => ("starting", "started"),
        Op::DeleteNetwork { .. } | Op::DeleteServer { .. } | Op::DeleteVolume { .. } => {
            ("deleting", "deleted")
        }
        Op::RenameServer { .. } => ("renaming", "renamed"),
        Op::ResizeServer { .. } => ("resizing", "resized"),
        Op::ReaddressServer { .. } => ("changing its address", "readdressed"),
        Op::RebuildServer { .. } => ("rebuilding", "rebuilt"),
        Op::RebootServer { .. } | Op::RestartServer { .. } => ("rebooting", "rebooted"),
        Op::SaveImage { .. } => ("saving", "saved"),
        Op::CreateCredential { .. } => ("creating", "created"),
        Op::RevokeCredential => ("revoking", "revoked"),
        Op::ExtendVolume { .. } => ("extending", "extended"),
        Op::AttachVolume { .. } => ("attaching", "attached"),
        Op::UnmountVolume { .. } => ("unmounting", "unmounted"),
        Op::DetachVolume { .. } => ("detaching", "detached"),
        Op::Networking(op) => op.verbs(),
        Op::Share(op) => op.verbs(),
    }
}

fn kind_and_name(cluster: &str, subject: &Subject) -> (&'static str, String) {
    match subject {
        Subject::Image { name } => ("image", name.clone()),
        Subject::Credential => ("credential", format!("{cluster}-control")),
        Subject::Pool => ("pool", cluster.to_owned()),
        Subject::Network => ("network", cluster.to_owned()),
        Subject::Found { resource, name, .. } => (resource.noun(), name.clone()),
        Subject::SecurityGroup { name } => ("security group", name.clone()),
        Subject::Port { host, number } => ("port", format!("{host}-port{number}")),
        Subject::PublicAddress { name } => ("public address", name.clone()),
        Subject::Server { host } => ("server", host.clone()),
        Subject::Volume(key) => ("volume", key.name(cluster)),
        Subject::OtherVolume { name } => ("volume", name.clone()),
        Subject::Share { name, .. } => ("share", name.clone()),
        Subject::Resource { address } => ("resource", address.clone()),
    }
}

/// Changes that differ only in their host are one block, at the place of the first.
fn folded_changes(plan: &Plan) -> Vec<String> {
    let mut blocks: Vec<(_, Vec<&str>)> = Vec::new();
    let mut positions = BTreeMap::new();
    for change in &plan.changes {
        let (subject, host) = match &change.subject {
            Subject::Server { host } => (Subject::Server { host: HOST.into() }, Some(&**host)),
            Subject::Volume(VolumeKey {
                host: Some(host),
                label,
            }) => {
                let key = VolumeKey {
                    host: Some(HOST.into()),
                    label: label.clone(),
                };
                (Subject::Volume(key), Some(&**host))
            }
            Subject::Port { host, number } => {
                let (host_itself, host, number) = (&**host, HOST.into(), *number);
                (Subject::Port { host, number }, Some(host_itself))
            }
            other => (other.clone(), None),
        };
        let (kind, name) = kind_and_name(&plan.cluster.cluster_name, &subject);
        let pattern = (kind, name, block(kind, change, host));
        let position = *positions.entry(pattern.clone()).or_insert(blocks.len());
        if position == blocks.len() {
            blocks.push((pattern, Vec::new()));
        }
        blocks[position].1.extend(host);
    }
    let filled = blocks.iter().map(|((kind, name, text), hosts)| {
        let stems = hostlist::fold_by_stem(hosts);
        let names = Vec::from_iter(stems.iter().map(|hosts| name.replace(HOST, hosts))).join(",");
        let kind = match hosts.len() {
            0 | 1 => kind.to_string(),
            several => count(several, kind),
        };
        text.replace(KIND, &kind)
            .replace(NAMES, if hosts.is_empty() { name } else { &names })
            .replace(HOST, &stems.join(","))
    });
    filled.collect()
}

fn kept(plan: &Plan) -> impl Iterator<Item = String> {
    let mut by_size: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for (name, size) in &plan.kept {
        by_size.entry(size).or_default().push(name);
    }
    let lines = by_size.into_iter().flat_map(|(size, names)| {
        fold_volumes(&names)
            .into_iter()
            .map(move |name| format!("{name} ({size} GB)"))
    });
    BTreeSet::from_iter(lines).into_iter()
}

fn block(kind: &str, change: &Change, host: Option<&str>) -> String {
    let (symbol, fate) = match change.action {
        Action::Adopt => ("<=", "will be adopted as it is"),
        Action::Create => ("+", "will be created"),
        Action::Update => ("~", "will be updated in place"),
        Action::Rebuild => (
            "-~-",
            "will be rebuilt: the root disk is wiped, data volumes stay",
        ),
        Action::Replace if kind != "server" => ("-/+", "must be replaced"),
        Action::Replace => (
            "-/+",
            "must be replaced: the root disk is lost, data volumes stay",
        ),
        Action::Delete => ("-", "will be destroyed"),
    };
    let because = match (change.reason, change.action) {
        (Reason::Requested, Action::Replace) => " (named in cluster_replace)",
        (Reason::Outdated, _) => " (cluster_rebuild_outdated)",
        (Reason::ViaSlurm, Action::Delete) => {
            " (by control, once its jobs have ended; the next job gets a new one)"
        }
        (Reason::ViaSlurm, _) => " (by control, once its jobs have ended)",
        (Reason::NotInInventory, _) if change.subject == Subject::Credential => {
            " (control no longer needs it)"
        }
        (Reason::NotInInventory, _) => " (not in the inventory)",
        (Reason::NamedForDeletion, _) => " (named in cluster_delete_volumes)",
        (Reason::LeftOver, _) => " (an earlier run left it)",
        _ if matches!(
            change.subject,
            Subject::OtherVolume { .. }
                | Subject::Share {
                    owned_by_cluster: false,
                    ..
                }
        ) =>
        {
            " (it is not the cluster's)"
        }
        _ => "",
    };
    let mut lines = vec![
        format!("  # {KIND} {NAMES} {fate}{because}"),
        format!("{symbol:>3} {kind} \"{NAMES}\""),
    ];
    if !change.fields.is_empty() {
        lines[1].push_str(" {");
        let width = change
            .fields
            .iter()
            .map(|field| field.name.len())
            .max()
            .unwrap_or_default();
        lines.extend(
            change
                .fields
                .iter()
                .map(|field| field_line(field, width, host)),
        );
        lines.push("    }".into());
    }
    lines.join("\n")
}

fn field_line(field: &Field, width: usize, host: Option<&str>) -> String {
    let quoted = |value: &String| match host == Some(value) {
        true => format!("\"{HOST}\""),
        false => format!("{value:?}"),
    };
    let (symbol, value) = match (&field.from, &field.to) {
        (Some(from), Some(to)) if from == to => (' ', quoted(to)),
        (Some(from), Some(to)) => ('~', format!("{} -> {}", quoted(from), quoted(to))),
        (Some(from), None) => ('-', format!("{} -> null", quoted(from))),
        (None, to) => ('+', to.as_ref().map(quoted).unwrap_or_default()),
    };
    let note = match field.effect {
        Some(Effect::ForcesReplacement) => " # forces replacement",
        Some(Effect::Restarts) => " # restarts the node",
        Some(Effect::KeepsData) if field.to.is_none() => {
            " # unmounted and detached; its data stays"
        }
        Some(Effect::KeepsData) => " # its data stays",
        Some(Effect::DestroysData) => " # its data is lost for good",
        Some(Effect::Unfiltered) => " # no security group applies; all traffic is let in",
        None => "",
    };
    format!("      {symbol} {:width$} = {value}{note}", field.name)
}

fn jobs(spec: &Spec, interruption: &Interruption) -> Option<String> {
    let heading = match waits_for_jobs(spec) {
        true => format!(
            "These jobs are in the way. Their nodes are drained, and Muster waits up to {} s (cluster_drain_timeout):",
            spec.vars.cluster_drain_timeout
        ),
        false => "These jobs will be ended:".to_owned(),
    };
    match &interruption.jobs {
        Jobs::Known(jobs) => listing(&heading, jobs.iter().map(ToString::to_string)),
        Jobs::Unknown(why) => Some(format!(
            "Warning: it is not known which jobs this ends: {why}"
        )),
    }
}

/// What users notice, beside the jobs that are in the way.
fn outage(spec: &Spec, interruption: &Interruption) -> Option<String> {
    if !interruption.lost_shares.is_empty() {
        let names = Vec::from_iter(interruption.lost_shares.keys().cloned());
        return Some(format!(
            "Every node unmounts {}. Whatever uses those files is ended, users' sessions too, and no job starts until site.yml has run.",
            [names, interruption.moved_shares.clone()]
                .concat()
                .join(" and ")
        ));
    }
    if !interruption.moved_shares.is_empty() {
        return Some(format!(
            "Every node unmounts {} until site.yml has run. Whatever uses those files is ended, users' sessions too. No data is copied.",
            interruption.moved_shares.join(" and ")
        ));
    }
    (interruption.hosts.contains(&spec.control) && !interruption.stops_all_jobs).then(|| {
        "Jobs on the other nodes go on. While control is away no job starts, and a job that calls srun or another of Slurm's commands gets an error.".into()
    })
}

fn listing(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let lines: String = items.map(|item| format!("\n    {item}")).collect();
    (!lines.is_empty()).then(|| format!("{heading}{lines}"))
}

fn totals(spec: &Spec, plan: &Plan) -> String {
    let total = |actions: &[Action]| {
        plan.changes
            .iter()
            .filter(|change| actions.contains(&change.action))
            .count()
    };
    if plan.changes.is_empty() && spec.is_absent() {
        return "No changes: the cluster is absent, as the inventory asks.".into();
    }
    if plan.changes.is_empty() {
        return format!(
            "No changes: {} as the inventory asks.",
            count(plan.unchanged, "server")
        );
    }
    let rebuilds = match total(&[Action::Rebuild]) {
        0 => String::new(),
        rebuilds => format!(" {rebuilds} to rebuild,"),
    };
    let adoptions = match total(&[Action::Adopt]) {
        0 => String::new(),
        adoptions => format!(" {adoptions} to adopt,"),
    };
    format!(
        "Plan:{adoptions} {} to add, {} to change,{rebuilds} {} to destroy.",
        total(&[Action::Create, Action::Replace]),
        total(&[Action::Update]),
        total(&[Action::Delete, Action::Replace]),
    )
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {}", plural(number, noun))
}

fn plural(number: usize, noun: &str) -> String {
    match number {
        1 => noun.to_owned(),
        _ if noun.ends_with('s') => format!("{noun}es"),
        _ => format!("{noun}s"),
    }
}
