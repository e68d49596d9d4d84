//! A host's data volumes, and on control the cluster's own.

use crate::fault::Report;
use crate::spec::model::{HOME_LABEL, NodeVolume, Roles, STATE_LABEL, VolumeKey, VolumeSource};
use crate::spec::text::{is_word, repeated, trimmed};
use crate::vars::{ClusterVars, NodeVars, VolumeVars};

/// XFS's limit.
const LONGEST_LABEL: usize = 12;

/// A new volume at or under one of these would hide the system's own files.
const SYSTEM_TREES: [&str; 10] = [
    "bin", "boot", "dev", "etc", "home", "lib", "proc", "run", "sbin", "sys",
];
const SYSTEM_FOLDERS: [&str; 6] = ["/usr", "/usr/bin", "/usr/lib", "/var", "/var/lib", "/root"];

struct Builtin {
    label: &'static str,
    size: u32,
    mount_point: String,
}

pub(crate) fn resolve(
    host: &str,
    roles: Roles,
    node: &NodeVars,
    cluster: &ClusterVars,
    fault: &mut Report,
) -> Vec<NodeVolume> {
    let given = &node.node_volumes;
    let builtins = if roles.control {
        builtins(cluster)
    } else {
        Vec::new()
    };
    for (index, vars) in given
        .iter()
        .enumerate()
        .filter(|_| roles.nfs_server && !roles.control)
    {
        if sizes(cluster)
            .iter()
            .any(|(label, size)| *label == vars.label && size.is_some())
        {
            fault(
                &format!("node_volumes[{index}].label"),
                "the cluster's own volumes take their settings from control, wherever they are; move this entry there",
            );
        }
    }
    let unmentioned = (builtins.iter())
        .filter(|builtin| given.iter().all(|vars| vars.label != builtin.label))
        .map(|builtin| VolumeVars {
            label: builtin.label.into(),
            ..Default::default()
        });
    let mut volumes: Vec<_> = (given.iter().cloned().chain(unmentioned).enumerate())
        .map(|(index, vars)| {
            let builtin = builtins.iter().find(|builtin| builtin.label == vars.label);
            let mut fault =
                |key: &str, problem: &str| fault(&format!("node_volumes[{index}].{key}"), problem);
            one(host, vars, builtin, node.node_existing, &mut fault)
        })
        .collect();
    for label in repeated(volumes.iter().map(|volume| &volume.key.label)) {
        fault(
            "node_volumes",
            &format!("the label {label} is used twice; rename one"),
        );
    }
    put_in_order(&mut volumes, fault);
    volumes
}

/// A volume is mounted before those that are mounted inside it.
pub(crate) fn put_in_order(volumes: &mut [NodeVolume], fault: &mut Report) {
    for path in repeated(volumes.iter().map(|volume| &volume.mount_point)) {
        fault(
            "node_volumes",
            &format!("two volumes are mounted at {path}; move one"),
        );
    }
    volumes.sort_by(|a, b| a.mount_point.cmp(&b.mount_point));
}

/// Of the cluster's own volumes, by label. Each is the variable `LABEL_volume_size`.
pub fn sizes(cluster: &ClusterVars) -> [(&'static str, Option<u32>); 4] {
    [
        (STATE_LABEL, Some(cluster.state_volume_size)),
        (
            HOME_LABEL,
            (!cluster.has_homes_on_a_share()).then_some(cluster.home_volume_size),
        ),
        ("project", cluster.project_volume_size),
        ("scratch", cluster.scratch_volume_size),
    ]
}

fn builtins(cluster: &ClusterVars) -> Vec<Builtin> {
    let builtin = |(label, size): (&'static str, Option<u32>)| {
        let mount_point = match label {
            STATE_LABEL => "/var/lib/state".into(),
            _ => format!("/exports/{label}"),
        };
        Some(Builtin {
            label,
            size: size?,
            mount_point,
        })
    };
    sizes(cluster).into_iter().filter_map(builtin).collect()
}

fn one(
    host: &str,
    vars: VolumeVars,
    builtin: Option<&Builtin>,
    on_existing_machine: bool,
    fault: &mut Report,
) -> NodeVolume {
    let label = vars.label;
    check_label(&label, fault);
    let mount_point = match (trimmed(&vars.mount_point), builtin) {
        (Some(path), _) => mount_point("mount_point", &path, fault),
        (None, Some(builtin)) => builtin.mount_point.to_owned(),
        (None, None) => format!("/mnt/{label}"),
    };
    check_mount_options(&vars.mount_options, fault);
    let export = vars.export.map(|mut export| {
        if builtin.is_some() {
            fault(
                "export",
                "this volume is the cluster's own; take `export` out",
            );
        }
        export.path =
            trimmed(&export.path).map(|path| self::mount_point("export.path", &path, fault));
        export
    });
    let source = match trimmed(&vars.existing) {
        _ if on_existing_machine => {
            VolumeSource::Existing(trimmed(&vars.device).unwrap_or(mount_point.clone()))
        }
        Some(existing) => {
            if vars.size.is_some() || vars.kind.is_some() || vars.description.is_some() {
                fault(
                    "existing",
                    "such a volume is never changed; remove size, type and description",
                );
            }
            VolumeSource::Existing(existing)
        }
        None => {
            let size = vars.size.or(builtin.map(|builtin| builtin.size));
            if size.is_none() {
                fault(
                    "size",
                    "is needed; set it in GB, or name an `existing` volume",
                );
            }
            VolumeSource::Own {
                size_gb: size.unwrap_or_default(),
                kind: trimmed(&vars.kind),
                description: vars.description,
            }
        }
    };
    NodeVolume {
        key: VolumeKey {
            host: builtin.is_none().then(|| host.to_owned()),
            label,
        },
        source,
        mount_point,
        filesystem: vars.filesystem,
        mount_options: vars.mount_options,
        export,
    }
}

/// With no hyphen in a label, no two volumes of a cluster can have the same name.
pub(crate) fn check_label(label: &str, fault: &mut Report) {
    if !is_word(label, "_") || label.len() > LONGEST_LABEL || label != label.to_lowercase() {
        fault("label", "use at most 12 of a-z, 0-9 and _");
    }
}

pub(crate) fn check_mount_options(options: &[String], fault: &mut Report) {
    if !options.iter().all(|option| is_word(option, "-_=.:/")) {
        fault(
            "mount_options",
            "list options such as noatime, without spaces",
        );
    }
}

pub(crate) fn mount_point(key: &str, given: &str, fault: &mut Report) -> String {
    let parts: Vec<_> = given.split('/').filter(|part| !part.is_empty()).collect();
    let path = format!("/{}", parts.join("/"));
    let is_plain = |part: &&str| is_word(part, "-_.") && ![".", ".."].contains(part);
    if !given.starts_with('/') || !parts.iter().all(is_plain) {
        fault(
            key,
            "use an absolute path of letters, digits, dots, hyphens and underscores",
        );
    } else if parts.first().is_none_or(|top| SYSTEM_TREES.contains(top))
        || SYSTEM_FOLDERS.contains(&&*path)
    {
        fault(
            key,
            &format!(
                "a volume at {path} would hide the system's files or the homes; use a folder of its own"
            ),
        );
    }
    path
}
