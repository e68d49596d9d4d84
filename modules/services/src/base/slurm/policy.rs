//! Accounts, QoS, budgets and reservations.

use std::collections::BTreeSet;

use muster_protocol::faults::Faults;
use muster_requests::basic_users::{GUESTS, State};
use muster_requests::node_command::{self, COMMAND};
use muster_requests::node_service::{self, Unit, UnitState};
use muster_requests::slurm_accounts::{self, Account, Qos, USERS_ACCOUNT, stored};
use muster_requests::slurm_conf::gres;
use muster_requests::slurm_conf::settings::Settings as SlurmSettings;
use muster_requests::slurm_reservations::{self, RECORD_FILE, Reservation};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ROLE;
use super::settings::Settings as ControllerSettings;
use crate::base::basic_users;
use crate::checks::under_variables;
use crate::context::{Context, Lacks};
use crate::manifest::{FileOptions, Manifest, Phase, file};
use crate::service::{Compiled, Place, Service};
use crate::settings::{NoSettings, Variables};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The tree of accounts, with their members, shares, limits and budgets.
    slurm_accounts: Vec<Account>,
    /// The QoS that accounts and partitions can name.
    slurm_qos: Vec<Qos>,
    /// Nodes or licences that are kept for some users at some time.
    slurm_reservations: Vec<Reservation>,
}

impl Settings {
    pub fn named_users(&self) -> impl Iterator<Item = &str> {
        let accounts = self.slurm_accounts.iter();
        accounts
            .flat_map(|it| it.users.iter().chain(&it.coordinators))
            .map(|it| &**it)
    }

    pub fn has_budgets(&self) -> bool {
        self.slurm_accounts.iter().any(|it| it.budget.is_some())
    }
}

pub fn accounts_file(state_dir: &str) -> String {
    format!("{state_dir}/muster/accounts.json")
}

fn projects(users: &basic_users::Settings) -> BTreeSet<String> {
    let groups = users.basic_users_groups.iter();
    let projects = groups.filter(|group| group.project && group.state != Some(State::Absent));
    projects.map(|group| group.name.trim().to_owned()).collect()
}

/// The faults that only control's lists of users and groups show. A directory's names are looked up by the plan.
pub fn check(variables: &Variables, control: &str, has_directory: bool, faults: &mut Faults) {
    let (policy, users) = (
        variables.read::<Settings>(control),
        variables.read::<basic_users::Settings>(control),
    );
    if !(policy.is_complete
        && users.is_complete
        && policy.faults.is_empty()
        && users.faults.is_empty())
    {
        return;
    }
    let (policy, users) = (policy.settings, users.settings);
    let names = [("accounts", "slurm_accounts"), ("qos", "slurm_qos")];
    under_variables(&names, faults, |faults| {
        slurm_accounts::check(
            &policy.slurm_accounts,
            &policy.slurm_qos,
            &projects(&users),
            faults,
        );
    });
    if has_directory || policy.slurm_accounts.is_empty() {
        return;
    }
    let people = BTreeSet::from_iter(users.basic_users_users.iter().map(|it| it.name.trim()));
    let groups = users
        .basic_users_groups
        .iter()
        .filter(|it| it.state != Some(State::Absent));
    let groups = BTreeSet::from_iter(groups.map(|it| it.name.trim()));
    for (index, account) in policy.slurm_accounts.iter().enumerate() {
        for (key, given, known, list) in [
            ("users", &account.users, &people, "basic_users_users"),
            (
                "coordinators",
                &account.coordinators,
                &people,
                "basic_users_users",
            ),
            ("groups", &account.groups, &groups, "basic_users_groups"),
        ] {
            for name in given.iter().filter(|it| !known.contains(it.trim())) {
                faults.add(
                    format_args!("slurm_accounts[{index}].{key}"),
                    format_args!("{list} has no {name}; add it there, or take it out here"),
                );
            }
        }
    }
}

/// `None` for a host that is no cluster's, which has no Slurm of Muster's.
fn accounts(node: &Context) -> Result<Option<slurm_accounts::Args>, Lacks> {
    let Some(cluster) = node.site.cluster else {
        return Ok(None);
    };
    let (policy, users) = (
        node.own_settings::<Settings>()?,
        node.own_settings::<basic_users::Settings>()?,
    );
    let absent = users
        .basic_users_users
        .iter()
        .filter(|it| it.settings.state == Some(State::Absent));
    let absent = BTreeSet::from_iter(absent.map(|it| it.name.trim()));
    let mut accounts = policy.slurm_accounts.clone();
    for names in accounts
        .iter_mut()
        .flat_map(|it| [&mut it.users, &mut it.coordinators])
    {
        names.retain(|name| !absent.contains(name.trim()));
    }
    let of_partitions = cluster
        .partitions
        .iter()
        .map(|it| SlurmSettings::default().with(&it.params));
    Ok(Some(slurm_accounts::Args {
        cluster_name: cluster.name.clone(),
        accounts_file: accounts_file(&cluster.state_dir).into(),
        accounts,
        qos: policy.slurm_qos.clone(),
        partitions_qos: of_partitions.flat_map(|it| it.items("QOS")).collect(),
        projects: projects(&users),
        has_guests: !node.secrets()?.guests.is_empty(),
        has_directory: node.has_directory(),
        guest_limits: node
            .own_settings::<GuestSettings>()?
            .basic_users_guest_limits
            .clone(),
        nodes: cluster.slurm_nodes.clone(),
    }))
}

