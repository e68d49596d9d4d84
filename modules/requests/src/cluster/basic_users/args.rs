//! What the `basic_users` module takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use muster_protocol::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Request;

/// Converge all local users and groups, with their homes, ssh keys and sudo rules.
///
/// A replaced key, a dropped sudo rule and a dropped membership are removed. Keys that a user added
/// and files that a user edited stay. Faults and clashes are reported together, before any change.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Args {
    /// The users; at most 50,000.
    #[serde(default)]
    pub users: Vec<UserArgs>,
    /// Numbered accounts, as `cluster_secrets` returns them. They are in the group `guests`, and `user_defaults` does not apply to them.
    #[serde(default)]
    pub guests: Vec<GuestArgs>,
    /// Files of `/etc/skel`, as the SHA-256 of each by its path there. A guest gets each version once, beside a file that they have edited.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub guest_files: BTreeMap<PathBuf, String>,
    /// The groups; at most 50,000.
    #[serde(default)]
    pub groups: Vec<GroupArgs>,
    /// Make the homes in `/home` and on the other shares, with their ssh keys; set it only on their server. Any host makes the homes on its own disks.
    #[serde(default = "yes")]
    pub manage_homes: bool,
    /// The shared folder in which users have their homes by default.
    #[serde(default = "default_homes_path")]
    pub homes: PathBuf,
    /// Where this host keeps the homes that the others see there.
    #[serde(default = "default_homes_path")]
    pub homes_path: PathBuf,
    /// This host's other mount points that all hosts share. A network file system counts without being listed.
    #[serde(default)]
    pub shares: Vec<String>,
    /// Those of `shares` that the homes' server mounts. The default is all.
    pub server_shares: Option<Vec<String>>,
    /// Values for the keys that a user leaves out.
    pub user_defaults: Option<Settings>,
    /// The shell of users who set none themselves. It wins over `user_defaults`.
    pub default_shell: Option<String>,
    /// Give each user a key for ssh between the nodes, unless the user or `user_defaults` says otherwise.
    #[serde(default = "yes")]
    pub generate_ssh_key: bool,
    /// The lowest uid of a user without the `system` key.
    #[serde(default = "default_uid_min")]
    pub uid_min: u32,
    /// Let a local user or group hide one of the same name in a directory such as LDAP.
    #[serde(default)]
    pub override_directory: bool,
    /// The list is the whole truth. A user who was in an earlier exclusive list and is not in this one is locked.
    #[serde(default)]
    pub exclusive: bool,
}

impl Default for Args {
    fn default() -> Self {
        Self {
            users: Vec::new(),
            guests: Vec::new(),
            guest_files: BTreeMap::new(),
            groups: Vec::new(),
            manage_homes: yes(),
            homes: default_homes_path(),
            homes_path: default_homes_path(),
            shares: Vec::new(),
            server_shares: None,
            user_defaults: None,
            default_shell: None,
            generate_ssh_key: yes(),
            uid_min: default_uid_min(),
            override_directory: false,
            exclusive: false,
        }
    }
}

impl Request for Args {
    const MODULE: &str = "basic_users";
}

fn yes() -> bool {
    true
}

fn default_homes_path() -> PathBuf {
    "/home".into()
}

