use muster_planner::resolved::NodeValues;
use muster_requests::node_service::{self, File, Unit, UnitState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::basic_users::ControlShell;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, directory, file};
use crate::service::{Compiled, Service};
use crate::settings::Line;
use crate::template::render;

pub const HOST_KEY: &str = "/etc/ssh/muster_host_key";
const EXEMPTIONS: &str = "/etc/ssh/sshd_config.d/11-muster-exemptions.conf";
const PAM_FOR_JOBS: &str = "sshd-jobs";
const KNOWN_HOSTS: &str =
    "GlobalKnownHostsFile /etc/ssh/ssh_known_hosts /etc/ssh/muster_known_hosts\n";

pub struct Sshd;

/// Lasting host keys, admin keys, and who may log in.
///
/// It replaces a new node's throwaway host key with its lasting one, and lets the nodes know each other by certificate.
///
/// The admin account's `authorized_keys` holds `cluster_ssh_keys` and nothing else.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Whether users may log in with a password.
    pub sshd_password_authentication: bool,
    #[serde(flatten)]
    jobs_only: JobsOnly,
    /// A group whose members need no job, and may log in to control. The same holds for the admin account.
    sshd_jobs_exempt_group: Line,
    #[serde(flatten)]
    control: ControlShell,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sshd_password_authentication: false,
            jobs_only: Default::default(),
            sshd_jobs_exempt_group: Line::of("adm"),
            control: Default::default(),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct JobsOnly {
    /// Whether users may log in only while they have a job on the node. By default, true on compute nodes.
    sshd_jobs_only: Option<bool>,
}

impl JobsOnly {
    pub fn holds_on(&self, node: &NodeValues) -> bool {
        self.sshd_jobs_only.unwrap_or(node.jobs_only) && !node.roles.without_slurm
    }
}

pub fn admin_keys_file(node: &NodeValues, keys: &[String]) -> File {
    let path = format!("{}/.ssh/authorized_keys", node.admin_home);
    let keys = File::new(path, keys.join("\n") + "\n", 0o600);
    File {
        holds_admin_keys: true,
        ..keys.owned_by(&node.admin_user).quietly()
    }
}

impl Service for Sshd {
    const ROLE: &str = "sshd";
    const ALSO_OF: &[&str] = &["mfa", "directory"];
    type Settings = Settings;

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (own, sshd, secrets) = (node.node, &node.distribution()?.sshd, node.secrets()?);
        let private_key = secrets.private_keys.get(&own.name).ok_or(Lacks::Secrets)?;
        let certificate = secrets.certificates.get(&own.name).ok_or(Lacks::Secrets)?;
        let jobs_only = settings.jobs_only.holds_on(own);
        let shell = settings.control.basic_users_control_shell.trim();
        let has_shell = !matches!(shell.rsplit('/').next(), Some("nologin" | "false"));
        let cluster = node.cluster()?;
        let has_login_node = || cluster.host_keys.iter().any(|it| it.login);
        let is_way_in = own.roles.login || (own.roles.control && !has_login_node());
        let has_penalties = node.facts()?.has_ssh_penalties;
        let has_mfa = node.runs("mfa");
        let values = json!({
            "node_name": own.name,
            "admin_user": own.admin_user,
            "is_existing": own.existing,
            "is_login": own.roles.login,
            "only_serves": own.roles.only_serves(),
            // Users need a job there, or the site has given them all a shell there.
            "control_has_users": jobs_only || has_shell,
            "admits_guests": own.roles.login && !secrets.guests.is_empty(),
            "has_directory": node.runs_sssd() || node.runs("freeipa"),
            "has_mfa": has_mfa,
            "outsiders": has_mfa.then(|| format!("*,!{}", cluster.addresses.replace(',', ",!"))),
            "jobs_only": jobs_only,
            "passwords": settings.sshd_password_authentication,
            "exempt_group": settings.sshd_jobs_exempt_group,
            "preamble": sshd.preamble,
            "has_penalties": has_penalties,
            "is_way_in": is_way_in,
            "pam": sshd.pam,
            "pam_service": sshd.pam_service,
            "pam_for_jobs": PAM_FOR_JOBS,
        });
        let fill = |template| render(template, values.clone());
        let authority = format!("@cert-authority * {}\n", secrets.host_authority);
        let mut service = node_service::Args {
            name: Self::NAME.into(),
            files: vec![
                file(
                    "/etc/ssh/muster_host_key-cert.pub",
                    format!("{certificate}\n"),
                )
                .reloading(),
                file("/etc/ssh/muster_known_hosts", authority).quietly(),
                file("/etc/ssh/ssh_config.d/90-muster.conf", KNOWN_HOSTS).quietly(),
                file(
                    format!("/etc/pam.d/{PAM_FOR_JOBS}"),
                    fill(include_str!("pam.j2")),
                )
                .quietly(),
                file(sshd.config, fill(include_str!("sshd.conf.j2")))
                    .checked_by(sshd.check)
                    .reloading(),
            ],
            units: vec![Unit::started(sshd.unit)],
            ..Default::default()
        };
        // An existing machine keeps its own host key, and its admin's keys.
        if !own.existing {
            let folder = format!("{}/.ssh", own.admin_home);
            service
                .directories
                .push(directory(folder, &own.admin_user, 0o700));
            let host_key = File::new(HOST_KEY, private_key.expose(), 0o600).reloading();
            service
                .files
                .splice(..0, [admin_keys_file(own, &cluster.admin_keys), host_key]);
        }
        // Any other node keeps the distribution's own file.
        if jobs_only && sshd.pam_service != PAM_FOR_JOBS {
            let path = format!("/etc/pam.d/{}", sshd.pam_service);
            let text = fill(include_str!("pam-include.j2"));
            service.files.push(file(path, text).quietly());
        }
        if has_penalties && is_way_in {
            let exemptions = exemptions(&cluster.addresses, node)?;
            manifest
                .add(Phase::Services, exemptions)
                .whatever_the_limit();
        } else {
            service.files.push(File::absent(EXEMPTIONS).reloading());
        }
        // With mfa it names the other nodes.
        manifest.add(Phase::Access, service).ignores_limit = has_mfa;
        Ok(())
    }
}

/// It names the other nodes, so it is a request of its own, which `--limit` does not leave out.
fn exemptions(addresses: &str, node: &Context) -> Result<node_service::Args, Lacks> {
    let sshd = &node.distribution()?.sshd;
    let text = format!(
        "# Written by Muster. Many users share each of the nodes' addresses.\nPerSourcePenaltyExemptList {addresses}\n"
    );
    Ok(node_service::Args {
        name: "sshd_exemptions".into(),
        files: vec![file(EXEMPTIONS, text).checked_by(sshd.check).reloading()],
        units: vec![Unit::new(sshd.unit.into(), UnitState::Unchanged)],
        ..Default::default()
    })
}
