//! The types of disk that a flavor takes, on a cloud that would refuse one only after it had stopped the server.

use muster_inventory::fault::Faults;
use muster_inventory::spec::{Node, ROOT_TYPE, VolumeSource};
use serde_json::Value;

use super::state::{last_part, text};
use crate::observed::Owned;

pub struct DiskTypes {
    /// By flavor, the type of a disk for which the inventory names none.
    pub usual: fn(&str) -> &'static str,
    /// Whether a flavor is known to refuse a type.
    refuses: fn(&str, &str) -> bool,
    /// A JSON pointer into a server.
    root_type: &'static str,
}

impl DiskTypes {
    /// `server` is the host's in the state, if it keeps its root disk. What the cloud has already accepted is no fault.
    pub(super) fn check(
        &self,
        flavor_pointer: &str,
        node: &Node,
        server: Option<&Value>,
        owned: &Owned,
        faults: &mut Faults,
    ) {
        let flavor = &*node.flavor.to_string();
        let has = |pointer| server.and_then(|it| text(it, pointer)).map(last_part);
        let keeps_flavor = has(flavor_pointer).is_some_and(|it| it == flavor);
        let mut judge = |variable, kind: &str, disk: &str, way_out: &str| {
            if (self.refuses)(flavor, kind) {
                let problem = format!("{flavor} cannot have {disk}, of the type {kind}; {way_out}");
                faults.add_for(&node.name, variable, problem);
            }
        };
        let retype = &format!("remove the type, or use {}", (self.usual)(flavor));
        match (node.placement.get(ROOT_TYPE), has(self.root_type)) {
            _ if keeps_flavor => {}
            (Some(kind), _) => judge(ROOT_TYPE, kind, "the root disk", retype),
            (None, Some(kind)) => {
                let way_out = "name the host in cluster_replace, which gives it a new one";
                judge("node_flavor_name", &kind, "the root disk", way_out)
            }
            (None, None) => {}
        }
        for wanted in &node.volumes {
            let disk = &format!("the volume {}", wanted.key.label);
            let made = owned.volumes.get(&wanted.key);
            match (made.and_then(|it| it.kind.as_deref()), &wanted.source) {
                (Some(_), _) if keeps_flavor => {}
                (Some(kind), _) => {
                    let way_out = "choose a flavor that can, since a volume's type cannot change";
                    judge("node_flavor_name", kind, disk, way_out)
                }
                (
                    None,
                    VolumeSource::Own {
                        kind: Some(kind), ..
                    },
                ) => judge("node_volumes", kind, disk, retype),
                (None, _) => {}
            }
        }
        let Some(kind) = node.placement.get(ROOT_TYPE) else {
            return;
        };
        for fallback in &node.fallbacks {
            if (self.refuses)(&fallback.to_string(), kind) {
                let problem = format!(
                    "{fallback} cannot have the root disk, of the type {kind}; remove the type, and each flavor gets one that it takes"
                );
                faults.add_for(&node.name, "node_flavor_fallbacks", problem);
            }
        }
    }
}

pub const GOOGLE: DiskTypes = DiskTypes {
    usual: |flavor| match takes_only_hyperdisk(flavor) {
        true => "hyperdisk-balanced",
        false => "pd-balanced",
    },
    refuses: |flavor, kind| match kind {
        "pd-standard" if ["a3", "c3", "c3d", "h3", "z3"].contains(&series(flavor)) => true,
        "hyperdisk-balanced" => {
            ["c2", "c2d", "e2", "g2", "n1", "n2d", "t2a", "t2d"].contains(&series(flavor))
        }
        _ => kind.starts_with("pd-") && takes_only_hyperdisk(flavor),
    },
    root_type: "/boot_disk/0/initialize_params/0/type",
};

fn series(flavor: &str) -> &str {
    flavor.split('-').next().unwrap_or_default()
}

/// The digit in a series' name is its generation.
fn takes_only_hyperdisk(flavor: &str) -> bool {
    let generation = series(flavor).chars().nth(1).and_then(|c| c.to_digit(10));
    generation >= Some(4) || flavor.ends_with("-metal") || flavor.starts_with("a3-ultragpu")
}

#[cfg(test)]
mod tests {
    use super::GOOGLE;

    #[test]
    fn each_of_googles_series_gets_a_type_that_it_takes() {
        let older = "e2-micro custom-4-8192 n2-standard-2 g2-standard-4 c3d-highcpu-8 h3-standard-88 a3-highgpu-8g";
        let newer = "n4-standard-2 c4a-highmem-8 h4d-standard-192 g4-standard-48 a3-ultragpu-8g c3-highcpu-192-metal";
        for (flavors, kind) in [(older, "pd-balanced"), (newer, "hyperdisk-balanced")] {
            for flavor in flavors.split(' ') {
                assert_eq!((GOOGLE.usual)(flavor), kind, "{flavor}");
                assert!(!(GOOGLE.refuses)(flavor, kind), "{flavor}");
            }
        }
    }

    #[test]
    fn the_third_generation_refuses_only_the_slowest_persistent_disks() {
        let refused = |flavor| ["pd-standard", "pd-ssd"].map(|it| (GOOGLE.refuses)(flavor, it));
        assert_eq!(refused("n2-standard-2"), [false, false]);
        assert_eq!(refused("c3-standard-4"), [true, false]);
        assert_eq!(refused("c4-standard-4"), [true, true]);
    }
}
