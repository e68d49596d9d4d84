//! A site's accounts and QoS, as the inventory has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use muster_protocol::faults::Faults;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::basic_users::GUESTS;
use crate::keys::Keys;
use crate::text::is_plain;

pub const ROOT: &str = "root";
/// Every user who is in none of Muster's other accounts has it.
pub const USERS_ACCOUNT: &str = "users";
/// Slurm makes it, and gives it to the accounts that name no other.
pub const NORMAL_QOS: &str = "normal";
/// An account's name follows it in the name of its budget's QoS.
pub const BUDGET_PREFIX: &str = "budget-";
const LONGEST_NAME: usize = 64;

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmAccount")]
pub struct Account {
    /// What `sbatch --account` takes. An entry may also add to a project's account, or to `users`.
    pub name: String,
    /// The account above it, whose share and limits it is part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Its members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-commas" = true))]
    pub users: Vec<String>,
    /// Local groups, or a directory's, whose members are its members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-commas" = true))]
    pub groups: Vec<String>,
    /// Users who may manage its jobs and members with Slurm's commands, and who hear when its budget runs low.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-commas" = true))]
    pub coordinators: Vec<String>,
    /// Its weight in fair share, among the accounts of the same parent. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 1_000_000_000))]
    pub share: Option<u32>,
    /// The QoS that its jobs may use; the first is the default. Default: its parent's, or `normal`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-commas" = true))]
    pub qos: Vec<String>,
    /// The hours that it and the accounts below it may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// Its earlier names. Their usage and history count as its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-commas" = true))]
    pub formerly: Vec<String>,
    /// Its limits, under the keys of `sacctmgr`, such as `GrpTRES` and `MaxWall`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub params: Map<String, Value>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmBudget")]
pub struct Budget {
    /// Each CPU that a job holds for an hour counts as one. Default: no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_hours: Option<u32>,
    /// The same for GPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_hours: Option<u32>,
    /// It starts afresh with each one of the calendar, in UTC.
    pub period: Period,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    Month,
    Quarter,
    Year,
}

impl Period {
    pub const ALL: [Self; 3] = [Self::Month, Self::Quarter, Self::Year];

    pub fn months(self) -> u32 {
        match self {
            Self::Month => 1,
            Self::Quarter => 3,
            Self::Year => 12,
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
        })
    }
}

impl Budget {
    /// As the value of `GrpTRESMins`.
    pub fn minutes(&self) -> String {
        let hours = [("cpu", self.cpu_hours), ("gres/gpu", self.gpu_hours)].into_iter();
        let minutes =
            hours.filter_map(|(name, hours)| Some(format!("{name}={}", 60 * u64::from(hours?))));
        Vec::from_iter(minutes).join(",")
    }
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "SlurmQos")]
pub struct Qos {
    /// What `sbatch --qos` takes. An entry named `normal` changes Slurm's own.
    pub name: String,
    /// Its settings, under the keys of `sacctmgr`, such as `Priority`, `MaxWall` and `MaxTRESPerUser`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub params: Map<String, Value>,
}

/// Slurm stores the names of accounts and QoS in lower case.
pub fn stored(name: &str) -> String {
    name.trim().to_lowercase()
}

pub fn is_user_name(name: &str) -> bool {
    is_plain(name, "-_.@$")
}

/// Each entry's place, by its name. `reserved` says why a name cannot be used.
pub fn places<'a>(
    list: &str,
    names: impl Iterator<Item = &'a String>,
    reserved: impl Fn(&str) -> Option<&'static str>,
    faults: &mut Faults,
) -> BTreeMap<String, usize> {
    let mut places = BTreeMap::new();
    for (index, given) in names.enumerate() {
        let (at, name) = (format!("{list}[{index}].name"), stored(given));
        if !is_plain(&name, "-_.") || name.len() > LONGEST_NAME {
            faults.add(
                at,
                format_args!(
                    "use up to {LONGEST_NAME} letters, digits, dots, hyphens and underscores"
                ),
            );
        } else if let Some(why) = reserved(&name) {
            faults.add(at, why);
        } else if let Some(first) = places.insert(name.clone(), index) {
            faults.add(
                at,
                format_args!("{list}[{first}] is named {name} too; keep one"),
            );
        }
    }
    places
}

/// The accounts that are not listed, the projects and `users`, have no parent but Slurm's root.
pub struct Tree<'a>(BTreeMap<String, &'a Account>);

