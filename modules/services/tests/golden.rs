//! What each kind of node gets on each distribution. After a deliberate change, `MUSTER_BLESS=1` writes the files anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use muster_inventory::inventory::Inventory;
use muster_planner::resolved::cloud_shares::CloudShare;
use muster_planner::resolved::{ClusterValues, NodeValues};
use muster_protocol::args::Reader;
use muster_requests::cluster_secrets::Secrets;
use muster_requests::node_facts::{Facts, Family, Kin, NvSwitch};
use muster_requests::repositories::of_makers;
use muster_requests::{self as requests, Request};
use muster_services::compile::{compile, variables_used};
use muster_services::context::Site;
use muster_services::distributions::{Distribution, FAMILIES};
use muster_services::manifest::Manifest;
use muster_services::selection::Selection;
use muster_services::settings::Variables;
use muster_services::{placement, validate};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

const CASES: [&str; 3] = ["core", "everything", "makers"];
/// The others differ from one of these in a few lines.
const GOLDEN: [Family; 3] = [Family::Debian, Family::El8, Family::El9];

#[derive(Deserialize)]
struct Case {
    cluster: ClusterValues,
    nodes: BTreeMap<String, NodeValues>,
    groups: BTreeMap<String, BTreeSet<String>>,
    variables: BTreeMap<String, Map<String, Value>>,
    facts: Facts,
    secrets: Secrets,
    #[serde(default)]
    cloud_shares: Vec<CloudShare>,
}

fn folder(case: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/golden")
        .join(case)
}

impl Case {
    fn read(name: &str) -> Self {
        serde_json::from_slice(&fs::read(folder(name).join("input.json")).unwrap()).unwrap()
    }

    fn variables(&self) -> Variables {
        let mut variables = Variables::default();
        for (host, own) in &self.variables {
            own.iter()
                .for_each(|(name, value)| variables.set(host, name, value.clone()));
        }
        variables
    }

    fn manifest(&self, host: &str, family: Family, variables: &Variables) -> Manifest {
        let manifest = self.compiled(host, family, variables);
        assert!(manifest.lacking.is_empty() && manifest.faults.is_empty());
        manifest
    }

    fn compiled(&self, host: &str, family: Family, variables: &Variables) -> Manifest {
        let slurm = Distribution::of(family).slurm.common[0];
        let facts = Facts {
            family,
            container: family == Family::Debian,
            has_ssh_penalties: family != Family::El8,
            versions: [(slurm.to_owned(), "24.11.5-4".to_owned())].into(),
            ..self.facts.clone()
        };
        let reached = self.nodes.values().filter(|node| !node.by_control);
        let site = Site {
            cluster: Some(&self.cluster),
            control: &self.cluster.control,
            hosts: &self.nodes.keys().cloned().collect(),
            variables,
            facts: &reached
                .map(|node| (node.name.clone(), facts.clone()))
                .collect(),
            secrets: Some(&self.secrets),
            cloud_shares: Some(&self.cloud_shares),
            home_files: &[],
            may_install_programs: false,
        };
        let selection = Selection::everything().without_retiring();
        compile(&site, &self.nodes[host], &selection)
    }
}

fn requests_of(manifest: &Manifest) -> Vec<Value> {
    let entries = manifest.steps.iter().map(|step| &step.entry);
    entries
        .map(|entry| as_read(&entry.module, &entry.args))
        .collect()
}

/// A request as its module reads it, without what is empty or usual.
fn as_read(module: &str, args: &Map<String, Value>) -> Value {
    macro_rules! read_by {
        ($($name:ident),*) => {
            match module {
                $(<requests::$name::Args>::MODULE => {
                    let reading = Reader::<requests::$name::Args>::default().read(args.clone());
                    assert_eq!(reading.faults, [], "{module}");
                    json!(reading.value)
                })*
                other => panic!("add {other} to this list"),
            }
        };
    }
    let mut args = read_by!(
        basic_users,
        etc_hosts,
        fail2ban,
        login_limits,
        monitoring,
        nfs_exports,
        node_backup,
        node_command,
        node_quotas,
        node_rdma,
        node_service,
        node_shares,
        node_system,
        node_volumes,
        portal_proxy,
        scratch_purge,
        site_network,
        slurm_accounts,
        slurm_conf,
        slurm_programs,
        slurm_reservations,
        sssd,
        state_volume
    );
    prune(&mut args);
    json!({"module": module, "args": args})
}

