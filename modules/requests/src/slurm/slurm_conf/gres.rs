//! Each node's GPUs, as `slurm.conf` and `gres.conf` name them.

use std::collections::BTreeSet;

use muster_slurm::layout::Node;

/// The `nvidia` role links each MIG instance's devices here, since the driver numbers them as it likes.
const MIG_FOLDER: &str = "/dev/muster-mig";

/// The value of `Gres`.
pub fn summary(node: &Node) -> Option<String> {
    let profiles = Vec::from_iter(
        node.mig
            .iter()
            .map(|(profile, count)| format!("gpu:{profile}:{}", count * node.gpus)),
    );
    (node.gpus > 0).then(|| {
        if profiles.is_empty() {
            format!("gpu:{}", node.gpus)
        } else {
            profiles.join(",")
        }
    })
}

/// The members of `AccountingStorageTRES`.
pub fn tracked(nodes: &[Node]) -> Vec<String> {
    let profiles = BTreeSet::from_iter(nodes.iter().flat_map(|node| node.mig.keys()));
    let typed = profiles.iter().map(|profile| format!("gres/gpu:{profile}"));
    ["gres/gpu".to_owned()].into_iter().chain(typed).collect()
}

pub fn lines(node: &Node) -> String {
    let start = format!("NodeName={} Name=gpu Flags=nvidia_gpu_env", node.name);
    let mut text = String::new();
    if node.mig.is_empty() {
        text.extend((0..node.gpus).map(|gpu| format!("{start} File=/dev/nvidia{gpu}\n")));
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
