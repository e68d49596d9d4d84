//! Node images: root file systems that are built once, and that all nodes share.

mod debian;
mod rocky;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use muster_planner::observed::{Image, ImageId};
use muster_protocol::Program;
use sha2::{Digest, Sha256};

use super::store::{Store, names_in, private_folder, remove_tree};

const STOCK: &str = include_str!("image/stock.packages");
const CLUSTER: &str = include_str!("image/cluster.packages");
const SERVICES: &str = include_str!("image/services.packages");
const FROM_INDEX: &str = include_str!("image/from_index.sh");
const REQUIREMENTS: &str = include_str!("../../../services/src/optional/portal/requirements.txt");
const PREPARE: &str = include_str!("image/prepare.sh");

/// Debian's testing has dropped these for now.
const NOT_IN_FORKY: [&str; 4] = ["libnss-db", "sssd-ldap", "libnss-sss", "libpam-sss"];

const JUPYTER: &str = "/opt/muster/jupyter";

#[derive(Clone, Copy)]
enum Distribution {
    /// With its suite.
    Debian(&'static str),
    Rocky,
}

/// A folder that a role would fill from a language's own index.
struct Folder {
    path: &'static str,
    /// A Python, or `npm`.
    installer: &'static str,
    /// One to a line.
    requirements: &'static str,
}

struct Recipe {
    name: &'static str,
    distribution: Distribution,
    packages: &'static [&'static str],
    folders: &'static [Folder],
}

/// A pattern that matches several takes the last.
const RECIPES: [Recipe; 4] = [
    Recipe {
        name: "debian-14",
        distribution: Distribution::Debian("forky"),
        packages: &[STOCK, CLUSTER, SERVICES],
        folders: &[Folder {
            path: JUPYTER,
            installer: "python3",
            requirements: REQUIREMENTS,
        }],
    },
    Recipe {
        name: "rocky-9",
        distribution: Distribution::Rocky,
        packages: &[include_str!("image/rocky.rpms")],
        folders: &[
            Folder {
                path: JUPYTER,
                installer: "python3.11",
                requirements: REQUIREMENTS,
            },
            Folder {
                path: "/opt/muster/ansible",
                installer: "python3.11",
                requirements: "ansible-core~=2.19.0",
            },
            Folder {
                path: "/opt/muster/npm",
                installer: "npm",
                requirements: "configurable-http-proxy@5.2",
            },
        ],
    },
    Recipe {
        name: "debian-13-stock",
        distribution: Distribution::Debian("trixie"),
        packages: &[STOCK],
        folders: &[],
    },
    Recipe {
        name: "debian-13",
        distribution: Distribution::Debian("trixie"),
        packages: &[STOCK, CLUSTER, SERVICES],
        folders: &[Folder {
            path: JUPYTER,
            installer: "python3",
            requirements: REQUIREMENTS,
        }],
    },
];

impl Recipe {
    fn packages(&self) -> Vec<&str> {
        let is_forky = matches!(self.distribution, Distribution::Debian("forky"));
        let lines = self.packages.iter().flat_map(|list| list.lines());
        lines
            .filter(|line| !line.starts_with('#'))
            .flat_map(str::split_whitespace)
            .filter(|name| !(is_forky && NOT_IN_FORKY.contains(name)))
            .collect()
    }

    /// A changed recipe is a new image; nodes keep the one that they were made from.
    fn id(&self) -> ImageId {
        let base = match self.distribution {
            Distribution::Debian(suite) => suite,
            Distribution::Rocky => rocky::BUILD,
        };
        let requirements = String::from_iter(self.folders.iter().map(|it| it.requirements));
        let digest =
            Sha256::digest([base, &self.packages().join(","), &requirements, PREPARE].join("\n"));
        ImageId(format!("{}-{:.8}", self.name, format!("{digest:x}")))
    }
}

fn folder(store: &Store, id: &ImageId) -> PathBuf {
    store.root().join("images").join(&id.0)
}

/// As overlayfs takes them. An image that was saved from a node is a layer on the one that its `parent` names.
pub fn layers(store: &Store, id: &ImageId) -> String {
    let own = folder(store, id).join("root").display().to_string();
    match fs::read_to_string(folder(store, id).join("parent")) {
        Ok(parent) => format!("{own}:{}", layers(store, &ImageId(parent))),
        Err(_) => own,
    }
}

/// `changes` is a stopped node's upper layer.
pub fn save(store: &Store, name: &str, parent: &ImageId, changes: &Path) -> Result<()> {
    let staged = store.root().join("scratch").join(format!("image.{name}"));
    remove_tree(&staged)?;
    private_folder(&staged)?;
    Program::new("cp")
        .arg("--archive")
        .arg(changes)
        .arg(staged.join("root"))
        .run()?;
    fs::write(staged.join("parent"), &parent.0)?;
    finish(store, &staged, &ImageId(name.into()))
}

fn finish(store: &Store, staged: &Path, id: &ImageId) -> Result<()> {
    rustix::fs::syncfs(fs::File::open(staged)?)?;
    fs::create_dir_all(store.root().join("images"))?;
    Ok(fs::rename(staged, folder(store, id))?)
}

/// The recipes, built or not, and every other image in the folder under its id.
pub fn catalog(store: &Store) -> Result<Vec<Image>> {
    let built = names_in(&store.root().join("images"))?;
    let current = RECIPES
        .iter()
        .map(|recipe| (recipe.id(), recipe.name.to_owned()));
    let others = (built.iter())
        .filter(|id| RECIPES.iter().all(|recipe| recipe.id().0 != **id))
        .map(|id| (ImageId(id.clone()), id.clone()));
    let images = others.chain(current).zip(0..);
    Ok(images
        .map(|((id, name), created)| Image {
            answers: None,
            ready: built.contains(&id.0),
            id,
            name,
            created,
            needs: Default::default(),
        })
        .collect())
}

pub fn build(store: &Store, id: &ImageId) -> Result<()> {
    let recipe = RECIPES.iter().find(|recipe| recipe.id() == *id);
    let recipe = recipe.with_context(|| format!("there is no recipe for {id}"))?;
    let lock = store.lock_file(&format!("image.{id}"))?;
    lock.lock()?;
    if folder(store, id).exists() {
        return Ok(());
    }
    // Private, or its set-uid programs would be this machine's users' to run.
    let staged = store.root().join("scratch").join(format!("image.{id}"));
    remove_tree(&staged)?;
    private_folder(&staged)?;
    let root = staged.join("root");
    match recipe.distribution {
        Distribution::Debian(suite) => debian::bootstrap(suite, &recipe.packages(), &root)?,
        Distribution::Rocky => rocky::bootstrap(&recipe.packages(), &root, store.root())?,
    }
    for folder in recipe.folders {
        let shell = Program::new("unshare").args(["--mount", "sh", "-eus", "--"]);
        let arguments = [folder.path, folder.installer, folder.requirements];
        let installed = shell.arg(&root).args(arguments).input(FROM_INDEX).run();
        installed.with_context(|| format!("cannot install the packages of {}", folder.path))?;
    }
    Program::new("sh")
        .args(["-eus", "--"])
        .arg(&root)
        .input(PREPARE)
        .run()?;
    finish(store, &staged, id)
}
