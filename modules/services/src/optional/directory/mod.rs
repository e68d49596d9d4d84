//! slapd, on control. The portal's hub has the pages, and `sssd` the nodes' side.

use std::collections::BTreeSet;

use muster_protocol::faults::Faults;
use muster_requests::basic_users::roster::Roster;
use muster_requests::directory::{self, BASE, IDS, LOCAL_URI};
use muster_requests::node_command;
use muster_requests::node_service::{self, File, Unit, UnitState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{portal, sign_in};
use crate::base::basic_users;
use crate::base::slurm::policy;
use crate::context::{Context, Lacks};
use crate::manifest::{Manifest, Phase, file};
use crate::service::{Compiled, Place, Service, Switch, packages};
use crate::settings::Variables;
use crate::template::render;

pub const GROUP: &str = "directory";
const ACCOUNT: &str = "muster-ldap";

pub struct Directory;

/// The cluster's own users, who sign up in the portal.
///
/// Any host in the group `directory` switches it on. An LDAP server then runs on control, and all of Slurm's nodes use it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    #[serde(flatten)]
    joining: sign_in::Joining,
}

/// Of control's lists of users and groups.
pub fn check_ids(variables: &Variables, control: &str, faults: &mut Faults) {
    let listed = variables.read::<basic_users::Settings>(control).settings;
    let users = listed.basic_users_users.iter().map(|it| it.uid).enumerate();
    let groups = listed
        .basic_users_groups
        .iter()
        .map(|it| it.gid)
        .enumerate();
    let users = users.map(|(index, id)| (format!("basic_users_users[{index}].uid"), id));
    let groups = groups.map(|(index, id)| (format!("basic_users_groups[{index}].gid"), id));
    for (path, _) in users
        .chain(groups)
        .filter(|(_, id)| id.is_some_and(|it| IDS.contains(&it)))
    {
        let (first, last) = (IDS.start, IDS.end - 1);
        faults.add(
            path,
            format!("the group directory gives out the ids from {first} to {last}; choose another"),
        );
    }
}

fn for_the_command(settings: &Settings, node: &Context) -> Result<directory::Settings, Lacks> {
    let users = node.own_settings::<basic_users::Settings>()?;
    let roster = Roster::new(users.request(), &mut Faults::default());
    let (hub, policy) = (
        node.own_settings::<portal::hub::Settings>()?,
        node.own_settings::<policy::Settings>()?,
    );
    let reserved = (settings.joining.directory_admins.iter().map(|it| &**it))
        .chain(roster.absent_users.iter().map(|it| &*it.name))
        .chain(hub.named_users())
        .chain(policy.named_users());
    Ok(directory::Settings {
        url: portal::url(node.cluster()?, node.site.variables).unwrap_or_default(),
        signup: settings.joining.directory_signup,
        projects: roster
            .projects()
            .map(|it| (it.name.clone(), it.gid))
            .collect(),
        reserved: BTreeSet::from_iter(reserved.map(|it| it.trim().to_lowercase())),
    })
}

impl Service for Directory {
    const ROLE: &str = GROUP;
    /// It serves the projects.
    const ALSO_OF: &[&str] = &[basic_users::BasicUsers::ROLE];
    const SWITCH: Switch = Switch::Groups(&[GROUP]);
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        // The people are beside them.
        node.secrets()?;
        let slapd = &node.distribution()?.directory;
        let values = json!({
            "account": ACCOUNT,
            "base": BASE,
            "uri": uri(node)?,
            "local_uri": LOCAL_URI,
            "state_dir": node.cluster()?.state_dir,
            "preamble": slapd.preamble,
            "schemas": slapd.schemas,
        });
        let service = node_service::Args {
            name: Self::NAME.into(),
            optional: true,
            asks_first: true,
            accounts: vec![ACCOUNT.into()],
            files: vec![
                File::new(
                    directory::SETTINGS,
                    json!(for_the_command(settings, node)?).to_string(),
                    0o644,
                ),
                file(
                    "/etc/muster-slapd.conf",
                    render(include_str!("slapd.conf.j2"), values.clone()),
                ),
                file(
                    "/etc/systemd/system/muster-directory.service",
                    render(include_str!("muster-directory.service.j2"), values),
                ),
            ],
            units: vec![
                Unit::new("slapd".into(), UnitState::Stopped),
                Unit::started("muster-directory"),
            ],
            ..Self::for_image(settings, node)?
        };
        // It must answer before any node's sssd starts.
        manifest
            .add(Phase::System, node_command::Args {})
            .whatever_the_limit();
        manifest
            .add(Phase::System, sign_in::settings(node)?)
            .whatever_the_limit();
        manifest.add(Phase::System, service).whatever_the_limit();
        Ok(())
    }

    fn for_image(_: &Settings, node: &Context) -> Result<node_service::Args, Lacks> {
        packages(node, |it| it.directory.packages.into())
    }
}

pub fn uri(node: &Context) -> Result<String, Lacks> {
    Ok(format!(
        "ldap://{}",
        std::net::SocketAddr::new(node.control_address()?, 389)
    ))
}
