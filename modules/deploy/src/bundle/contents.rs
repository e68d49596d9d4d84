//! What goes into a bundle. Control gets only what its hosts' manifests and hooks use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use muster_converge::agent::bundle::{COLLECTION, Manifest, Services};
use muster_converge::nodes::Run;
use muster_inventory::fault::Faults;
use muster_requests::cluster_secrets::Secrets;
use muster_services::compile::{makers_variables, variables_used};
use muster_services::distributions::FAMILIES;
use muster_services::selection::Selection;
use muster_services::{reference, validate};
use serde::Deserialize;
use serde_json::json;

use super::archive::Archive;
use super::inventory;
use crate::dialogue;
use crate::variables::{Late, cluster_of};

const OF_THE_COLLECTION: [&str; 4] = ["meta", "playbooks", "plugins", "roles"];
/// Its role's variables have no common prefix, and it never runs on a node that control configures.
const MAKERS: [&str; 1] = ["freeipa"];

/// What only Ansible's process knows.
#[derive(Deserialize)]
pub struct Contents {
    #[serde(flatten)]
    inventory: inventory::Gathered,
    collection: PathBuf,
    /// By program, and then by architecture.
    binaries: BTreeMap<String, BTreeMap<String, PathBuf>>,
    /// By their paths in the bundle; a vaulted one's is of a decrypted copy.
    hooks: BTreeMap<String, PathBuf>,
    pub layers: Vec<String>,
    /// By name.
    other_collections: BTreeMap<String, PathBuf>,
    /// Variables and files that hold the vault's password or the deploy key.
    pub withheld: Vec<String>,
    /// The variables that hooks read and control may not have, each with what reads it.
    needs: BTreeMap<String, Vec<String>>,
}

/// The variables, each with its host, that the manifests of these hosts are compiled from.
fn used(run: &Run, hosts: &[String]) -> BTreeSet<(String, String)> {
    hosts
        .iter()
        .flat_map(|host| variables_used(&run.nodes[host], &run.variables, &run.values))
        .collect()
}

pub fn runs_ansible(run: &Run, hosts: &[String]) -> Result<bool> {
    let has_makers = |host: &String| {
        MAKERS
            .iter()
            .any(|role| run.nodes[host].services.contains(*role))
    };
    Ok(
        !hosts.is_empty()
            && (hosts.iter().any(has_makers) || dialogue::surroundings()?.has_hooks()),
    )
}

impl Contents {
    pub fn gather(run: &Run, hosts: &[String], runs_ansible: bool) -> Result<Self> {
        let (vars, public) = (&run.cluster.spec.vars, reference::public_variables());
        let mut allowed =
            BTreeMap::from_iter(hosts.iter().map(String::as_str).chain([run.control()]).map(
                |host| {
                    let makers = makers_variables(&run.nodes[host]).map(str::to_owned);
                    (
                        host,
                        BTreeSet::from_iter(
                            public
                                .iter()
                                .chain(&vars.cluster_hook_variables)
                                .cloned()
                                .chain(makers),
                        ),
                    )
                },
            ));
        for (host, name) in used(run, hosts) {
            allowed.get_mut(&*host).map(|names| names.insert(name));
        }
        let contents: Self = dialogue::question(
            "bundle_contents",
            json!({
                "allowed": allowed,
                "collections": vars.cluster_hook_collections,
                "runs_ansible": runs_ansible,
                "control": run.control(),
                "deploy_key": run.cluster.access.private_key,
            }),
        )?;
        let mut faults = Faults::default();
        for (name, readers) in &contents.needs {
            let problem = format!(
                "add {name} to it. {} reads that on pool nodes, and control gets only the variables that are listed",
                readers.join(" and ")
            );
            faults.add("cluster_hook_variables", problem);
        }
        Ok(faults.or(contents)?)
    }

    pub fn into_archive(
        self,
        manifest: &Manifest,
        services: &Services,
        machine: &str,
    ) -> Result<Archive> {
        let mut archive = Archive::default();
        for folder in OF_THE_COLLECTION.iter().filter(|_| manifest.runs_ansible) {
            archive.add_folder(
                &format!("{COLLECTION}/{folder}"),
                &self.collection.join(folder),
            )?;
        }
        for (program, builds) in &self.binaries {
            ensure!(
                builds.contains_key(machine),
                "control is {machine}, for which this copy of Muster has no {program}; install a release's tarball"
            );
            for (built_for, path) in builds
                .iter()
                .filter(|(it, _)| program != "muster-deploy" || *it == machine)
            {
                archive.add_file(&format!("{COLLECTION}/bin/{built_for}/{program}"), path)?;
            }
        }
        archive.add_link(
            "muster-deploy",
            &format!("{COLLECTION}/bin/{machine}/muster-deploy"),
        );
        for (name, path) in &self.hooks {
            archive.add_file(name, path)?;
        }
        for layer in &self.layers {
            // Being an inventory's folder is what makes its hooks run.
            archive.add_bytes(&format!("{layer}/inventory/all.yml"), b"all:\n".into());
        }
        for (name, path) in &self.other_collections {
            archive.add_folder(
                &format!("collections/ansible_collections/{}", name.replace('.', "/")),
                path,
            )?;
        }
        archive.add_bytes("manifest.json", serde_json::to_vec(manifest)?);
        archive.add_bytes("services.json", serde_json::to_vec(services)?);
        archive.add_bytes(
            "inventory.json",
            serde_json::to_vec(&inventory::of(self.inventory, &manifest.spec.control))?,
        );
        Ok(archive)
    }
}

/// A node that is yet to be launched has no facts, so a variable that needs them is rendered for each distribution.
pub fn services(run: &Run, hosts: &[String], late: &Late) -> Result<Services> {
    let all = run
        .secrets
        .as_ref()
        .context("control's bundle needs the secrets")?;
    let own = |host: &String| hosts.binary_search(host).is_ok();
    let (waiting, ready): (Vec<_>, Vec<_>) = used(run, hosts)
        .into_iter()
        .partition(|(host, name)| own(host) && late.get(host).is_some_and(|it| it.contains(name)));
    let mut services = Services {
        variables: run.variables.only(ready),
        by_family: BTreeMap::new(),
        cloud_shares: run.cloud_shares.clone().map_err(anyhow::Error::msg)?,
        secrets: Secrets {
            handout: String::new().into(),
            ..all.clone()
        },
    };
    services.secrets.private_keys.retain(|host, _| own(host));
    let mut late = Late::new();
    waiting
        .into_iter()
        .for_each(|(host, name)| late.entry(host).or_default().extend([name]));
    for family in FAMILIES.into_iter().filter(|_| !late.is_empty()) {
        let facts = json!({"family": family, "python": family.python()});
        let facts = late
            .keys()
            .map(|host| (host.clone(), facts.clone()))
            .collect();
        let rendered = dialogue::render_late(
            &late,
            &json!({"muster_cluster": cluster_of(run), "secrets_store": all}),
            &facts,
        )?;
        services.by_family.insert(family, rendered);
    }
    // A template may well know only the distribution that the site has.
    let usual = run.fleet.facts[run.control()].family;
    if let Some(rendered) = services.by_family.get(&usual) {
        let mut whole = services.variables.clone();
        whole.update(rendered.clone());
        validate::nodes(late.keys().map(|host| &run.nodes[host]), &whole, &Selection::everything(), true)
            .context("Of muster_facts, a node that control configures has only `family` and `python` for its variables")?;
    }
    Ok(services)
}
