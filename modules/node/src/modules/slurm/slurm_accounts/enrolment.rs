//! Who is to be in each account.

use std::collections::BTreeMap;

use muster_protocol::faults::Faults;
use muster_requests::basic_users::GUESTS;
use muster_requests::slurm_accounts::{Args, USERS_ACCOUNT, stored};

use super::found::{Found, Names};
use super::people::People;
use super::record::Record;
use super::wanted::Wanted;

const UNKNOWN: &str = "control knows no such name. Mend it, or see that the directory answers";

/// Fills in the members and coordinators. A directory that is away takes nobody out. Returns the warnings.
pub fn enrol(
    wanted: &mut Wanted,
    args: &Args,
    people: &People,
    found: &Found,
    record: &Record,
    faults: &mut Faults,
) -> Vec<String> {
    let (mut warnings, mut groups) = (Vec::new(), people.directory_groups.clone());
    // `None` for a group that nobody knows.
    let mut members_of = |name: &str| {
        if !groups.contains_key(name)
            && let Some(members) = record.groups.get(name).filter(|_| args.has_directory)
        {
            warnings.push(format!("The directory does not answer for the group {name}, so its members stay as they were."));
            groups.insert(name.to_owned(), members.clone());
        }
        let sources = Vec::from_iter(
            people
                .local_groups
                .get(name)
                .into_iter()
                .chain(groups.get(name)),
        );
        (!sources.is_empty()).then(|| Names::from_iter(sources.into_iter().flatten().cloned()))
    };
    let places = BTreeMap::from_iter(
        wanted
            .accounts
            .iter()
            .enumerate()
            .map(|(place, it)| (it.name.clone(), place)),
    );
    for (index, listed) in args.accounts.iter().enumerate() {
        let account = &mut wanted.accounts[places[&stored(&listed.name)]];
        let earlier = record.accounts.get(&account.name);
        let was_in = |name: &str| {
            earlier.is_some_and(|it| it.members.contains(name) || it.coordinators.contains(name))
        };
        let lists = [
            ("users", &listed.users, &mut account.members),
            (
                "coordinators",
                &listed.coordinators,
                &mut account.coordinators,
            ),
        ];
        for (key, names, own) in lists {
            for name in names.iter().map(|it| it.trim()) {
                if people.exists(name)
                    || people.is_gone(name)
                    || (args.has_directory && was_in(name))
                {
                    own.insert(name.to_owned());
                } else {
                    faults.add(
                        format_args!("slurm_accounts[{index}].{key}: {name}"),
                        UNKNOWN,
                    );
                }
            }
        }
        for name in listed.groups.iter().map(|it| it.trim()) {
            match members_of(name) {
                Some(members) => account.members.extend(members),
                None => faults.add(
                    format_args!("slurm_accounts[{index}].groups: {name}"),
                    UNKNOWN,
                ),
            }
        }
    }
    for project in &args.projects {
        let members = members_of(project).unwrap_or_default();
        wanted.accounts[places[&stored(project)]]
            .members
            .extend(members);
    }
    wanted.directory_groups = groups;

    // Slurm's coordinators must be its users.
    let (mut others, mut placed) = (people.everybody.clone(), Names::new());
    for account in wanted
        .accounts
        .iter_mut()
        .filter(|it| it.name != USERS_ACCOUNT)
    {
        account.members.retain(|it| people.may_join(it));
        placed.extend(account.members.iter().cloned());
        // A coordinator may have added them.
        if let (Some(there), Some(earlier)) = (
            found.accounts.get(&account.name),
            record.accounts.get(&account.name),
        ) {
            placed.extend(
                there
                    .members
                    .difference(&earlier.members)
                    .filter(|it| !there.barred.contains(*it))
                    .cloned(),
            );
        }
    }
    for account in &mut wanted.accounts {
        account.coordinators.retain(|it| people.may_join(it));
        others.extend(account.coordinators.iter().cloned());
    }
    wanted.accounts[places[USERS_ACCOUNT]].members = &others - &placed;
    if args.has_guests {
        wanted.accounts[places[GUESTS]].members = people.guests.clone();
    }
    wanted.in_an_account = placed;
    warnings
}
