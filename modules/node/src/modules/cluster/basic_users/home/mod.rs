//! The homes that this host makes. One home's trouble never keeps another from being served.

mod common;
mod course;
mod folder;
mod former_guests;
mod keys;
mod places;
mod skeleton;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_protocol::Task;
use muster_protocol::change::Verb;
use muster_protocol::faults::{Faults, some_of};
use muster_requests::basic_users::overlaps::CommonHome;
use muster_requests::basic_users::roster::{Roster, User};

use super::accounts::{HOME, PRIMARY_GID};
use super::host::Host;
use super::plan::Plan;
use crate::system::host::owners;
use folder::{Folder, Owner};
use former_guests::FormerGuests;
use places::Place;
pub use places::Places;
use skeleton::Skeleton;

const DEFAULT_SKELETON: &str = "/etc/skel";

#[derive(Default)]
pub struct Homes<'a> {
    present: Vec<Home<'a>>,
    to_remove: Vec<(Owner, PathBuf)>,
    skeletons: HashMap<&'a str, Skeleton>,
    /// Homes that could not be made or moved, which is no doing of their users.
    failures: Faults,
    /// The users who had their home at this path, where it is now missing.
    vanished: Vec<&'a str>,
    /// Only on the homes' server, when there are guests.
    former_guests: Option<FormerGuests<'a>>,
}

struct Home<'a> {
    user: &'a User,
    owner: Owner,
    path: PathBuf,
    state: State<'a>,
}

enum State<'a> {
    Ready,
    ToMake {
        skeleton: &'a str,
    },
    ToMove {
        from: PathBuf,
    },
    ToMakeCommon(CommonHome),
    /// It exists, and is to be a common home or have other accounts.
    ToShare(CommonHome),
    Unusable(&'static str),
}

impl<'a> Homes<'a> {
    pub fn plan(
        places: &Places,
        roster: &'a Roster,
        host: &Host,
        plan: &Plan,
        faults: &mut Faults,
    ) -> Result<Self> {
        let mut homes = Self::default();
        if let Some(homes_path) = &places.homes_path {
            if !homes_path.is_absolute() || !homes_path.is_dir() {
                let problem =
                    format!("{homes_path:?} is not a folder here; mount it, or correct it");
                faults.add("homes_path", problem);
                return Ok(homes);
            }
            if roster.users.iter().any(|user| user.admission.is_some()) {
                homes.former_guests = Some(FormerGuests::read(homes_path)?);
            }
        }
        let path_here = |home: &str| match places.of(home) {
            Place::Here(path) => Some(path),
            Place::OnTheServer | Place::Unserved(_) => None,
        };
        let old_entry = |user: &User| host.accounts.passwd.get(&user.name);
        let owner_of = |uid, entry: Option<Vec<String>>| {
            let gid = entry.and_then(|row| row[PRIMARY_GID].parse().ok());
            let gid = gid.unwrap_or(uid);
            Owner { uid, gid }
        };

        let mut planned = HashSet::new();
        for user in &roster.users {
            let common = roster.common_homes.get(&user.home);
            let common = common.filter(|_| user.creates_home());
            if common.is_some() && !planned.insert(&user.home) {
                continue;
            }
            let (path, state) = match places.of(&user.home) {
                Place::Here(path) => {
                    let old_path = old_entry(user).and_then(|row| path_here(&row[HOME]));
                    let state = match common {
                        Some(common) => state_of_common(common, &path),
                        None => homes.state_of(user, &path, old_path),
                    };
                    (path, state)
                }
                Place::OnTheServer => continue,
                Place::Unserved(share) => {
                    (user.home.clone().into(), state_of_unserved(user, &share))
                }
            };
            let had_it = || old_entry(user).is_some_and(|row| row[HOME] == user.home);
            if matches!(state, Ok(State::ToMake { .. })) && user.admission.is_none() && had_it() {
                homes.vanished.push(&user.name);
            }
            match state {
                Ok(state) => homes.present.push(Home {
                    user,
                    owner: owner_of(user.uid, plan.accounts.passwd.get(&user.name)),
                    path,
                    state,
                }),
                Err(error) => faults.add(&user.at, format!("{error:#}")),
            }
        }
        if let Some(former_guests) = &homes.former_guests {
            former_guests.check_jobs(faults);
        }

        let removes = |user: &&User| user.settings.remove == Some(true);
        let leavers = Vec::from_iter(roster.absent_users.iter().filter(removes));
        let remaining = plan.accounts.passwd.rows().filter(|_| !leavers.is_empty());
        let remaining = Vec::from_iter(remaining.filter_map(|row| path_here(&row[HOME])));
        // A folder that holds another's home is in use too.
        let in_use: HashSet<_> = remaining.iter().flat_map(|home| home.ancestors()).collect();
        for user in leavers {
            let entry = old_entry(user);
            let Some(path) = path_here(entry.as_ref().map_or(&user.home, |row| &row[HOME])) else {
                continue;
            };
            let uid = host.uid_of(&user.name).unwrap_or(user.uid);
            let is_theirs = |found: fs::Metadata| found.is_dir() && found.uid() == uid && uid != 0;
            if !in_use.contains(&*path) && path.symlink_metadata().is_ok_and(is_theirs) {
                homes.to_remove.push((owner_of(uid, entry), path));
            }
        }
        if let Some(homes_path) = &places.homes_path {
            homes.check_new_uids(homes_path, host, faults);
        }
        Ok(homes)
    }