fn prune(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(prune),
        Value::Object(keys) => {
            if keys.get("state").is_some_and(|state| state == "absent") && keys.contains_key("path")
            {
                keys.retain(|key, _| ["path", "state", "notify"].contains(&&**key));
            }
            let usual = json!({"mode": if keys.contains_key("notify") { "0644" } else { "0755" }});
            keys.retain(|key, value| {
                !value.is_null() && *value != json!([]) && usual.get(key) != Some(value)
            });
            keys.values_mut().for_each(prune);
        }
        _ => {}
    }
}

/// A long file that has no template stands as its hash, and data is compared as data.
fn as_stored(actual: &mut Value, stored: &Value) {
    match (actual, stored) {
        (Value::String(text), Value::String(old)) if old.starts_with("sha256:") => {
            *text = format!("sha256:{:x}", Sha256::digest(&text))
        }
        (Value::String(text), Value::String(old)) => {
            let data = |text: &str| serde_json::from_str::<Map<String, Value>>(text).ok();
            if data(text).is_some() && data(text) == data(old) {
                text.clone_from(old);
            }
        }
        (Value::Array(items), _) => {
            // A new request or file moves those after it.
            let name = |it: &Value| json!([it["module"], it["args"]["name"], it["path"]]);
            for (index, item) in items.iter_mut().enumerate() {
                let others = stored.as_array().into_iter().flatten();
                let mut all = [&stored[index]].into_iter().chain(others);
                let same = all.find(|it| name(it) == name(item));
                as_stored(item, same.unwrap_or(&Value::Null));
            }
        }
        (Value::Object(keys), _) => keys
            .iter_mut()
            .for_each(|(key, value)| as_stored(value, &stored[key])),
        _ => {}
    }
}

fn differences(at: String, stored: &Value, actual: &Value, found: &mut Vec<String>) {
    match (stored, actual) {
        _ if stored == actual => {}
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            (0..old.len()).for_each(|index| {
                differences(format!("{at}[{index}]"), &old[index], &new[index], found)
            });
        }
        (Value::Object(old), Value::Object(new)) => {
            for key in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                differences(format!("{at}.{key}"), &stored[key], &actual[key], found);
            }
        }
        _ => found.push(format!(
            "{at}\n  stored:   {:.900}\n  compiled: {:.900}",
            stored.to_string(),
            actual.to_string()
        )),
    }
}