fn default_uid_min() -> u32 {
    1000
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct GuestArgs {
    /// The login name.
    pub name: String,
    /// The uid.
    pub uid: u32,
    /// A password hash.
    pub password: Secret,
    /// Tells this guest from earlier ones of the name. When it has a new value, the home is set aside and a new one is made.
    #[serde(default)]
    pub admission: String,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct UserArgs {
    /// The login name.
    #[schemars(extend("x-aliases" = ["user"]))]
    pub name: String,
    /// The uid, needed unless the user is absent. It cannot be changed later.
    pub uid: Option<u32>,
    #[serde(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Present,
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UpdatePassword {
    Always,
    OnCreate,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyType {
    Ed25519,
    Ecdsa,
    Rsa,
}

impl KeyType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ed25519 => "ed25519",
            Self::Ecdsa => "ecdsa",
            Self::Rsa => "rsa",
        }
    }
}

/// Every setting is optional, so that one set can be laid over another.
macro_rules! settings {
    ($($(#[$attribute:meta])* $field:ident: $kind:ty,)*) => {
        #[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
        pub struct Settings {
            $($(#[$attribute])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }

        impl Settings {
            pub fn or(self, defaults: &Self) -> Self {
                Self { $($field: self.$field.or_else(|| defaults.$field.clone()),)* }
            }
        }
    };
}

settings! {
    /// `absent` removes the account, ends the user's logins and keeps the home. The default is `present`.
    state: State,
    /// The user's full name.
    comment: String,
    /// The primary group, by name or gid. The default is a group of the user's name, with the uid as its gid.
    group: String,
    /// The other groups, by name or gid.
    #[schemars(extend("x-commas" = true, "x-keep-empty" = true))]
    groups: Vec<String>,
    /// Keep the memberships that someone else made, although `groups` is set.
    append: bool,
    /// The home. The default is `/home/NAME`. One outside the shares is made on each host. Service accounts may share one.
    home: String,
    /// Make the home when it is missing. The default is true.
    #[schemars(extend("x-aliases" = ["createhome"]))]
    create_home: bool,
    /// Move the old home when `home` changes, within one file system.
    move_home: bool,
    /// The folder that a new home is a copy of. The default is `/etc/skel`.
    skeleton: String,
    /// The login shell. The default is `/bin/bash`.
    shell: String,
    /// The keys that may log in: one or a list, each as a line of `authorized_keys`.
    public_key: Vec<String>,
    /// Lines for sudoers, checked by visudo.
    sudo: String,
    /// A password hash, as in `/etc/shadow`.
    password: Secret,
    /// `on_create` sets `password` only on a new account. The default is `always`.
    update_password: UpdatePassword,
    /// The room in `/home` for the user's files, in place of `home_quota`. 0 is no limit. Only the role sets it.
    #[schemars(extend("x-unit" = "GB"))]
    quota: u32,
    /// Refuse the password. Keys still work.
    password_lock: bool,
    /// The fewest days between two changes of password.
    password_expire_min: i32,
    /// The most days between two changes of password.
    password_expire_max: i32,
    /// When the account expires, in seconds since 1970. A negative number means never.
    expires: f64,
    /// Give the user a key for ssh between the nodes. An existing key is never replaced.
    generate_ssh_key: bool,
    /// The type of that key. The default is `ed25519`.
    ssh_key_type: KeyType,
    /// The size of that key, for `rsa` and `ecdsa`.
    ssh_key_bits: u32,
    /// Where that key is, inside the home. The default is `.ssh/id_TYPE`.
    ssh_key_file: String,
    /// The comment of that key. The default is the user's name.
    ssh_key_comment: String,
    /// The passphrase of that key.
    ssh_key_passphrase: Secret,
    /// When it is set, to either value, the uid may be below `uid_min`.
    system: bool,
    /// Allow the uid of another ordinary user.
    non_unique: bool,
    /// Let this account hide a directory user of the same name.
    local: bool,
    /// The SELinux user, where SELinux is enabled.
    seuser: String,
    /// With `absent`, delete the home too.
    remove: bool,
    /// With `absent`, end the user's Slurm jobs too. Otherwise the account stays, locked, where one runs.
    force: bool,
    /// Has no effect on Linux.
    authorization: String,
    /// Has no effect on Linux.
    hidden: bool,
    /// Has no effect on Linux.
    login_class: String,
    /// Has no effect on Linux.
    profile: String,
    /// Has no effect on Linux.
    role: String,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
pub struct GroupArgs {
    /// The group's name.
    pub name: String,
    /// The gid. The default is derived from the name, so it is the same on every host. It cannot be changed later.
    pub gid: Option<u32>,
    /// The lowest gid to derive; needs `gid_max`.
    pub gid_min: Option<u32>,
    /// The highest gid to derive; needs `gid_min`.
    pub gid_max: Option<u32>,
    /// Whether the group exists. The default is `present`.
    pub state: Option<State>,
    /// Give the group a folder in `/project`. The role also gives it a Slurm account.
    #[serde(default)]
    pub project: bool,
    /// The room in a project's folder. Only the role sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("x-unit" = "GB"))]
    pub quota: Option<u32>,
    /// Allow the gid of another ordinary group.
    #[serde(default)]
    pub non_unique: bool,
    /// Let this group hide a directory group of the same name.
    #[serde(default)]
    pub local: bool,
    /// With `absent`, remove the group although it is the primary group of a user outside the list.
    #[serde(default)]
    pub force: bool,
    /// Has no effect, since a gid is never taken from what one host has free.
    #[serde(rename = "system")]
    pub _system: Option<bool>,
}
