//! The plan as people read it. What is alike on many nodes is said once.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use muster_protocol::change::{Change, Verb};
use muster_protocol::faults::some_of;
use muster_requests::node_converge::Diff;
use muster_slurm::hostlist;

use super::model::{NodePlan, Plan};

const WIDTH: usize = 110;
const MOST_OF_POLICY: usize = 50;
/// Stands for each node's own name in a diff that they share.
const OWN_NAME: &str = "<node>";

type Hosts<'a> = BTreeSet<&'a str>;

impl Plan {
    /// Without `is_full`, a long list of harmless changes of one kind is cut short.
    pub fn render(&self, cluster_name: &str, is_full: bool) -> String {
        let mut lines = vec![format!("Cluster {cluster_name}")];
        let changes = |is_harmful| {
            move |node: &NodePlan| {
                let shown = node.changes.iter().filter(|_| node.refusal.is_none());
                Vec::from_iter(
                    shown
                        .filter(|change| change.verb.is_harmful() == is_harmful)
                        .cloned(),
                )
            }
        };
        for (hosts, roles) in self.by_hosts(|node| {
            Vec::from_iter((!node.set_up.is_empty()).then(|| node.set_up.join(", ")))
        }) {
            lines.push(format!(
                "  + {}: set up {}",
                hostlist::fold(hosts),
                roles.concat()
            ));
        }
        if !self.cluster.is_empty() {
            lines.push(line('~', "cluster", phrases(&self.cluster, is_full)));
        }
        for (hosts, changes) in self.by_hosts(changes(false)) {
            lines.push(line(
                '~',
                &hostlist::fold(hosts),
                phrases(&changes, is_full),
            ));
        }
        for (hosts, harms) in self.by_hosts(changes(true)) {
            // What is taken over is told in whole clauses, which a list would run together.
            let (taken, harms): (Vec<_>, Vec<_>) =
                harms.into_iter().partition(|it| it.verb == Verb::TakeOver);
            let each = taken
                .chunks(1)
                .chain([&harms[..]])
                .filter(|it| !it.is_empty());
            let hosts = hostlist::fold(hosts);
            lines.extend(each.map(|harms| line('-', &hosts, phrases(harms, true))));
        }
        for (hosts, unknown) in self.by_hosts(|node| node.unknown.clone()) {
            lines.push(line('?', &hostlist::fold(hosts), unknown));
        }
        if !self.hooks.is_empty() {
            let hooks = self
                .hooks
                .iter()
                .map(|(name, is_new)| format!("{name}{}", if *is_new { " (new)" } else { "" }));
            lines.push(format!(
                "  ? hooks, which no plan can see into: {}",
                Vec::from_iter(hooks).join(", ")
            ));
        }
        for (hosts, refusals) in self.by_hosts(|node| Vec::from_iter(node.refusal.clone())) {
            lines.push(line('!', &hostlist::fold(hosts), refusals));
        }
        for (diff, hosts) in self.diffs() {
            lines.push(format!(
                "\n{} on {}:\n{}",
                diff.header,
                hostlist::fold(hosts),
                diff.text.trim_end()
            ));
        }
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("Warning: {warning}")),
        );
        lines.push(self.totals());
        lines.join("\n")
    }

    pub fn totals(&self) -> String {
        let count =
            |is_so: fn(&NodePlan) -> bool| self.nodes.values().filter(|node| is_so(node)).count();
        let (changing, refused) = (
            count(NodePlan::has_work),
            count(|node| node.refusal.is_some()),
        );
        let (nodes, harms) = (
            self.nodes.len(),
            BTreeSet::from_iter(self.harms().into_iter().map(|(_, change)| change)).len(),
        );
        let unready = String::from_iter(
            (refused > 0).then(|| format!("; {refused} cannot be configured (!)")),
        );
        match (self.has_work(), harms) {
            (false, _) if self.is_partial => {
                format!(
                    "No changes: the chosen hosts and roles are as the inventory says{unready}. The rest was not compared."
                )
            }
            (false, _) => format!(
                "No changes: {} of {nodes} nodes are as the inventory says{unready}.",
                nodes - refused
            ),
            (true, 0) => format!(
                "Plan: {changing} of {nodes} nodes to change, with nothing harmful{unready}."
            ),
            (true, 1) => format!(
                "Plan: {changing} of {nodes} nodes to change, with 1 harmful change (-){unready}."
            ),
            (true, _) => format!(
                "Plan: {changing} of {nodes} nodes to change, with {harms} harmful changes (-){unready}."
            ),
        }
    }

    /// Each item with its hosts, in the order in which they first come.
    fn hosts_of<T: Clone + Eq + Hash>(
        &self,
        items: impl Fn(&NodePlan) -> Vec<T>,
    ) -> Vec<(T, Hosts<'_>)> {
        let of_each = self
            .nodes
            .iter()
            .flat_map(|(host, node)| items(node).into_iter().map(move |item| (item, &**host)));
        grouped(of_each)
            .into_iter()
            .map(|(item, hosts)| (item, hosts.into_iter().collect()))
            .collect()
    }

    /// The items that the same hosts have.
    fn by_hosts<T: Clone + Eq + Hash>(
        &self,
        items: impl Fn(&NodePlan) -> Vec<T>,
    ) -> Vec<(Hosts<'_>, Vec<T>)> {
        grouped(
            self.hosts_of(items)
                .into_iter()
                .map(|(item, hosts)| (hosts, item)),
        )
    }

    /// Diffs that differ only in the node's own name are one.
    fn diffs(&self) -> Vec<(Diff, Hosts<'_>)> {
        let exact = self.hosts_of(|node| {
            node.diffs
                .iter()
                .filter(|_| node.refusal.is_none())
                .cloned()
                .collect()
        });
        let general = exact.into_iter().map(|(diff, hosts)| {
            match hosts.first().filter(|_| hosts.len() == 1) {
                Some(host) => (
                    Diff {
                        header: diff.header.clone(),
                        text: without_name(&diff.text, host),
                    },
                    (diff, hosts),
                ),
                None => (diff.clone(), (diff, hosts)),
            }
        });
        let folded = grouped(general)
            .into_iter()
            .map(|(general, mut alike)| match alike.len() {
                1 => alike.remove(0),
                _ => (
                    general,
                    alike.into_iter().flat_map(|(_, hosts)| hosts).collect(),
                ),
            });
        folded.collect()
    }
}