impl<'a> Tree<'a> {
    pub fn of(accounts: &'a [Account]) -> Self {
        Self(accounts.iter().map(|it| (stored(&it.name), it)).collect())
    }

    /// Its parent first. In a cycle, it goes round once.
    pub fn above(&self, account: &'a Account) -> Vec<&'a Account> {
        let parent = |it: &Account| self.0.get(&stored(it.parent.as_ref()?)).copied();
        let (mut seen, all) = (
            BTreeSet::new(),
            std::iter::successors(parent(account), |it| parent(it)),
        );
        all.take_while(|it| seen.insert(&it.name)).collect()
    }

    /// The QoS that it has, or gets from above.
    pub fn qos_of(&self, account: &'a Account) -> Vec<String> {
        let mut lists = [account]
            .into_iter()
            .chain(self.above(account))
            .map(|it| &it.qos);
        let list = lists.find(|it| !it.is_empty());
        list.map_or(vec![NORMAL_QOS.into()], |names| {
            names.iter().map(|it| stored(it)).collect()
        })
    }
}

pub fn check(accounts: &[Account], qos: &[Qos], projects: &BTreeSet<String>, faults: &mut Faults) {
    let mut known_qos = check_qos(qos, faults);
    known_qos.insert(NORMAL_QOS.into());
    let reserved = |name: &str| match name {
        ROOT => Some("it is Slurm's own; leave `parent` out to put an account there"),
        GUESTS => Some("the guests' account follows basic_users_guest_limits; choose another name"),
        _ => None,
    };
    let listed = places(
        "accounts",
        accounts.iter().map(|it| &it.name),
        reserved,
        faults,
    );
    let others = projects
        .iter()
        .map(|it| stored(it))
        .chain([USERS_ACCOUNT.into()]);
    let known = BTreeSet::from_iter(listed.into_keys().chain(others));
    let (tree, mut former) = (Tree::of(accounts), BTreeSet::new());
    for (index, account) in accounts.iter().enumerate() {
        let at = format!("accounts[{index}]");
        Keys::Account.read(&at, &account.params, faults);
        let mut fault =
            |key: &str, problem: String| faults.add(format_args!("{at}.{key}"), problem);
        let above = tree.above(account);
        match account.parent.as_deref().map(stored) {
            Some(parent) if parent != ROOT && !known.contains(&parent) => {
                fault(
                    "parent",
                    format!("there is no account {parent}; add it to slurm_accounts"),
                );
            }
            _ if above.iter().any(|it| it.name == account.name) => {
                let circle =
                    Vec::from_iter([account].iter().chain(&above).map(|it| &*it.name)).join(" > ");
                fault(
                    "parent",
                    format!("the parents go round in a circle ({circle}); take one out"),
                );
            }
            _ => check_budget(account, &above, &tree, &mut fault),
        }
        for name in account
            .qos
            .iter()
            .filter(|it| !known_qos.contains(&stored(it)))
        {
            fault(
                "qos",
                format!("there is no QoS {name}; add it to slurm_qos"),
            );
        }
        for name in account.formerly.iter().map(|it| stored(it)) {
            if !is_plain(&name, "-_.")
                || known.contains(&name)
                || reserved(&name).is_some()
                || !former.insert(name.clone())
            {
                fault(
                    "formerly",
                    format!("{name} is another account's name, or no name at all; take it out"),
                );
            }
        }
        for (key, names) in [
            ("users", &account.users),
            ("coordinators", &account.coordinators),
        ] {
            for name in names.iter().filter(|it| !is_user_name(it.trim())) {
                fault(
                    key,
                    format!("{name:?} is no user's name; give one name to an entry"),
                );
            }
        }
        if stored(&account.name) == USERS_ACCOUNT
            && !(account.users.is_empty() && account.groups.is_empty())
        {
            fault(
                "name",
                "the members of `users` are all who are in no other account; list none".into(),
            );
        }
    }
}

/// Returns their names.
fn check_qos(all: &[Qos], faults: &mut Faults) -> BTreeSet<String> {
    let reserved = |name: &str| match name {
        GUESTS => Some("the guests' QoS follows basic_users_guest_limits; choose another name"),
        _ if name.starts_with(BUDGET_PREFIX) => {
            Some("names like it are for the accounts' budgets; choose another")
        }
        _ => None,
    };
    let names = BTreeSet::from_iter(
        places("qos", all.iter().map(|it| &it.name), reserved, faults).into_keys(),
    );
    for (index, qos) in all.iter().enumerate() {
        let settings = Keys::Qos.read(&format!("qos[{index}]"), &qos.params, faults);
        let preempted = settings
            .get("Preempt")
            .into_iter()
            .flat_map(|it| it.split(','))
            .map(stored);
        for name in
            preempted.filter(|it| !names.contains(it) && ![NORMAL_QOS, GUESTS].contains(&&**it))
        {
            faults.add(
                format_args!("qos[{index}].params.Preempt"),
                format_args!("there is no QoS {name}; add it to slurm_qos"),
            );
        }
    }
    names
}

/// A budget is a QoS, and a job has only one.
fn check_budget(
    account: &Account,
    above: &[&Account],
    tree: &Tree,
    fault: &mut impl FnMut(&str, String),
) {
    if let Some(payer) = above.iter().find(|it| it.budget.is_some()) {
        for (key, is_set) in [
            ("budget", account.budget.is_some()),
            ("qos", !account.qos.is_empty()),
        ] {
            if is_set {
                fault(
                    key,
                    format!(
                        "its jobs would not count against the budget of {}; take one of the two out",
                        payer.name
                    ),
                );
            }
        }
    } else if let Some(budget) = &account.budget {
        if budget.minutes().is_empty() {
            fault("budget", "give cpu_hours, gpu_hours or both".into());
        }
        if tree.qos_of(account).len() > 1 {
            fault(
                "qos",
                "Slurm can count a budget only in one QoS; give this account one".into(),
            );
        }
    }
}

/// The resources that the limits and budgets name, beyond those that Slurm always counts.
pub fn tracked_resources(accounts: &[Account], qos: &[Qos]) -> BTreeSet<String> {
    let params = accounts.iter().map(|it| (Keys::Account, &it.params));
    let params = params.chain(qos.iter().map(|it| (Keys::Qos, &it.params)));
    let limited = params.flat_map(|(keys, params)| {
        let settings = keys.read("", params, &mut Faults::default());
        Vec::from_iter(
            keys.tracked_resources(&settings)
                .into_iter()
                .map(String::from),
        )
    });
    let budgets_gpus = accounts
        .iter()
        .any(|it| it.budget.is_some_and(|it| it.gpu_hours.is_some()));
    limited
        .chain(budgets_gpus.then(|| "gres/gpu".into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn faults(accounts: Value) -> Vec<String> {
        let accounts: Vec<Account> = serde_json::from_value(accounts).unwrap();
        let qos: Vec<Qos> = serde_json::from_value(json!([{"name": "long"}])).unwrap();
        let mut faults = Faults::default();
        check(&accounts, &qos, &["Optics".into()].into(), &mut faults);
        faults.lines()
    }

    #[test]
    fn a_tree_may_come_in_any_order_and_case() {
        let budget = json!({"cpu_hours": 1, "period": "year"});
        let tree = json!([
            {"name": "lab", "parent": "Physics"},
            {"name": "physics", "parent": "optics", "qos": ["LONG"], "budget": budget},
            {"name": "users", "share": 2},
        ]);
        assert_eq!(faults(tree), [""; 0]);
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        let budget = json!({"cpu_hours": 1, "period": "year"});
        for (accounts, words) in [
            (
                json!([{"name": "a", "parent": "b"}, {"name": "b", "parent": "a"}]),
                "circle (a > b > a)",
            ),
            (json!([{"name": "a", "parent": "a"}]), "circle (a > a)"),
            (json!([{"name": "a", "parent": "b"}]), "no account b"),
            (
                json!([{"name": "a"}, {"name": "A"}]),
                "accounts[0] is named a too",
            ),
            (json!([{"name": "a b"}]), "use up to"),
            (json!([{"name": "a", "qos": ["short"]}]), "no QoS short"),
            (json!([{"name": "a", "users": ["b'c"]}]), "no user's name"),
            (
                json!([{"name": "a", "formerly": ["optics"]}]),
                "another account's name",
            ),
            (
                json!([{"name": "a", "budget": budget, "qos": ["normal", "long"]}]),
                "only in one QoS",
            ),
            (
                json!([{"name": "a", "budget": budget}, {"name": "b", "parent": "a", "qos": ["long"]}]),
                "budget of a",
            ),
            (
                json!([{"name": "a", "budget": {"period": "year"}}]),
                "give cpu_hours",
            ),
        ] {
            let found = faults(accounts);
            assert!(
                found.iter().any(|it| it.contains(words)),
                "{words}: {found:?}"
            );
        }
    }
}
