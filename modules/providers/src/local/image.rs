//! Node images: root file systems that mmdebstrap builds once, and all nodes share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use muster_planner::observed::{Image, ImageId};
use muster_protocol::Program;
use sha2::{Digest, Sha256};

use super::host::process::tail;
use super::store::{Store, names_in, private_folder, remove_tree};

const SUITE: &str = "trixie";
const STOCK: &str = include_str!("image/stock.packages");
const CLUSTER: &str = include_str!("image/cluster.packages");
const SERVICES: &str = include_str!("image/services.packages");
const JUPYTER: &str = include_str!("image/jupyter.sh");
const REQUIREMENTS: &str = include_str!("../../../services/src/optional/portal/requirements.txt");
const PREPARE: &str = include_str!("image/prepare.sh");

struct Recipe {
    name: &'static str,
    packages: &'static [&'static str],
    /// Of the portal's Python environment.
    requirements: Option<&'static str>,
}

/// A pattern that matches both takes the later one.
const RECIPES: [Recipe; 2] = [
    Recipe {
        name: "debian-13-stock",
        packages: &[STOCK],
        requirements: None,
    },
    Recipe {
        name: "debian-13",
        packages: &[STOCK, CLUSTER, SERVICES],
        requirements: Some(REQUIREMENTS),
    },
];

impl Recipe {
    fn packages(&self) -> String {
        let lines = self.packages.iter().flat_map(|list| list.lines());
        let names = lines
            .filter(|line| !line.starts_with('#'))
            .flat_map(str::split_whitespace);
        names.collect::<Vec<_>>().join(",")
    }

    /// A changed recipe is a new image; nodes keep the one that they were made from.
    fn id(&self) -> ImageId {
        let digest = Sha256::digest(
            [
                SUITE,
                &self.packages(),
                self.requirements.unwrap_or_default(),
                PREPARE,
            ]
            .join("\n"),
        );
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
    bootstrap(recipe, &staged.join("root"))?;
    if let Some(requirements) = recipe.requirements {
        let shell = Program::new("unshare").args(["--mount", "sh", "-eus", "--"]);
        let shell = shell.arg(staged.join("root")).arg(requirements);
        shell
            .input(JUPYTER)
            .run()
            .context("cannot install the portal's Python packages")?;
    }
    Program::new("sh")
        .args(["-eus", "--"])
        .arg(staged.join("root"))
        .input(PREPARE)
        .run()?;
    finish(store, &staged, id)
}

/// In namespaces of its own, so that a build that is killed leaves no mount and no process.
fn bootstrap(recipe: &Recipe, root: &Path) -> Result<()> {
    let left_out = ["doc", "man", "locale"]
        .map(|folder| format!("--dpkgopt=path-exclude=/usr/share/{folder}/*"));
    let output = Program::new("unshare")
        .args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"])
        .args([
            "mmdebstrap",
            "--mode=root",
            "--variant=minbase",
            "--dpkgopt=force-unsafe-io",
        ])
        .args(left_out)
        .args(
            apt("apt-config", &["dump"])
                .filter(|line| is_about_the_mirror(line))
                .map(|line| format!("--aptopt={line}")),
        )
        .arg(format!("--include={}", recipe.packages()))
        .arg(SUITE)
        .arg(root)
        .args(
            apt(
                "apt-get",
                &["indextargets", "--format", "$(REPO_URI)", "Label: Debian"],
            )
            .next(),
        )
        .output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        bail!("mmdebstrap failed; its last words:\n{}", tail(&log));
    }
    Ok(())
}

/// Nothing on a machine without apt, where mmdebstrap's own mirror serves.
fn apt(program: &str, arguments: &[&str]) -> impl Iterator<Item = String> + use<> {
    let output = Program::new(program)
        .args(arguments)
        .run()
        .unwrap_or_default();
    output
        .lines()
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .into_iter()
}

fn is_about_the_mirror(setting: &str) -> bool {
    let prefixes = [
        "Acquire::Check-",
        "Acquire::http::",
        "Acquire::https::",
        "Acquire::Retries",
    ];
    prefixes.iter().any(|prefix| setting.starts_with(prefix))
}