/// In the order in which the keys first come.
fn grouped<K: Clone + Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<(K, Vec<V>)>::new());
    for (key, value) in pairs {
        let place = *places.entry(key).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(value);
    }
    groups
}

fn without_name(text: &str, host: &str) -> String {
    let ends_a_name = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let words = text.split_inclusive(ends_a_name).map(|word| {
        match word.trim_end_matches(ends_a_name) == host {
            true => word.replacen(host, OWN_NAME, 1),
            false => word.to_owned(),
        }
    });
    words.collect()
}

/// One for each verb, but one for each change of Slurm's policy.
fn phrases(changes: &[Change], is_full: bool) -> Vec<String> {
    let by_verb = grouped(changes.iter().map(|change| (change.verb, &*change.subject)));
    let phrases = |(verb, mut subjects): (Verb, Vec<&str>)| match verb {
        Verb::CreateInSlurm | Verb::UpdateInSlurm => {
            let shown = if is_full {
                subjects.len()
            } else {
                subjects.len().min(MOST_OF_POLICY)
            };
            let rest = subjects.split_off(shown).len();
            let more = (rest > 0).then(|| format!("{verb} {rest} more in Slurm"));
            subjects
                .iter()
                .map(|it| format!("{verb} {it}"))
                .chain(more)
                .collect()
        }
        _ if is_full => vec![format!("{verb} {}", subjects.join(", "))],
        _ => vec![format!("{verb} {}", some_of(subjects))],
    };
    by_verb.into_iter().flat_map(phrases).collect()
}

fn line(mark: char, who: &str, phrases: Vec<String>) -> String {
    let joined = format!("  {mark} {who}: {}", phrases.join("; "));
    match joined.len() <= WIDTH || phrases.len() == 1 {
        true => joined,
        false => format!(
            "  {mark} {who}:{}",
            String::from_iter(phrases.iter().map(|it| format!("\n    {mark} {it}")))
        ),
    }
}
