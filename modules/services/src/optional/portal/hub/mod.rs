//! JupyterHub, on control.

mod oidc;

use muster_inventory::spec::services::{OPEN_ONDEMAND, PORTAL};
use muster_protocol::faults::Faults;
use muster_requests::node_service::{self, File, Npm, Unit};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shared::{FOLDER, MonitoringAdmins, ProxyUser, ROLE, VsCode, python, url};
use super::subdomains;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, directory, file, program};
use crate::optional::sign_in;
use crate::service::{Compiled, Place, Service, Switch, packages, strings};
use crate::template::render;
use oidc::Oidc;

pub const ACCOUNT: &str = "jupyterhub";
/// The hub's proxy is there, where npm installs it.
const NPM_FOLDER: &str = "/opt/muster/npm";
macro_rules! sources {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!($name))),*] };
}
const SOURCES: &[(&str, &str)] = sources![
    "cluster_page.py",
    "form.py",
    "job.sh",
    "jupyterhub_config.py",
    "login_page.py",
    "monitoring.py",
    "pages.py",
    "people.py",
    "privileged.py",
    "routing.py",
    "second_factor.py",
    "sessions.py",
    "signing_in.py",
    "slurm.py",
    "spawning.py",
    "sso.py",
    "states.py",
    "templates/503.html",
    "templates/account.html",
    "templates/cluster.html",
    "templates/code.html",
    "templates/follow.js",
    "templates/home.html",
    "templates/join.html",
    "templates/login.html",
    "templates/not_running.html",
    "templates/page.html",
    "templates/parts.html",
    "templates/people.html",
    "templates/session.html",
    "templates/signed_out.html",
    "templates/spawn.html",
];
/// The hub asks about a waiting job every few seconds, and sudo's log would not say what was asked.
const SUDO_RULE: &str = "Defaults!/usr/local/libexec/muster-portal !syslog, !pam_session\n\
    jupyterhub ALL=(root) NOPASSWD:/usr/local/libexec/muster-portal \"\"\n";

pub struct Hub;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    proxy: ProxyUser,
    /// Single sign-on through an OpenID Connect provider, for accounts that exist.
    portal_oidc: Option<Oidc>,
    #[serde(flatten)]
    vscode: VsCode,
    #[serde(flatten)]
    monitoring: MonitoringAdmins,
}

impl Settings {
    /// Whoever has one of these names is trusted with something.
    pub fn named_users(&self) -> impl Iterator<Item = &str> {
        let own = self
            .monitoring
            .monitoring_admins
            .iter()
            .chain([&self.proxy.portal_proxy_user]);
        own.map(|it| &**it)
            .chain(self.portal_oidc.iter().flat_map(Oidc::named_users))
    }
}

impl Service for Hub {
    const ROLE: &str = ROLE;
    const ALSO_OF: &[&str] = &["mfa", "directory", "dns"];
    const NAME: &str = "portal_hub";
    const SWITCH: Switch = Switch::Groups(&[PORTAL]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control && !place.filled_groups.contains(OPEN_ONDEMAND)
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        settings.portal_oidc.iter().for_each(|it| it.check(faults));
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let (cluster, portal) = (node.cluster()?, &node.distribution()?.portal);
        let state = format!("{}/portal", cluster.state_dir);
        let oidc = settings.portal_oidc.as_ref();
        let people = node.own_settings::<sign_in::Joining>()?;
        // Nothing here follows the nodes, so that a new one does not restart the hub.
        let config = json!({
            "cluster_name": cluster.name,
            "address": node.control_address()?,
            "state_dir": cluster.state_dir,
            "admin_user": node.node.admin_user,
            "homes": node.homes(),
            "admins": settings.monitoring.monitoring_admins,
            "has_monitoring": node.cluster_runs("monitoring"),
            "directory": node.runs("directory").then(|| {
                json!({"signup": people.directory_signup, "admins": people.directory_admins})
            }),
            "users_domain": subdomains::of(cluster, node.site.variables, node.site.control).map(|it| it.domain),
            "has_mfa": node.cluster_runs("mfa"),
            "has_vscode": settings.vscode.portal_vscode,
            "oidc": oidc.map(Oidc::settings),
            "url": oidc.and_then(|_| url(cluster, node.site.variables)),
            "proxy_user": settings.proxy.portal_proxy_user,
            "proxy_password": node.secrets()?.proxy_password,
        });
        let software = Self::for_image(settings, node)?;
        let values = json!({
            "npm_folder": software.npm.as_ref().map(|it| &it.path),
            "state_dir": cluster.state_dir,
            "state": state,
            "folder": FOLDER,
            "control_address": node.control_address()?,
        });
        let mut files = vec![
            File::new("/etc/jupyterhub/settings.json", config.to_string(), 0o640)
                .with_group(ACCOUNT),
        ];
        files.extend(
            SOURCES
                .iter()
                .map(|(name, text)| file(format!("/etc/jupyterhub/{name}"), *text)),
        );
        files.extend([
            program(
                "/usr/local/libexec/muster-portal",
                include_str!("as_root.py"),
            ),
            file("/etc/pam.d/muster-portal", portal.pam.join("\n") + "\n"),
            File::new("/etc/sudoers.d/muster-portal", SUDO_RULE, 0o440)
                .checked_by(&["visudo", "-cf", "%s"]),
            file(
                "/etc/systemd/system/jupyterhub.service",
                render(include_str!("jupyterhub.service.j2"), values),
            ),
        ]);
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            python: Some(python(node, strings(oidc.map(|_| oidc::REQUIREMENT)))?),
            accounts: vec![ACCOUNT.into()],
            directories: vec![directory(format!("{state}/hub"), ACCOUNT, 0o700)],
            files,
            units: vec![Unit::started("jupyterhub")],
            ..software
        };
        if !node.runs("directory") {
            manifest
                .add(Phase::Services, sign_in::settings(node)?)
                .whatever_the_limit();
        }
        manifest.add(Phase::Portal, service).whatever_the_limit();
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        let from_npm = node.distribution()?.portal.hub_npm_packages;
        Ok(node_service::Args {
            npm: (!from_npm.is_empty()).then(|| Npm {
                path: NPM_FOLDER.into(),
                packages: strings(from_npm),
            }),
            ..packages(node, |it| it.portal.hub.into())?
        })
    }
}
