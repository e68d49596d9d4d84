//! The provider's folder. Each resource is a folder of its own with a record that anyone may read,
//! and it appears and disappears by a rename, so it never exists without its mark.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::net::Ipv4Addr;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ipnet::Ipv4Net;
use muster_inventory::spec::{Mark, VolumeKey};
use muster_planner::observed::{
    Disk, Flavor, HostKeys, NetworkId, ServerId, VolumeId, VolumeNotes,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use ssh_key::rand_core::{OsRng, RngCore};

const FORMAT: u64 = 1;
const RECORD: &str = "record.json";

pub trait Record: Serialize + DeserializeOwned {
    const KIND: &str;
    fn id(&self) -> &str;
    fn mark(&self) -> &Mark;
}

macro_rules! record {
    ($type:ty, $kind:literal) => {
        impl Record for $type {
            const KIND: &str = $kind;
            fn id(&self) -> &str {
                &self.id.0
            }
            fn mark(&self) -> &Mark {
                &self.mark
            }
        }
    };
}

#[derive(Clone, Deserialize, Serialize)]
pub struct NetworkRecord {
    pub id: NetworkId,
    pub mark: Mark,
    pub cidr: Ipv4Net,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ServerRecord {
    pub id: ServerId,
    pub mark: Mark,
    pub host: String,
    pub fqdn: String,
    pub flavor: Flavor,
    pub network: NetworkId,
    pub address: Ipv4Addr,
    pub disk: Disk,
    /// The folder of the root disk in use. A rebuild takes effect when this changes.
    pub disk_id: String,
    pub host_keys: HostKeys,
    pub volumes: BTreeMap<VolumeId, VolumeKey>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct VolumeRecord {
    pub id: VolumeId,
    pub mark: Mark,
    pub key: VolumeKey,
    pub size_gb: u32,
    pub kind: Option<String>,
    pub description: Option<String>,
    #[serde(default)]
    pub notes: VolumeNotes,
}

/// While it exists, the cluster's control may use the broker.
#[derive(Clone, Deserialize, Serialize)]
pub struct CredentialRecord {
    pub id: CredentialId,
    pub mark: Mark,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct CredentialId(pub String);

record!(CredentialRecord, "credentials");
record!(NetworkRecord, "networks");
record!(ServerRecord, "servers");
record!(VolumeRecord, "volumes");

pub struct Store {
    root: PathBuf,
    /// A deploy host's run empties its scratch folder, while control may be at work in its own.
    scratch_suffix: &'static str,
}

impl Store {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.components().collect(),
            scratch_suffix: "",
        }
    }

    pub fn for_control(root: &Path) -> Self {
        Self {
            scratch_suffix: ".control",
            ..Self::at(root)
        }
    }

    pub fn credential_of(&self, mark: &Mark) -> Result<Option<CredentialRecord>> {
        let all = self.list::<CredentialRecord>()?;
        Ok(all.into_iter().find(|it| it.mark == *mark))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder<R: Record>(&self, id: &str) -> PathBuf {
        self.root.join(R::KIND).join(id)
    }

    pub fn list<R: Record>(&self) -> Result<Vec<R>> {
        let ids = names_in(&self.root.join(R::KIND))?;
        ids.iter()
            .filter_map(|id| self.get(id).transpose())
            .collect()
    }

    /// A record that cannot be read is an error: it must not look like a resource that is gone.
    pub fn get<R: Record>(&self, id: &str) -> Result<Option<R>> {
        let folder = self.folder::<R>(id);
        let read = || -> Result<Option<R>> {
            let bytes = match fs::read(folder.join(RECORD)) {
                Err(error) if error.kind() == ErrorKind::NotFound && !folder.exists() => {
                    return Ok(None);
                }
                other => other?,
            };
            let record: serde_json::Value = serde_json::from_slice(&bytes)?;
            ensure!(
                record["format"] == FORMAT,
                "a newer Muster wrote it; upgrade this one"
            );
            Ok(Some(serde_json::from_value(record)?))
        };
        read().with_context(|| format!("cannot read {}", folder.join(RECORD).display()))
    }

    pub fn need<R: Record>(&self, id: &str) -> Result<R> {
        self.get(id)?
            .with_context(|| format!("{} is gone", self.folder::<R>(id).display()))
    }

    /// `fill` adds the resource's other files before it appears.
    pub fn create<R: Record>(
        &self,
        record: &R,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let staged = self.scratch(record.mark()).join(record.id());
        fs::create_dir_all(&staged)?;
        fill(&staged)?;
        write_record(&staged, record)?;
        fs::create_dir_all(self.root.join(R::KIND))?;
        Ok(fs::rename(staged, self.folder::<R>(record.id()))?)
    }

    pub fn update<R: Record>(&self, record: &R) -> Result<()> {
        write_record(&self.folder::<R>(record.id()), record)
    }

    /// Its files stay in the scratch folder that is returned, for the caller to delete unhurried.
    pub fn withdraw<R: Record>(&self, record: &R) -> Result<PathBuf> {
        let scratch = self.scratch(record.mark());
        fs::create_dir_all(&scratch)?;
        let doomed = scratch.join(record.id());
        fs::rename(self.folder::<R>(record.id()), &doomed)?;
        Ok(doomed)
    }

    /// What a run of this cluster has half made or half deleted.
    pub fn scratch(&self, mark: &Mark) -> PathBuf {
        self.root
            .join("scratch")
            .join(mark.cluster_name.clone() + self.scratch_suffix)
    }

    pub fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.root.join("locks");
        private_folder(&folder)?;
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600);
        Ok(options.open(folder.join(name))?)
    }

    /// Held while records, addresses or loop devices change, by whichever cluster.
    pub fn lock(&self) -> Result<File> {
        let file = self.lock_file("records")?;
        file.lock()?;
        Ok(file)
    }
}

fn write_record<R: Record>(folder: &Path, record: &R) -> Result<()> {
    let mut value = serde_json::to_value(record)?;
    value["format"] = FORMAT.into();
    let staged = folder.join("record.new");
    let mut file = File::create(&staged)?;
    writeln!(file, "{value:#}")?;
    file.sync_all()?;
    Ok(fs::rename(staged, folder.join(RECORD))?)
}

/// Sorted; none when the folder is not there.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

pub fn private_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(DirBuilder::new().recursive(true).mode(0o700).create(path)?)
}

pub fn remove_tree(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("cannot delete {}", path.display())),
    }
}

/// Short enough that a link named after it fits Linux's 15 characters.
pub fn new_id() -> String {
    format!("{:011x}", OsRng.next_u64() >> 20)
}