/// The accounts follow the users, so both roles keep them.
pub struct Accounts;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GuestSettings {
    /// What one guest may use at once.
    basic_users_guest_limits: slurm_accounts::Limits,
}

impl Service for Accounts {
    const ROLE: &str = basic_users::BasicUsers::ROLE;
    const NAME: &str = "slurm_accounts";
    const ALSO_OF: &[&str] = &[ROLE];
    const NEEDS_SLURM: bool = true;
    type Settings = GuestSettings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn compile(_: &GuestSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        if let Some(request) = accounts(node)? {
            manifest.add(Phase::Services, request);
        }
        Ok(())
    }
}

/// None without a reservation, which alone needs them.
fn coming_accounts(policy: &Settings, users: &basic_users::Settings) -> BTreeSet<String> {
    if policy.slurm_reservations.is_empty() {
        return BTreeSet::new();
    }
    let listed = policy.slurm_accounts.iter().map(|it| it.name.clone());
    let implied = [USERS_ACCOUNT, GUESTS].map(String::from);
    listed
        .chain(projects(users))
        .chain(implied)
        .map(|it| stored(&it))
        .collect()
}

/// The reservations, and what control does between runs.
pub struct Policy;

impl Service for Policy {
    const ROLE: &str = ROLE;
    const NAME: &str = "slurm_policy";
    const NEEDS_SLURM: bool = true;
    type Settings = Settings;

    fn runs_on(place: &Place) -> bool {
        place.roles.control
    }

    fn check(settings: &Settings, faults: &mut Faults) {
        under_variables(
            &[("reservations", "slurm_reservations")],
            faults,
            |faults| {
                slurm_reservations::check(&settings.slurm_reservations, faults);
            },
        );
    }

    fn compile(settings: &Settings, node: &Context, manifest: &mut Manifest) -> Compiled {
        let cluster = node.cluster()?;
        let limited =
            slurm_accounts::tracked_resources(&settings.slurm_accounts, &settings.slurm_qos);
        if !limited.is_empty() {
            let config = SlurmSettings::default()
                .with(&node.own_settings::<ControllerSettings>()?.slurm_config);
            let counted = [
                gres::tracked(&cluster.slurm_nodes, &config),
                config.members("AccountingStorageTRES"),
            ]
            .concat();
            let counted = BTreeSet::from_iter(counted.iter().map(|it| stored(it)));
            manifest.faults.extend(limited.difference(&counted).map(|name| {
                let problem = format!("a limit or budget names {name}, which no node and no licence of the cluster is; mend it, or take it out");
                ("slurm_accounts or slurm_qos".to_owned(), problem)
            }));
        }
        let has_groups = settings
            .slurm_accounts
            .iter()
            .any(|it| !it.groups.is_empty())
            || !projects(&*node.own_settings()?).is_empty();
        let follows_directory = node.has_directory() && has_groups;
        let mut timers = node_service::Args {
            name: Self::NAME.into(),
            ..Default::default()
        };
        for (task, minutes, is_wanted) in [
            ("budgets", 1, settings.has_budgets()),
            ("members", 10, follows_directory),
        ] {
            let unit = |kind: &str, text: String| {
                file(
                    format!("/etc/systemd/system/muster-{task}.{kind}"),
                    format!("# Written by Muster.\n{text}"),
                )
            };
            let service = format!(
                "[Unit]\nAfter=slurmctld.service slurmdbd.service\n[Service]\nType=oneshot\nExecCondition=/usr/bin/systemctl is-active --quiet slurmctld\nExecStart={COMMAND} {task}\n\
                 TimeoutStartSec=10min\nSyslogLevel=notice\nLogLevelMax=notice\n"
            );
            let timer = format!(
                "[Timer]\nOnActiveSec=0\nOnCalendar=*:0/{minutes}\nAccuracySec=1s\n[Install]\nWantedBy=timers.target\n"
            );
            timers
                .files
                .extend([unit("service", service), unit("timer", timer)].map(|it| it.quietly()));
            timers.units.push(Unit::new(
                format!("muster-{task}.timer"),
                if is_wanted {
                    UnitState::Started
                } else {
                    UnitState::Stopped
                },
            ));
        }
        manifest.add(Phase::Daemons, timers);
        let reservations = slurm_reservations::Args {
            reservations: settings.slurm_reservations.clone(),
            record_file: format!("{}/muster/{RECORD_FILE}", cluster.state_dir).into(),
            end_jobs: cluster.end_jobs,
            coming_accounts: coming_accounts(
                settings,
                &*node.own_settings::<basic_users::Settings>()?,
            ),
        };
        // Slurm reserves only nodes that are up.
        manifest.add(Phase::Portal, reservations);
        Ok(())
    }
}

/// The command `muster`, for users, for the nodes' checks of themselves and for control's timers.
pub struct Command;

impl Service for Command {
    const ROLE: &str = ROLE;
    const NAME: &str = "muster_command";
    const ALSO_OF: &[&str] = &["backup", "drift", "health"];
    type Settings = NoSettings;

    fn compile(_: &NoSettings, node: &Context, manifest: &mut Manifest) -> Compiled {
        node.cluster()?;
        // On control it answers the other nodes.
        manifest
            .add(Phase::Services, node_command::Args {})
            .ignores_limit = node.node.roles.control;
        Ok(())
    }
}
