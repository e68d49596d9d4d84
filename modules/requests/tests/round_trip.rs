//! What the deploy host serialises is what a node reads.

use muster_protocol::args::Reader;
use muster_requests::*;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A value of the schema, with every key or only with those that are needed.
fn sample(name: &str, schema: &Value, is_full: bool) -> Value {
    let schema = schema.pointer("/anyOf/0").unwrap_or(schema);
    if let Some(choices) = schema["enum"].as_array() {
        return choices.iter().rfind(|it| !it.is_null()).unwrap().clone();
    }
    let kind = schema.pointer("/type/0").unwrap_or(&schema["type"]);
    match (kind.as_str(), schema["properties"].as_object()) {
        _ if name == "mode" => json!("2750"),
        _ if name == "hub" => json!("192.0.2.7:8000"),
        (Some("boolean"), _) => json!(schema["default"] != true),
        (Some("integer"), _) => json!(7),
        (Some("number"), _) => json!(7.5),
        (Some("array"), _) => json!([sample("", &schema["items"], is_full)]),
        (Some("object"), None) => {
            json!({"key": sample("", &schema["additionalProperties"], is_full)})
        }
        (_, Some(fields)) => {
            let needed = schema["required"].as_array().cloned().unwrap_or_default();
            let given = fields
                .iter()
                .filter(|(name, _)| is_full || needed.contains(&json!(name)));
            given
                .map(|(name, field)| (name.clone(), sample(name, field, is_full)))
                .collect()
        }
        _ => json!("192.0.2.7"),
    }
}

fn read_and_serialise<R: Request + DeserializeOwned + JsonSchema>(value: &Value) -> Value {
    let reading = Reader::<R>::default().read(value.as_object().unwrap().clone());
    assert_eq!(reading.faults, [], "{}", R::MODULE);
    json!(reading.value.unwrap())
}

fn comes_back<R: Request + DeserializeOwned + JsonSchema>() {
    let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let schema = settings
        .into_generator()
        .into_root_schema_for::<R>()
        .to_value();
    let full = sample("", &schema, true);
    assert_eq!(read_and_serialise::<R>(&full), full, "{}", R::MODULE);
    let completed = read_and_serialise::<R>(&sample("", &schema, false));
    assert_eq!(
        read_and_serialise::<R>(&completed),
        completed,
        "{}",
        R::MODULE
    );
}

#[test]
fn every_request_is_read_as_it_was_serialised() {
    macro_rules! each {
        ($($module:ident),*) => {$(
            assert_eq!(<$module::Args>::MODULE, stringify!($module));
            comes_back::<$module::Args>();
        )*};
    }
    each!(
        basic_users,
        cluster_record,
        cluster_secrets,
        etc_hosts,
        fail2ban,
        monitoring,
        nfs_exports,
        node_converge,
        node_facts,
        node_folder,
        node_retire,
        node_seal,
        node_service,
        node_shares,
        node_system,
        node_volumes,
        portal_proxy,
        site_network,
        slurm_accounts,
        slurm_conf,
        slurm_nodes,
        slurm_programs,
        sssd,
        state_volume,
        zenith_proxy
    );
}

#[test]
fn an_empty_file_stays_a_file() {
    let request = node_service::Args {
        name: "demo".into(),
        files: vec![node_service::File::new("/etc/empty", "", 0o600)],
        ..Default::default()
    };
    let read = read_and_serialise::<node_service::Args>(&json!(request));
    assert_eq!(
        (&read["files"][0]["content"], &read["files"][0]["mode"]),
        (&json!(""), &json!("0600"))
    );
}

#[test]
fn default_gives_what_leaving_a_key_out_gives() {
    assert_eq!(
        json!(basic_users::Args::default()),
        read_and_serialise::<basic_users::Args>(&json!({}))
    );
    assert_eq!(
        json!(slurm_nodes::Args::default()),
        read_and_serialise::<slurm_nodes::Args>(&json!({"hosts": []}))
    );
}

#[test]
fn overrides_are_checked_without_a_cluster() {
    let config = json!({"ClusterName": "hpc", "slurmuser": "root", "ControlMachine": "a", "TaskPlugin": "task/none"});
    let faults = muster_protocol::faults::Faults::of(
        config.as_object().unwrap(),
        slurm_conf::check_overrides,
    );
    let places = Vec::from_iter(faults.into_pairs().into_iter().map(|(place, _)| place));
    assert_eq!(
        places,
        ["slurm_config.slurmuser", "slurm_config.ControlMachine"]
    );
}
