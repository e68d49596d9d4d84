use muster_planner::resolved::ClusterValues;
use muster_protocol::faults::Faults;
use muster_requests::basic_users::{self, GroupArgs, GuestArgs, UserArgs};
use muster_requests::node_service;
use schemars::JsonSchema;
use serde::Deserialize;

use super::nfs;
use crate::checks::under_variables;
use crate::context::Context;
use crate::manifest::{Manifest, Phase};
use crate::service::{Compiled, Service};
use crate::settings::Line;

const HOME_FILES: &str = "home_files";

pub struct BasicUsers;

/// Local users and groups, with their homes, ssh keys and sudo rules.
///
/// Every host gets the same users and groups. A user who vanishes from the list is locked and reported.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The users, as the `users` of the module `basic_users`.
    pub basic_users_users: Vec<UserArgs>,
    /// The groups, as its `groups`.
    pub basic_users_groups: Vec<GroupArgs>,
    /// Values for the keys that a user leaves out.
    pub basic_users_userdefaults: Option<basic_users::Settings>,
    /// A folder on the deploy host whose files every new home gets. Guests also get its later changes. A relative path starts at the environment.
    pub basic_users_home_files: Option<String>,
    /// The lowest uid of a user without the `system` key.
    basic_users_uid_min: u32,
    /// Give each user a key for ssh between the nodes.
    basic_users_generate_ssh_key: bool,
    /// Let a local user or group hide one of the same name in a directory.
    basic_users_override_sssd: bool,
    #[serde(flatten)]
    control: ControlShell,
    /// The inventory name of the host that makes homes and keys. By default, the one that has the `home` volume, or else control.
    basic_users_homedir_server: Option<Line>,
    /// Where that host keeps the homes that the others see in `/home`.
    basic_users_homedir_server_path: String,
    /// Has no effect, since keys are made on the server too.
    basic_users_homedir_client: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct ControlShell {
    /// The shell, on a control host or file server that is not a login host, of users who set none themselves.
    pub basic_users_control_shell: String,
}

impl Default for ControlShell {
    fn default() -> Self {
        Self {
            basic_users_control_shell: "/usr/sbin/nologin".into(),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let module = basic_users::Args::default();
        Self {
            basic_users_users: module.users,
            basic_users_groups: module.groups,
            basic_users_userdefaults: module.user_defaults,
            basic_users_home_files: None,
            basic_users_uid_min: module.uid_min,
            basic_users_generate_ssh_key: module.generate_ssh_key,
            basic_users_override_sssd: module.override_directory,
            control: Default::default(),
            basic_users_homedir_server: None,
            basic_users_homedir_server_path: module.homes_path.display().to_string(),
            basic_users_homedir_client: None,
        }
    }
}

impl Settings {
    pub fn home_server<'a>(&'a self, default: &'a str) -> &'a str {
        self.basic_users_homedir_server
            .as_deref()
            .unwrap_or(default)
    }

    pub fn request(&self) -> basic_users::Args {
        basic_users::Args {
            users: self.basic_users_users.clone(),
            groups: self.basic_users_groups.clone(),
            user_defaults: self.basic_users_userdefaults.clone(),
            uid_min: self.basic_users_uid_min,
            generate_ssh_key: self.basic_users_generate_ssh_key,
            override_directory: self.basic_users_override_sssd,
            homes_path: self.basic_users_homedir_server_path.clone().into(),
            exclusive: true,
            ..Default::default()
        }
    }
}

impl Service for BasicUsers {
    const ROLE: &str = "basic_users";
    type Settings = Settings;

    fn check(settings: &Settings, faults: &mut Faults) {
        let names = [
            ("users", "basic_users_users"),
            ("groups", "basic_users_groups"),
            ("user_defaults", "basic_users_userdefaults"),
        ];
        under_variables(&names, faults, |faults| {
            basic_users::check(&settings.request(), faults)
        });
        let groups = settings.basic_users_groups.iter().enumerate();
        for (index, _) in groups.filter(|(_, it)| it.quota.is_some() && !it.project) {
            let problem =
                "only a project has a folder to limit; set `project: true`, or take it out";
            faults.add(format_args!("basic_users_groups[{index}].quota"), problem);
        }
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let server = settings.home_server(
            node.site
                .cluster
                .map_or(node.site.control, |it| &it.home_server),
        );
        if !node.site.hosts.contains(server) {
            let problem = format!(
                "it is \"{server}\", which is no host of the inventory. Set it to the inventory name of the host that serves the homes; by default it is the host in nfs_server, or else control"
            );
            manifest
                .faults
                .push(("basic_users_homedir_server".into(), problem));
            return Ok(());
        }
        let guests = match node.site.cluster {
            Some(_) => &node.secrets()?.guests[..],
            None => &[],
        };
        let is_server = server == node.node.name;
        if is_server && settings.basic_users_home_files.is_some() {
            let files = node.site.home_files.to_vec();
            let skeleton = node_service::Args {
                name: HOME_FILES.into(),
                // A file that has left the folder must reach no further home.
                optional: true,
                keep_originals: true,
                files,
                ..Default::default()
            };
            manifest.add(Phase::Users, skeleton);
        }
        let shares_of = |host: &str| {
            let own = node.node.shares.iter().map(|share| share.path.clone());
            let own = own.chain(node.cloud_shares()?.iter().map(|share| share.path.clone()));
            let given = node.settings_of::<nfs::Settings>(host)?;
            Ok(Vec::from_iter(own.chain(
                given.nfs_shares.iter().map(|share| share.path.clone()),
            )))
        };
        let guests = guests.iter().map(|guest| GuestArgs {
            name: guest.name.clone(),
            uid: guest.uid,
            password: guest.password.clone(),
            admission: guest.admission.clone(),
        });
        let has_course = is_server && guests.len() > 0;
        let course = node.site.home_files.iter().filter(|_| has_course);
        let guest_files = course.filter_map(|file| {
            let digest = basic_users::digest(&*file.bytes().ok()??).ok()?;
            Some((file.path.strip_prefix("/etc/skel").ok()?.into(), digest))
        });
        let roles = node.node.roles;
        let (request, homes) = (settings.request(), node.homes());
        let users = basic_users::Args {
            homes: homes.into(),
            homes_path: if request.homes_path == request.homes {
                homes.into()
            } else {
                request.homes_path.clone()
            },
            guest_files: guest_files.collect(),
            guests: guests.collect(),
            default_shell: roles
                .only_serves()
                .then(|| settings.control.basic_users_control_shell.clone()),
            manage_homes: is_server,
            shares: shares_of(&node.node.name)?,
            server_shares: Some(shares_of(server)?),
            ..request
        };
        manifest.add(Phase::Users, users);
        Ok(())
    }

    fn records(settings: &Settings, _: &Context) -> Vec<String> {
        Vec::from_iter((settings.basic_users_home_files.iter()).map(|_| HOME_FILES.into()))
    }

    fn reads_elsewhere(
        settings: &Settings,
        cluster: &ClusterValues,
    ) -> Vec<(String, &'static str)> {
        vec![(
            settings.home_server(&cluster.home_server).to_owned(),
            "nfs_shares",
        )]
    }
}
