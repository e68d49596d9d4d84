//! Each node's GPUs and other resources, as `slurm.conf` and `gres.conf` name them.

use std::collections::BTreeSet;

use muster_slurm::layout::Node;

use super::settings::Settings;

/// The `nvidia` role links each MIG instance's devices here, since the driver numbers them as it likes.
const MIG_FOLDER: &str = "/dev/muster-mig";

/// The members of the site's own `Gres`, such as `shard:8`.
fn others(node: &Node) -> Vec<String> {
    Settings::default().with(&node.params).members("Gres")
}

/// The value of `Gres`.
pub fn summary(node: &Node) -> Vec<String> {
    let gpus = match &node.gpu_type {
        _ if node.gpus == 0 => Vec::new(),
        _ if !node.mig.is_empty() => {
            let profiles = node.mig.iter();
            profiles
                .map(|(profile, count)| format!("gpu:{profile}:{}", count * node.gpus))
                .collect()
        }
        Some(kind) => vec![format!("gpu:{kind}:{}", node.gpus)],
        None => vec![format!("gpu:{}", node.gpus)],
    };
    [gpus, others(node)].concat()
}

/// Each resource of the nodes without its count, such as `gpu:a100`.
fn resources(nodes: &[Node]) -> BTreeSet<String> {
    let members = nodes
        .iter()
        .filter(|it| it.gpus > 0 || !it.params.is_empty())
        .flat_map(summary);
    let names = members.map(|it| {
        it.rsplit_once(':')
            .map_or(&*it, |(name, _)| name)
            .replace(":no_consume", "")
    });
    names.collect()
}

/// The members of `GresTypes`.
pub fn kinds(nodes: &[Node]) -> Vec<String> {
    let kinds = resources(nodes)
        .into_iter()
        .filter_map(|it| it.split(':').next().map(String::from));
    BTreeSet::from_iter(kinds).into_iter().collect()
}

/// The members of `AccountingStorageTRES`, given the site's settings of `slurm.conf`.
pub fn tracked(nodes: &[Node], config: &Settings) -> Vec<String> {
    let of_nodes = resources(nodes)
        .into_iter()
        .chain(kinds(nodes))
        .map(|it| format!("gres/{it}"));
    let licences = config.members("Licenses");
    let licences = licences
        .iter()
        .filter_map(|it| Some(format!("license/{}", it.split([':', '*']).next()?)));
    BTreeSet::from_iter(of_nodes.chain(licences))
        .into_iter()
        .collect()
}

pub fn lines(node: &Node) -> String {
    let start = format!("NodeName={} Name=gpu Flags=nvidia_gpu_env", node.name);
    let mut text = String::new();
    if node.mig.is_empty() {
        let kind = String::from_iter(node.gpu_type.iter().map(|it| format!(" Type={it}")));
        text.extend((0..node.gpus).map(|gpu| format!("{start}{kind} File=/dev/nvidia{gpu}\n")));
    }
    let mut number = 0..;
    for gpu in 0..node.gpus {
        for profile in node.mig_instances() {
            let at = number.next().unwrap_or_default();
            text += &format!(
                "{start} Type={profile} MultipleFiles=/dev/nvidia{gpu},{MIG_FOLDER}/gi{at},{MIG_FOLDER}/ci{at}\n"
            );
        }
    }
    text
}
