//! Homes, on the host that serves them. One home's trouble never keeps another from being served.

pub mod authorized_keys;
mod folder;
mod keys;
mod skeleton;

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use muster_protocol::Task;

use super::Host;
use super::accounts::{HOME, PRIMARY_GID};
use super::plan::Plan;
use super::roster::{Roster, User};
use crate::faults::Faults;
use folder::{Folder, Owner};
use skeleton::Skeleton;

const DEFAULT_SKELETON: &str = "/etc/skel";

#[derive(Default)]
pub struct Homes<'a> {
    present: Vec<Home<'a>>,
    to_remove: Vec<(Owner, PathBuf)>,
    skeletons: HashMap<&'a str, Skeleton>,
    /// Homes that could not be made or moved, which is no doing of their users.
    failures: Vec<String>,
}

struct Home<'a> {
    user: &'a User,
    owner: Owner,
    path: PathBuf,
    state: State<'a>,
}

enum State<'a> {
    Ready,
    ToMake { skeleton: &'a str },
    ToMove { from: PathBuf },
    Unusable(&'static str),
}

impl<'a> Homes<'a> {
    pub fn plan(
        homes_path: &Path,
        roster: &'a Roster,
        host: &Host,
        plan: &Plan,
        faults: &mut Faults,
    ) -> Self {
        let mut homes = Self::default();
        if !homes_path.is_absolute() || !homes_path.is_dir() {
            let problem = format!("{homes_path:?} is not a folder here; mount it, or correct it");
            faults.add("homes_path", problem);
            return homes;
        }
        let real_path = |home: &str| match Path::new(home).strip_prefix("/home") {
            Ok(inside) => homes_path.join(inside),
            Err(_) => home.into(),
        };
        let old_entry = |user: &User| host.accounts.passwd.get(&user.name);
        let owner_of = |uid, entry: Option<Vec<String>>| {
            let gid = entry.and_then(|row| row[PRIMARY_GID].parse().ok());
            let gid = gid.unwrap_or(uid);
            Owner { uid, gid }
        };

        for user in &roster.users {
            let path = real_path(&user.home);
            let old_path = old_entry(user).map(|row| real_path(&row[HOME]));
            match homes.state_of(user, &path, old_path) {
                Ok(state) => homes.present.push(Home {
                    user,
                    owner: owner_of(user.uid, plan.accounts.passwd.get(&user.name)),
                    path,
                    state,
                }),
                Err(error) => faults.add(&user.at, format!("{error:#}")),
            }
        }

        let remaining = plan.accounts.passwd.rows();
        let in_use: HashSet<_> = remaining.map(|row| real_path(&row[HOME])).collect();
        for user in &roster.absent_users {
            let entry = old_entry(user);
            let path = real_path(entry.as_ref().map_or(&user.home, |row| &row[HOME]));
            let uid = host.uid_of(&user.name).unwrap_or(user.uid);
            let is_theirs = |found: fs::Metadata| found.is_dir() && found.uid() == uid && uid != 0;
            if user.settings.remove == Some(true)
                && !in_use.contains(&path)
                && path.symlink_metadata().is_ok_and(is_theirs)
            {
                homes.to_remove.push((owner_of(uid, entry), path));
            }
        }
        homes
    }

    fn state_of(&mut self, user: &'a User, path: &Path, old: Option<PathBuf>) -> Result<State<'a>> {
        let creates = user.settings.create_home != Some(false);
        match path.metadata() {
            Ok(found) if found.uid() == user.uid => return Ok(State::Ready),
            Ok(found) => {
                ensure!(
                    found.uid() == 0 || !creates,
                    "the home {path:?} belongs to uid {}; use that uid, choose another `home`, \
                     or change its owner",
                    found.uid()
                );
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

    pub fn make(&mut self, task: &mut Task) {
        for home in &mut self.present {
            let news = match &home.state {
                State::ToMake { skeleton } => format!("(a new home, from {skeleton})\n"),
                State::ToMove { from } => format!("(moved from {})\n", from.display()),
                State::Ready | State::Unusable(_) => continue,
            };
            task.change_text(&home.path.to_string_lossy(), "", &news);
            if task.check_mode {
                continue;
            }
            match home.put_in_place(&self.skeletons) {
                Ok(()) => home.state = State::Ready,
                Err(error) => self.failures.push(format!("{:?}: {error:#}", home.path)),
            }
        }
    }

    /// Returns the users who could not be served. That is only a warning, since any user can cause it.
    pub fn set_keys(&self, task: &mut Task) -> Vec<String> {
        let mut unserved = Vec::new();
        for home in &self.present {
            let user = home.user;
            let expects_keys = !user.keys.is_empty()
                || (user.key_file.is_some() && user.settings.create_home != Some(false));
            let reason = match home.state {
                State::Ready => Folder::open(&home.path)
                    .and_then(|folder| keys::converge(user, home.owner, &folder, task))
                    .err()
                    .map(|error| format!("{error:#}")),
                State::Unusable(why) if expects_keys => {
                    Some(format!("the home {:?} is left alone, as {why}", home.path))
                }
                _ => None,
            };
            if let Some(reason) = reason {
                let name = &user.name;
                task.warn(format!(
                    "The ssh keys of {name} are not up to date: {reason}."
                ));
                unserved.push(name.clone());
            }
        }
        unserved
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
                _ => task.change_text(&path.to_string_lossy(), "(a home)\n", ""),
            }
        }
    }

    pub fn into_result(self) -> Result<()> {
        ensure!(
            self.failures.is_empty(),
            "basic_users: all else is done, but these homes could not be made. \
             If root is squashed here, manage homes on their server only.\n  {}",
            self.failures.join("\n  ")
        );
        Ok(())
    }
}

impl Home<'_> {
    /// A new home is filled under another name, so that a kill never leaves half of one.
    fn put_in_place(&self, skeletons: &HashMap<&str, Skeleton>) -> Result<()> {
        let parent = self.path.parent().context("it has no parent")?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o755)
            .create(parent)?;
        let from = match &self.state {
            State::ToMove { from } => from.clone(),
            State::ToMake { skeleton } => {
                let name = PathBuf::from(format!(".muster-{}~", self.user.name));
                let draft = Folder::open(parent)?.make(&name)?;
                draft.give_to(self.owner)?;
                self.owner.does(|| {
                    draft.empty()?;
                    skeletons[skeleton].copy_to(&draft)
                })?;
                draft.path
            }
            State::Ready | State::Unusable(_) => return Ok(()),
        };
        Ok(fs::rename(from, &self.path)?)
    }
}
