//! The files that a site may not have, because Muster writes them. Each would undo the other in every run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use muster_requests::node_service::Args as NodeService;
use muster_requests::{
    Request, basic_users, etc_hosts, node_shares, node_volumes, slurm_conf, sssd,
};

use super::SiteServices;
use crate::manifest::Step;
use crate::service::Service;

/// How much of a file is Muster's.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Whole,
    /// A site may add lines of its own.
    SomeLines,
}

/// What modules write although their arguments do not name it, apart from the files that are named for Muster.
const OF_MODULES: [(&str, Share, &[&str]); 6] = [
    (etc_hosts::Args::MODULE, Share::SomeLines, &["/etc/hosts"]),
    (node_shares::Args::MODULE, Share::SomeLines, &["/etc/fstab"]),
    (
        node_volumes::Args::MODULE,
        Share::SomeLines,
        &["/etc/fstab"],
    ),
    (
        basic_users::Args::MODULE,
        Share::SomeLines,
        &["/etc/passwd", "/etc/shadow", "/etc/group", "/etc/gshadow"],
    ),
    (sssd::Args::MODULE, Share::Whole, &["/etc/sssd/sssd.conf"]),
    (
        slurm_conf::Args::MODULE,
        Share::Whole,
        &[
            "/etc/slurm/slurm.conf",
            "/etc/slurm/cgroup.conf",
            "/etc/slurm/gres.conf",
            "/etc/slurm/job_container.conf",
            "/etc/slurm/mpi.conf",
            "/etc/slurm/plugstack.conf",
        ],
    ),
];

/// The files of Muster's own steps, each with its role.
#[derive(Default)]
pub(crate) struct Owners(BTreeMap<PathBuf, (String, Share)>);

impl Owners {
    pub fn add(&mut self, steps: &[Step]) {
        for step in steps.iter().filter(|step| !is_the_sites(step)) {
            let listed = paths(step, "files").map(|path| (path, Share::Whole));
            let implied = OF_MODULES
                .iter()
                .filter(|(module, ..)| *module == step.entry.module)
                .flat_map(|(_, share, paths)| paths.iter().map(|path| (Path::new(path), *share)));
            let owned =
                |(path, share): (&Path, _)| (path.into(), (step.entry.service.clone(), share));
            self.0.extend(listed.chain(implied).map(owned));
        }
    }

    /// As variables and their problems.
    pub fn clashes(&self, steps: &[Step]) -> Vec<(String, String)> {
        let claims = steps
            .iter()
            .filter(|step| is_the_sites(step))
            .flat_map(|step| {
                let files = paths(step, "files").map(|path| (path, Share::Whole));
                files.chain(paths(step, "lines").map(|path| (path, Share::SomeLines)))
            });
        let problems = claims.filter_map(|(path, share)| self.problem(path, share));
        Vec::from_iter(problems.map(|problem| (SiteServices::ROLE.to_owned(), problem)))
    }

    fn problem(&self, path: &Path, claim: Share) -> Option<String> {
        let shown = path.display();
        match self.0.get(path) {
            Some((role, Share::Whole)) => Some(format!(
                "{shown} is a file of the role {role}; use that role's variables, or a file of another name"
            )),
            Some((role, Share::SomeLines)) => (claim == Share::Whole).then(|| {
                format!("the role {role} writes part of {shown}; add yours under `lines`")
            }),
            None => is_named_for_muster(path).then(|| {
                format!("{shown} has a name that Muster keeps for its own files; choose one without `muster`")
            }),
        }
    }
}

fn is_named_for_muster(path: &Path) -> bool {
    (path.starts_with("/etc") || path.starts_with("/usr/local"))
        && path.to_string_lossy().contains("muster")
}

fn is_the_sites(step: &Step) -> bool {
    step.entry.service == SiteServices::ROLE
}

fn paths<'a>(step: &'a Step, list: &str) -> impl Iterator<Item = &'a Path> + use<'a> {
    let is_service = step.entry.module == NodeService::MODULE;
    let items = step.entry.args.get(list).filter(|_| is_service);
    let items = items.and_then(|it| it.as_array()).into_iter().flatten();
    items.filter_map(|it| it["path"].as_str()).map(Path::new)
}

#[cfg(test)]
mod tests {
    use muster_requests::node_service::Line;

    use super::*;
    use crate::manifest::{Manifest, Phase, file};

    fn problems(files: &[&str], lines: &[&str]) -> Vec<String> {
        let mut manifest = Manifest {
            compiling: ("chrony", "chrony"),
            ..Default::default()
        };
        let service = |files: &[&str], lines: &[&str]| NodeService {
            files: files.iter().map(|path| file(*path, "")).collect(),
            lines: Vec::from_iter(lines.iter().map(|path| Line {
                path: path.into(),
                line: "x".into(),
                first: false,
            })),
            ..Default::default()
        };
        manifest.add(Phase::System, service(&["/etc/chrony.conf"], &[]));
        for (module, ..) in OF_MODULES {
            let step = manifest.add(Phase::System, NodeService::default());
            (step.entry.module, step.entry.service) = (module.into(), module.into());
        }
        manifest.compiling = (SiteServices::ROLE, SiteServices::ROLE);
        manifest.add(Phase::Services, service(files, lines));
        let mut owners = Owners::default();
        owners.add(&manifest.steps);
        Vec::from_iter(owners.clashes(&manifest.steps).into_iter().map(|it| it.1))
    }

    #[test]
    fn a_file_of_musters_is_refused_whole_and_by_line() {
        for path in [
            "/etc/chrony.conf",
            "/etc/slurm/slurm.conf",
            "/etc/sssd//sssd.conf",
            "/etc/fail2ban/jail.d/muster.local",
        ] {
            assert_eq!(problems(&[path], &[path]).len(), 2, "{path}");
        }
    }

    #[test]
    fn a_shared_file_takes_lines_only() {
        assert!(problems(&["/etc/hosts"], &[])[0].contains("under `lines`"));
        assert!(
            problems(
                &["/etc/motd", "/home/muster/x"],
                &["/etc/hosts", "/etc/fstab"]
            )
            .is_empty()
        );
    }
}