    /// The home of a user who has gone would open to whoever gets the uid next.
    fn check_new_uids(&self, homes_path: &Path, host: &Host, faults: &mut Faults) {
        let by_uid = LazyCell::new(|| owners::of_folders(homes_path));
        for Home { user, state, .. } in &self.present {
            if matches!(state, State::ToMake { .. })
                && user.admission.is_none()
                && !user.non_unique()
                && host.accounts.passwd.get(&user.name).is_none()
                && let Some(other) = by_uid.get(&user.uid)
                && !self
                    .to_remove
                    .iter()
                    .any(|(_, path)| *path == homes_path.join(other))
            {
                let (uid, name) = (user.uid, &user.name);
                faults.add(
                    &user.at,
                    format!("uid {uid} still owns /home/{other}, which {name} could then read; choose another uid, or move that folder to {name}'s home or give it to root"),
                );
            }
        }
    }

    fn state_of(&mut self, user: &'a User, path: &Path, old: Option<PathBuf>) -> Result<State<'a>> {
        let creates = user.creates_home();
        let guests = self.former_guests.as_mut();
        let former_guests = guests.and_then(|it| it.changes_hands(user).then_some(it));
        match path.metadata() {
            Ok(found) if found.uid() == user.uid => {
                let Some(former_guests) = former_guests else {
                    return Ok(State::Ready);
                };
                former_guests.plan_to_set_aside(user, path);
            }
            // The other accounts that had it have left.
            Ok(found) if creates && common::is_common(path) && user.is_service_account() => {
                let (uids, holds_homes) = ([user.uid].into(), found.mode() & 0o001 != 0);
                return state_of_common(&CommonHome { uids, holds_homes }, path);
            }
            Ok(found) => {
                ensure!(found.uid() == 0 || !creates, another_owner(path, &found));
                return Ok(State::Unusable("it does not belong to the user"));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(_) => return Ok(State::Unusable("it cannot be reached")),
        }
        let is_theirs = |old: &PathBuf| old.metadata().is_ok_and(|it| it.uid() == user.uid);
        if let (Some(true), Some(from)) = (user.settings.move_home, old.filter(is_theirs)) {
            let device = |path: &Path| Some(path.metadata().ok()?.dev());
            ensure!(
                path.ancestors().find_map(device) == device(&from),
                "`move_home` cannot move {from:?} to another file system; move it with `mv` first"
            );
            return Ok(State::ToMove { from });
        }
        if !creates {
            return Ok(State::Unusable("it is missing and `create_home` is false"));
        }
        let given = user.settings.skeleton.as_deref();
        let skeleton = given.map_or(DEFAULT_SKELETON, str::trim);
        if !self.skeletons.contains_key(skeleton) {
            let files = match given.is_none() && !Path::new(skeleton).exists() {
                true => Skeleton::default(),
                false => Skeleton::read(Path::new(skeleton))
                    .with_context(|| format!("cannot read the `skeleton` {skeleton:?}"))?,
            };
            self.skeletons.insert(skeleton, files);
        }
        Ok(State::ToMake { skeleton })
    }

    pub fn make(&mut self, task: &mut Task) -> Result<()> {
        if let Some(former_guests) = &self.former_guests {
            former_guests.apply(task)?;
        }
        if !self.vanished.is_empty() {
            task.warn(format!(
                "The homes of {} are missing, and are made anew. If you have copied the homes to other storage, check where the copy went.",
                some_of(self.vanished.clone())
            ));
        }
        let mut outermost_first = Vec::from_iter(&mut self.present);
        outermost_first.sort_by_key(|home| home.path.iter().count());
        for home in outermost_first {
            let path = home.path.display();
            task.record(match &home.state {
                State::ToMake { .. } | State::ToMakeCommon(_) => Verb::Create.of(path),
                State::ToMove { from } => {
                    Verb::Move.of(format_args!("{} to {path}", from.display()))
                }
                State::ToShare(_) => Verb::Update.of(path),
                State::Ready | State::Unusable(_) => continue,
            });
            if task.check_mode {
                continue;
            }
            match home.put_in_place(&self.skeletons) {
                Ok(()) => home.state = State::Ready,
                Err(error) => {
                    // Without the user's name, so that one cause is one line.
                    let draft = home.draft_name();
                    let cause = format!("{error:#}").replace(&draft, ".muster-NAME~");
                    self.failures.add(home.path.display(), cause);
                }
            }
        }
        Ok(())
    }

    /// Returns the users who could not be served. That is only a warning, since any user can cause it.
    pub fn set_keys(&self, task: &mut Task) -> Vec<String> {
        let (mut unserved, mut by_reason) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for home in &self.present {
            let user = home.user;
            let expects_keys =
                !user.keys.is_empty() || (user.key_file.is_some() && user.creates_home());
            let reason = match home.state {
                State::Ready if !expects_keys && common::is_common(&home.path) => None,
                State::Ready => Folder::open(&home.path)
                    .and_then(|folder| keys::converge(user, home.owner, &folder, task))
                    .err()
                    .map(|error| format!("{error:#}")),
                State::ToMake { .. } if task.check_mode && expects_keys => {
                    task.record(keys::change(user));
                    None
                }
                State::Unusable(why) if expects_keys => {
                    Some(format!("the home is left alone, as {why}"))
                }
                _ => None,
            };
            if let Some(reason) = reason {
                let whose = format!("{} ({})", user.name, home.path.display());
                by_reason.entry(reason).or_default().push(whose);
                unserved.push(user.name.clone());
            }
        }
        for (reason, users) in by_reason {
            let users = some_of(users);
            task.warn(format!(
                "The ssh keys of {users} are not up to date: {reason}."
            ));
        }
        unserved
    }

    /// A failure is only a warning, since a guest can cause it.
    pub fn hand_out(
        &self,
        files: &BTreeMap<PathBuf, String>,
        guests: &HashSet<u32>,
        task: &mut Task,
    ) {
        let is_due = |home: &&Home| {
            !files.is_empty()
                && guests.contains(&home.user.uid)
                && matches!(home.state, State::Ready)
        };
        let mut served = Vec::new();
        for home in self.present.iter().filter(is_due) {
            let name = &home.user.name;
            let given = Folder::open(&home.path)
                .and_then(|folder| course::hand_out(files, home.owner, &folder, task.check_mode));
            match given {
                Ok(true) => served.push(name.as_str()),
                Ok(false) => {}
                Err(error) => task.warn(format!(
                    "{name} lacks some of the course's files: {error:#}."
                )),
            }
        }
        if !served.is_empty() {
            task.record(Verb::Update.of(format_args!("the course files of {}", some_of(served))));
        }
    }

    pub fn remove(&self, task: &mut Task) {
        for (owner, path) in &self.to_remove {
            let remove = || -> Result<()> {
                let folder = Folder::open(path)?;
                owner.does(|| folder.empty())?;
                Ok(fs::remove_dir(path)?)
            };
            match (!task.check_mode).then(remove) {
                Some(Err(error)) => task.warn(format!("{path:?} is not fully deleted: {error:#}.")),
                _ => task.record(Verb::Remove.of(path.display())),
            }
        }
    }

    pub fn into_result(self) -> Result<()> {
        let failures = self.failures.lines();
        ensure!(
            failures.is_empty(),
            "basic_users: all else is done, but these homes could not be made. \
             If root is squashed here, manage homes on their server only.\n  {}",
            failures.join("\n  ")
        );
        Ok(())
    }
}

fn another_owner(path: &Path, found: &fs::Metadata) -> String {
    format!(
        "the home {path:?} belongs to uid {}; use that uid, choose another `home`, or change its owner",
        found.uid()
    )
}

fn state_of_common<'a>(common: &CommonHome, path: &Path) -> Result<State<'a>> {
    match path.metadata() {
        Ok(_) if common::is_at(common, path) => Ok(State::Ready),
        Ok(found) if common::is_common(path) || common.uids.contains(&found.uid()) => {
            Ok(State::ToShare(common.clone()))
        }
        Ok(found) => {
            ensure!(found.uid() == 0, another_owner(path, &found));
            Ok(State::Unusable("it does not belong to the user"))
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok(State::ToMakeCommon(common.clone()))
        }
        Err(_) => Ok(State::Unusable("it cannot be reached")),
    }
}

/// All hosts that mount the share would make the home at once, so none does.
fn state_of_unserved<'a>(user: &User, share: &Path) -> Result<State<'a>> {
    let is_missing = Path::new(&user.home)
        .try_exists()
        .is_ok_and(|exists| !exists);
    ensure!(
        !(is_missing && user.creates_home()),
        "the home is missing from the share {share:?}, which the homes' server does not mount; \
         give the server that share too, or set `create_home: false`"
    );
    Ok(State::Unusable(
        "the homes' server does not mount its share",
    ))
}

impl Home<'_> {
    /// A new home is filled under another name, so that a kill never leaves half of one.
    fn put_in_place(&self, skeletons: &HashMap<&str, Skeleton>) -> Result<()> {
        let parent = self.path.parent().context("it has no parent")?;
        make_the_way_to(parent)?;
        let from = match &self.state {
            State::ToMove { from } => from.clone(),
            State::ToMake { skeleton } => {
                let draft = self.draft_in(parent)?;
                draft.give_to(self.owner)?;
                self.owner.does(|| {
                    draft.empty()?;
                    skeletons[skeleton].copy_to(&draft)
                })?;
                draft.path
            }
            State::ToMakeCommon(common) => {
                let draft = self.draft_in(parent)?;
                common::apply(common, &draft.to_file()?)?;
                draft.path
            }
            State::ToShare(common) => {
                return common::apply(common, &Folder::open(&self.path)?.to_file()?);
            }
            State::Ready | State::Unusable(_) => return Ok(()),
        };
        Ok(fs::rename(from, &self.path)?)
    }

    fn draft_name(&self) -> String {
        format!(".muster-{}~", self.user.name)
    }

    fn draft_in(&self, parent: &Path) -> Result<Folder> {
        let draft = Folder::open(parent)?.make(Path::new(&self.draft_name()))?;
        let maker = draft.to_file()?.metadata()?.uid();
        ensure!(
            [0, self.owner.uid].contains(&maker),
            "uid {maker} has made {:?}; remove it",
            draft.path
        );
        Ok(draft)
    }
}

/// The accounts of a common home can put things in it, and none of those may lie on the way to another home.
fn make_the_way_to(folder: &Path) -> Result<()> {
    let Some(above) = folder.parent() else {
        return Ok(());
    };
    make_the_way_to(above)?;
    if !folder.exists() {
        DirBuilder::new().mode(0o755).create(folder)?;
    }
    ensure!(
        !common::is_common(above) || folder.symlink_metadata()?.uid() == 0,
        "{folder:?} is not root's, so its owner could replace the home; remove it"
    );
    Ok(())
}
