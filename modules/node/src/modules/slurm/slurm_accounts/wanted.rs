//! What Slurm's database is to hold.

use std::collections::BTreeMap;

use muster_protocol::faults::Faults;
use muster_requests::basic_users::GUESTS;
use muster_requests::keys::{Keys, Settings};
use muster_requests::slurm_accounts::{
    self as listed, Args, BUDGET_PREFIX, ROOT, Tree, USERS_ACCOUNT, stored,
};

use super::found::{Found, Names};
use super::settings::{DEFAULT_QOS, PARENT, QOS, SHARE};
use crate::system::slurm::budgets;

#[derive(Default)]
pub struct Wanted {
    /// A user's first one is their default.
    pub accounts: Vec<Account>,
    pub qos: BTreeMap<String, Settings>,
    pub directory_groups: BTreeMap<String, Names>,
    /// The members of the accounts other than `users`, with those who were added there by hand.
    pub in_an_account: Names,
}

#[derive(Default)]
pub struct Account {
    pub name: String,
    pub settings: Settings,
    pub members: Names,
    pub coordinators: Names,
}

fn settings<const N: usize>(pairs: [(&str, String); N]) -> Settings {
    pairs
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

impl Wanted {
    /// With no members yet. The arguments have been checked.
    pub fn of(args: &Args, found: &Found) -> Self {
        let read = |keys: Keys, params| keys.read("", params, &mut Faults::default());
        let mut wanted = Self::default();
        wanted.qos.extend(
            args.qos
                .iter()
                .map(|it| (stored(&it.name), read(Keys::Qos, &it.params))),
        );
        let (tree, mut copies, mut former) = (Tree::of(&args.accounts), Vec::new(), Vec::new());
        for account in &args.accounts {
            let (name, mut own) = (stored(&account.name), read(Keys::Account, &account.params));
            own.insert(
                PARENT.into(),
                account.parent.as_deref().map_or(ROOT.into(), stored),
            );
            own.extend(account.share.map(|it| (SHARE.into(), it.to_string())));
            let mut qos = Vec::from_iter(account.qos.iter().map(|it| stored(it)));
            if let Some(budget) = &account.budget {
                let (copy, original) = (budget_qos(account, found), tree.qos_of(account).remove(0));
                let settings = with_budget(wanted.qos.get(&original), &name, budget);
                wanted.qos.insert(copy.clone(), settings);
                qos = vec![copy.clone()];
                copies.push((original, copy));
            }
            if let Some(default) = qos.first().cloned() {
                own.extend(settings([(DEFAULT_QOS, default), (QOS, qos.join(","))]));
            }
            // Slurm cannot rename an account. Below the new one, the old one's usage counts as that one's.
            let earlier = account
                .formerly
                .iter()
                .map(|it| stored(it))
                .filter(|it| found.accounts.contains_key(it));
            former.extend(earlier.map(|old| {
                (
                    old,
                    settings([(PARENT, name.clone()), (SHARE, "parent".into())]),
                )
            }));
            wanted.accounts.push(Account {
                name,
                settings: own,
                ..Default::default()
            });
        }
        for preempted in wanted
            .qos
            .values_mut()
            .filter_map(|it| it.get_mut("Preempt"))
        {
            let names = Names::from_iter(preempted.split(',').map(stored));
            let copied = copies
                .iter()
                .filter(|(original, _)| names.contains(original));
            preempted.extend(copied.map(|(_, copy)| format!(",{copy}")));
        }
        let mut others = former;
        let implied = args
            .projects
            .iter()
            .map(|it| stored(it))
            .chain([USERS_ACCOUNT.into()]);
        let names = Names::from_iter(wanted.accounts.iter().map(|it| it.name.clone()));
        others.extend(
            implied
                .filter(|it| !names.contains(it))
                .map(|name| (name, Settings::new())),
        );
        if args.has_guests {
            wanted.qos.insert(GUESTS.into(), guests_limits(args));
            others.push((
                GUESTS.into(),
                settings([(QOS, GUESTS.into()), (DEFAULT_QOS, GUESTS.into())]),
            ));
        }
        wanted
            .accounts
            .extend(others.into_iter().map(|(name, settings)| Account {
                name,
                settings,
                ..Default::default()
            }));
        wanted
    }

    /// Each comes after its parent.
    pub fn top_down(&self) -> Vec<&Account> {
        let parents = BTreeMap::from_iter(
            self.accounts
                .iter()
                .filter_map(|it| Some((&it.name, it.settings.get(PARENT)?))),
        );
        let mut accounts = Vec::from_iter(&self.accounts);
        accounts.sort_by_cached_key(|it| {
            std::iter::successors(Some(&it.name), |name| parents.get(name).copied()).count()
        });
        accounts
    }
}

/// It holds the usage, so it keeps its name when the account gets another.
fn budget_qos(account: &listed::Account, found: &Found) -> String {
    let of = |name: &String| format!("{BUDGET_PREFIX}{}", stored(name));
    let mut names = [&account.name].into_iter().chain(&account.formerly).map(of);
    names
        .find(|it| found.qos.contains_key(it))
        .unwrap_or_else(|| of(&account.name))
}

fn with_budget(original: Option<&Settings>, account: &str, budget: &listed::Budget) -> Settings {
    let mut own = original.cloned().unwrap_or_default();
    let flags = own
        .get("Flags")
        .map_or("NoDecay".into(), |it| format!("{it},NoDecay"));
    own.extend(settings([
        ("Description", budgets::description(account, budget.period)),
        ("Flags", flags),
        ("GrpTRESMins", budget.minutes()),
    ]));
    own
}

fn guests_limits(args: &Args) -> Settings {
    let (limits, nodes) = (&args.guest_limits, args.nodes.iter());
    let all_cpus: u64 = nodes.clone().map(|it| u64::from(it.vcpus)).sum();
    let cpus = limits.cpus.unwrap_or((all_cpus / 4).max(2));
    let share = nodes
        .map(|it| it.ram_mib / u64::from(it.vcpus.max(1)))
        .max();
    let memory = limits.memory.unwrap_or(cpus * share.unwrap_or(1024));
    settings([
        ("Description", "what one guest may use".into()),
        ("Flags", "DenyOnLimit".into()),
        ("MaxTRESPerUser", format!("cpu={cpus},mem={memory}")),
        (
            "MaxSubmitJobsPerUser",
            limits.jobs.unwrap_or(20).to_string(),
        ),
        ("MaxWall", format!("{}:00:00", limits.hours.unwrap_or(12))),
    ])
}
