//! Many names, in few words.

use std::collections::BTreeMap;

use muster_slurm::hostlist;

/// Up to this many are written out, since a whole name can be copied into the inventory.
const MOST_UNFOLDED: usize = 8;

/// Such as `hpc-cpu-[0-199]-scratch`.
pub(crate) fn fold_volumes(names: &[&str]) -> Vec<String> {
    if names.len() <= MOST_UNFOLDED {
        return names.iter().map(ToString::to_string).collect();
    }
    let mut by_label: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for name in names {
        let (owner, label) = name.split_at(name.rfind('-').unwrap_or(name.len()));
        by_label.entry(label).or_default().push(owner);
    }
    let folded = by_label.into_iter().flat_map(|(label, owners)| {
        hostlist::fold_by_stem(owners)
            .into_iter()
            .map(move |owners| owners + label)
    });
    folded.collect()
}
