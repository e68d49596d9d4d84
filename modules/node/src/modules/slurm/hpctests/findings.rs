//! Which nodes and links are slower than their peers.

use super::measured::{Group, Link};

/// The best quarter sets the standard, so that it holds when a slow node has most of a small group's links.
pub fn standard(values: impl Iterator<Item = f64>, more_is_better: bool) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    if more_is_better {
        values.reverse();
    }
    values.get(values.len() / 4).copied().unwrap_or_default()
}

/// Judges by a group's own links.
pub struct LinkStandard {
    pub microseconds: f64,
    pub megabytes_per_second: f64,
}

impl LinkStandard {
    pub fn of(group: &Group) -> Self {
        Self {
            microseconds: standard(group.links.iter().map(|it| it.microseconds), false),
            megabytes_per_second: standard(
                group.links.iter().map(|it| it.megabytes_per_second),
                true,
            ),
        }
    }

    pub fn is_missed_in(group: &Group) -> bool {
        let usual = Self::of(group);
        group
            .links
            .iter()
            .any(|it| usual.is_late(it) || usual.is_narrow(it))
    }

    pub fn is_late(&self, link: &Link) -> bool {
        link.microseconds > 3.0 * self.microseconds
    }

    pub fn is_narrow(&self, link: &Link) -> bool {
        link.megabytes_per_second < self.megabytes_per_second / 2.0
    }
}

/// Its share of what nodes with as many cores reach, when that is too small.
pub fn hpl_shortfall(group: &Group, place: usize) -> Option<f64> {
    let peers = group
        .gflops
        .iter()
        .filter(|(other, _)| group.nodes[**other].cores == group.nodes[place].cores);
    Some(group.gflops.get(&place)? / standard(peers.map(|(_, it)| *it), true))
        .filter(|share| *share < 0.8)
}

/// The nodes that no fault could have been found in: none with as many cores ran HPL, and there is at most one link.
pub fn without_peers(group: &Group) -> impl Iterator<Item = &String> {
    let has_peer = |place: usize| {
        let is_alike = |other: &usize| {
            *other != place && group.nodes[*other].cores == group.nodes[place].cores
        };
        group.links.len() > 1 || group.gflops.keys().any(is_alike)
    };
    let nodes = group.nodes.iter().enumerate();
    nodes
        .filter(move |(place, _)| !has_peer(*place))
        .map(|(_, node)| &node.name)
}

pub fn of(group: &Group) -> Vec<String> {
    let usual = LinkStandard::of(group);
    let mut findings = of_links(
        group,
        |it| usual.is_narrow(it),
        |it| {
            format!(
                "{:.0} MB/s, where the others have {:.0}",
                it.megabytes_per_second, usual.megabytes_per_second
            )
        },
    );
    for (place, node) in group.nodes.iter().enumerate() {
        let shortfall = hpl_shortfall(group, place);
        findings.extend(shortfall.map(|share| {
            format!(
                "{} reaches {:.0}% of its peers' speed in HPL.",
                node.name,
                100.0 * share
            )
        }));
    }
    findings.extend(of_links(
        group,
        |it| usual.is_late(it),
        |it| {
            format!(
                "a latency of {:.1} µs, where the others have {:.1}",
                it.microseconds, usual.microseconds
            )
        },
    ));
    findings
}

/// A node that most of its links are slow for takes the blame for them, the worst node first.
fn of_links(
    group: &Group,
    is_slow: impl Fn(&Link) -> bool,
    figures: impl Fn(&Link) -> String,
) -> Vec<String> {
    let mut slow = Vec::from_iter(group.links.iter().filter(|it| is_slow(it)));
    let (mut findings, peers, name) = (Vec::new(), group.nodes.len() - 1, |place: usize| {
        &group.nodes[place].name
    });
    let touches = |link: &Link, place| link.ends.0 == place || link.ends.1 == place;
    loop {
        let by_node = (0..=peers).map(|place| {
            (
                place,
                Vec::from_iter(slow.iter().copied().filter(|it| touches(it, place))),
            )
        });
        let worst = by_node.max_by_key(|(_, own)| own.len());
        let Some((place, own)) =
            worst.filter(|(_, own)| own.len() > 1 && 4 * own.len() >= 3 * peers)
        else {
            break;
        };
        findings.push(format!(
            "{} is slow on {} of its {peers} links, with {}.",
            name(place),
            own.len(),
            figures(own[0])
        ));
        slow.retain(|link| !touches(link, place));
    }
    findings.extend(slow.iter().map(|it| {
        format!(
            "The link between {} and {} is slow, with {}.",
            name(it.ends.0),
            name(it.ends.1),
            figures(it)
        )
    }));
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::slurm::hpctests::Node;

    fn group(is_slow: impl Fn(usize, usize) -> bool) -> Group {
        let pairs = (0..5).flat_map(|one| (one + 1..5).map(move |other| (one, other)));
        Group {
            nodes: (0..5)
                .map(|it| Node {
                    name: format!("n{it}"),
                    cores: if it == 4 { 1 } else { 8 },
                })
                .collect(),
            links: pairs
                .map(|ends| Link {
                    ends,
                    microseconds: if is_slow(ends.0, ends.1) { 90.0 } else { 2.0 },
                    megabytes_per_second: 1e4,
                })
                .collect(),
            gflops: [(0, 100.0), (1, 97.0), (2, 99.0), (3, 101.0), (4, 13.0)].into(),
            ..Group::default()
        }
    }

    #[test]
    fn a_node_that_nothing_is_compared_with_is_named() {
        let mut group = group(|_, _| false);
        assert_eq!(without_peers(&group).count(), 0);
        group.links.truncate(1);
        assert_eq!(Vec::from_iter(without_peers(&group)), ["n4"]);
    }

    #[test]
    fn tells_a_node_from_a_link_and_a_small_node_from_a_slow_one() {
        assert!(of(&group(|_, _| false)).is_empty());
        let [link] = &of(&group(|one, other| (one, other) == (1, 3)))[..] else {
            panic!()
        };
        assert!(link.starts_with("The link between n1 and n3"));
        let [node] = &of(&group(|one, other| one == 2 || other == 2))[..] else {
            panic!()
        };
        assert!(node.starts_with("n2 is slow on 4 of its 4 links"));
    }
}