#[test]
fn each_node_gets_what_its_golden_file_says() {
    let mut found = Vec::new();
    for name in CASES {
        let case = Case::read(name);
        for (family, node) in GOLDEN
            .iter()
            .flat_map(|it| case.nodes.values().map(move |node| (*it, node)))
        {
            if node.by_control {
                continue;
            }
            let place = format!("{}/{}.yml", json!(family).as_str().unwrap(), node.name);
            let path = folder(name).join(&place);
            let text = fs::read_to_string(&path).unwrap_or("[]".into());
            let stored: Value = serde_saphyr::from_str(&text).unwrap();
            let mut actual = json!(requests_of(&case.manifest(
                &node.name,
                family,
                &case.variables()
            )));
            as_stored(&mut actual, &stored);
            match std::env::var_os("MUSTER_BLESS") {
                Some(_) if actual != stored => {
                    fs::write(path, serde_saphyr::to_string(&actual).unwrap()).unwrap()
                }
                _ => differences(format!("{name}/{place}"), &stored, &actual, &mut found),
            }
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_package_that_the_distribution_lacks_has_its_makers_repository() {
    for family in FAMILIES.into_iter().filter(|it| *it != Family::Debian14) {
        let (table, makers) = (Distribution::of(family), of_makers(family, "x86_64"));
        let slurm = &table.slurm;
        let openhpc = [slurm.control, slurm.compute, slurm.client, slurm.accounting].concat();
        let mut lacked = vec![
            ("nvidia", table.nvidia.packages),
            ("nvidia", &["nvidia-fabricmanager", "nvlsm"]),
            ("cvmfs", &["cvmfs", "cvmfs-config-default"]),
            ("grafana", &["grafana"]),
        ];
        match family.kin() {
            Kin::Debian => {}
            Kin::Enterprise => {
                lacked.extend([("openhpc", &openhpc[..]), ("ceph", table.nfs.ceph_client)])
            }
        }
        for (name, packages) in lacked {
            for package in packages {
                let found = makers.iter().find(|it| it.is_for(package));
                assert_eq!(found.map(|it| &*it.name), Some(name), "{package}");
            }
        }
        let manual = include_str!("../../../docs/services.md");
        let mut keys = makers.iter().flat_map(|it| &it.keys);
        assert!(keys.all(|key| manual.contains(&key.fingerprint)));
    }
}

#[test]
fn fabric_manager_runs_only_where_there_are_switches() {
    let mut case = Case::read("everything");
    let mut nvidia = |nvswitch| {
        case.facts.nvswitch = nvswitch;
        let requests = requests_of(&case.manifest("gpu-0", Family::El9, &Variables::default()));
        let own = requests.iter().find(|it| it["args"]["name"] == "nvidia");
        let args = &own.unwrap()["args"];
        assert_eq!(args["kernel_headers"], true);
        [
            ("packages", "fabricmanager"),
            ("units", "fabricmanager"),
            ("packages", "nvlsm"),
            ("files", "ib_umad"),
        ]
        .map(|(list, word)| args[list].to_string().contains(word))
    };
    assert_eq!(nvidia(None), [false; 4]);
    assert_eq!(nvidia(Some(NvSwitch::Pci)), [true, true, false, false]);
    assert_eq!(nvidia(Some(NvSwitch::Infiniband)), [true; 4]);
}

#[test]
fn the_groups_place_the_services_and_the_variables_are_sound() {
    for case in CASES.map(Case::read) {
        let hosts = Map::from_iter(
            case.groups
                .iter()
                .map(|(host, groups)| (host.clone(), json!({"groups": groups}))),
        );
        let inventory: Inventory = serde_json::from_value(json!({"hosts": hosts})).unwrap();
        for (host, services) in placement::of(&inventory) {
            assert_eq!(services, case.nodes[&host].services, "{host}");
        }
        validate::nodes(
            case.nodes.values(),
            &case.variables(),
            &Selection::everything(),
            true,
        )
        .unwrap();
    }
}

#[test]
fn a_compute_node_gets_the_same_from_the_variables_that_control_holds() {
    let case = Case::read("everything");
    let all = case.variables();
    for host in ["cpu-0", "gpu-0"] {
        let held = all.only(variables_used(&case.nodes[host], &all, &case.cluster));
        let compiled = |variables| requests_of(&case.manifest(host, Family::Debian, variables));
        assert_eq!(compiled(&held), compiled(&all));
        for secret in ["mail_password", "monitoring_slack_url"] {
            assert!(
                all.get(host, secret).is_some() && held.get(host, secret).is_none(),
                "{secret}"
            );
        }
    }
}

#[test]
fn the_makers_roles_get_what_their_golden_files_say() {
    let case = Case::read("makers");
    for (family, name) in [(Family::Debian, "debian"), (Family::El9, "el9")] {
        let text =
            fs::read_to_string(folder("makers").join(name).join("control-0.roles.yml")).unwrap();
        let stored: Value = serde_saphyr::from_str(&text).unwrap();
        let given = case
            .manifest("control-0", family, &case.variables())
            .role_variables;
        let (enrolment, portal) = (
            &stored["freeipa.ansible_freeipa.ipaclient"],
            &stored["osc.open_ondemand"],
        );
        for (own, theirs) in [
            ("domain", "ipaclient_domain"),
            ("servers", "ipaclient_servers"),
            ("principal", "ipaadmin_principal"),
            ("hostname", "ipaclient_hostname"),
        ] {
            assert_eq!(given["freeipa"][own], enrolment[theirs], "{own}");
        }
        let cluster = |variables: &Value| {
            serde_saphyr::from_str::<Value>(variables["clusters"]["muster"].as_str().unwrap())
                .unwrap()
        };
        assert_eq!(cluster(&given["openondemand"]), cluster(portal));
        for (variable, value) in given["openondemand"].as_object().unwrap() {
            assert!(
                ["clusters", "python", "selinux_booleans"].contains(&&**variable)
                    || *value == portal[variable],
                "{variable}"
            );
        }
    }
}

/// The text of a file that the node gets.
fn file_of(manifest: &Manifest, path: &str) -> String {
    let requests = requests_of(manifest);
    let files = requests
        .iter()
        .filter_map(|it| it["args"]["files"].as_array());
    let file = files.flatten().find(|it| it["path"] == path).expect(path);
    file["content"].as_str().unwrap().to_owned()
}

#[test]
fn each_sshd_gets_the_keywords_of_its_own_version() {
    let case = Case::read("core");
    let config = |host, family| {
        let manifest = case.manifest(host, family, &case.variables());
        file_of(&manifest, Distribution::of(family).sshd.config)
    };
    for host in ["control-0", "cpu-0", "login-0"] {
        let oldest = config(host, Family::El8);
        assert!(
            oldest.contains("\nChallengeResponseAuthentication no\n"),
            "{host}"
        );
        let all = requests_of(&case.manifest(host, Family::El8, &case.variables()));
        assert!(
            !json!(all).to_string().contains("PerSourcePenalt"),
            "{host}"
        );
    }
    for family in [Family::Debian, Family::El9] {
        for host in ["control-0", "cpu-0"] {
            assert!(
                config(host, family).contains("\nPerSourcePenalties no\n"),
                "{host}"
            );
        }
        let exempt = format!("\nPerSourcePenaltyExemptList {}\n", case.cluster.addresses);
        let login = case.manifest("login-0", family, &case.variables());
        assert!(
            file_of(&login, "/etc/ssh/sshd_config.d/11-muster-exemptions.conf").contains(&exempt)
        );
        assert!(!config("login-0", family).contains("PerSourcePenalties"));
    }
}

#[test]
fn the_makers_roles_run_on_the_python_that_has_the_distributions_libraries() {
    let case = Case::read("makers");
    for (family, path, too_new_ansible) in [
        (Family::Debian, "/usr/bin/python3", None),
        (Family::El8, "/usr/libexec/platform-python", Some("2.17")),
        (Family::El9, "/usr/bin/python3", None),
    ] {
        let manifest = case.manifest("control-0", family, &case.variables());
        for role in ["freeipa", "openondemand"] {
            assert_eq!(
                manifest.role_variables[role]["python"],
                json!({"path": path, "too_new_ansible": too_new_ansible})
            );
        }
    }
}

#[test]
fn the_portal_gets_no_python_package_that_is_known_to_be_unfit() {
    let case = Case::read("everything");
    for (family, host) in GOLDEN
        .iter()
        .flat_map(|it| [(*it, "control-0"), (*it, "cpu-0")])
    {
        let requests = requests_of(&case.manifest(host, family, &case.variables()));
        let lists = requests
            .iter()
            .filter_map(|it| it["args"]["python"]["requirements"].as_array());
        let all = Vec::from_iter(lists.flatten().filter_map(Value::as_str));
        // Before 3.0.1, a desktop was open to the whole network.
        assert!(
            all.contains(&"jupyter-remote-desktop-proxy>=3.0.1,<4"),
            "{all:?}"
        );
        assert!(
            !all.iter()
                .any(|it| it.starts_with("configurable-http-proxy"))
        );
    }
}

#[test]
fn ubuntu_and_enterprise_linux_10_get_only_what_they_can_take() {
    let (core, everything) = (Case::read("core"), Case::read("everything"));
    let text = |case: &Case, host, family| {
        json!(requests_of(&case.manifest(host, family, &case.variables()))).to_string()
    };
    assert!(!text(&core, "cpu-0", Family::Ubuntu24).contains("PAMServiceName"));
    assert!(text(&core, "cpu-0", Family::Ubuntu26).contains("PAMServiceName"));
    assert!(text(&everything, "control-0", Family::Ubuntu26).contains("force-complain/mariadbd"));
    assert!(!text(&core, "control-0", Family::El10).contains("python3.11"));
    let faults = everything
        .compiled("cpu-0", Family::El10, &everything.variables())
        .faults;
    assert_eq!(faults[0].0, "group portal");
}

#[test]
fn a_large_cluster_has_room_for_all_its_neighbours() {
    let mut case = Case::read("core");
    let target = case.cluster.targets[0].clone();
    let mut limit_with = |hosts| {
        case.cluster.targets = vec![target.clone(); hosts];
        let manifest = case.manifest("control-0", Family::Debian, &case.variables());
        let text = json!(requests_of(&manifest)).to_string();
        let (_, rest) = text.split_once("gc_thresh3 = ")?;
        rest.split('\\').next()?.parse::<usize>().ok()
    };
    assert_eq!(
        [256, 257, 10_000].map(&mut limit_with),
        [None, Some(4096), Some(131_072)]
    );
}
