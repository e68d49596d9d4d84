use super::fates::FATES;
use super::*;

/// The sentence, and what the YAML after it reads as.
fn advised(name: &str, value: Value) -> (String, Value) {
    let advice = advice(name, Some(&value)).expect("it is refused");
    let (sentence, yaml) = advice.split_once('\n').unwrap_or((&advice, "null"));
    (sentence.to_owned(), serde_saphyr::from_str(yaml).unwrap())
}

#[test]
fn leaves_the_variables_of_muster_and_of_other_roles() {
    let names = "basic_users_users cluster_name cluster_image cvmfs_cache_size etc_hosts_extra_hosts \
                     freeipa_domain grafana_port ipaclient_domain lustre_mgs_nid nfs_export nfs_server nfs_shares \
                     ood_apps openondemand_certificate openondemand_key prometheus_version servername \
                     sshd_password_authentication sssd_domains vault_openhpc_mungekey zenith_registrar_url \
                     appliances_environment_root";
    for name in names.split_whitespace() {
        assert!(!is_the_appliances(name), "{name}");
        assert_eq!(advice(name, Some(&json!("set"))), None, "{name}");
    }
}

#[test]
fn no_row_hides_a_later_one() {
    for (index, (pattern, _)) in FATES.iter().enumerate() {
        let hides = |(earlier, _): &&(&str, Fate)| match earlier.strip_suffix('*') {
            Some(start) => pattern.starts_with(start),
            None => earlier == pattern,
        };
        assert!(FATES[..index].iter().find(hides).is_none(), "{pattern}");
    }
}

#[test]
fn accepts_a_value_by_which_nothing_is_lost() {
    let homes = json!([
        {"nfs_server": "hpc-control", "nfs_export": "/exports/home", "nfs_client_mnt_point": "/home"},
        {"nfs_export": "/exports/cluster", "nfs_enable": {"server": true, "clients": false}},
    ]);
    for (name, value) in [
        ("openhpc_config_extra", json!({})),
        ("openhpc_packages_extra", json!([""])),
        ("openhpc_slurm_service", Value::Null),
        ("openhpc_job_maxtime", json!("60-0")),
        ("openhpc_ram_multiplier", json!(0.95)),
        ("openhpc_gres_autodetect", json!("off")),
        ("appliances_state_dir", json!("/var/lib/state")),
        ("appliances_admin_user_groups", json!(["adm"])),
        ("block_devices_configurations", json!([{}])),
        ("openondemand_servername", json!("203.0.113.7")),
        ("nfs_configurations", homes),
    ] {
        assert!(is_the_appliances(name), "{name}");
        assert_eq!(advice(name, Some(&value)), None, "{name}");
    }
}

#[test]
fn gives_musters_spelling() {
    for (name, value, expected) in [
        (
            "openhpc_cluster_name",
            json!("hpc"),
            json!({"cluster_name": "hpc"}),
        ),
        (
            "openhpc_config_extra",
            json!({"Epilog": "omit", "MaxArraySize": 10, "SuspendTime": 600, "PrologFlags": ["X11"]}),
            json!({"slurm_config": {"Epilog": null, "MaxArraySize": 10, "SuspendTime": "600", "PrologFlags": ["X11"]}}),
        ),
        (
            "openhpc_slurm_job_comp_type",
            json!("jobcomp/filetxt"),
            json!({"slurm_config": {"JobCompType": "jobcomp/filetxt"}}),
        ),
        (
            "openhpc_packages_extra",
            json!(["git", ""]),
            json!({"software_packages": ["git"]}),
        ),
        (
            "openondemand_servername",
            json!("hpc.example.org"),
            json!({"portal_names": ["hpc.example.org"]}),
        ),
        (
            "appliances_state_dir",
            json!("/state"),
            json!({"node_volumes": [{"label": "state", "mount_point": "/state"}]}),
        ),
        (
            "appliances_admin_user_groups",
            json!(["adm", "ops"]),
            json!({"sshd_jobs_exempt_group": "ops"}),
        ),
        (
            "lustre_mounts",
            json!([{"fs_name": "work", "mount_point": "/work"}, {"fs_name": "old", "mount_state": "absent"}]),
            json!({"nfs_shares": [{"path": "/work", "type": "lustre", "source": "{{ lustre_mgs_nid }}:/work"}]}),
        ),
    ] {
        assert_eq!(advised(name, value).1, expected, "{name}");
    }
}

#[test]
fn the_partition_that_was_the_default_stays_so() {
    let (sentence, yaml) = advised(
        "openhpc_partitions",
        json!([
            {"name": "short", "nodegroups": ["cpu", "gpu"], "maxtime": 90},
            {"name": "cpu", "partition_params": {"PriorityTier": 2}},
            {"name": "gpu", "default": "NO", "groups": [{"name": "a100", "ram_mb": 9000}]},
            {"name": "rebuild", "default": false, "partition_params": {"RootOnly": true}},
        ]),
    );
    let expected = json!([
        {"name": "short", "groups": ["cpu", "gpu"], "maxtime": "90"},
        {"name": "cpu", "default": true, "params": {"PriorityTier": 2}},
        {"name": "gpu", "groups": ["a100"]},
    ]);
    assert_eq!(yaml, json!({"cluster_partitions": expected}));
    assert!(sentence.contains("no counterpart of the ram_mb of a100"));
}

#[test]
fn node_groups_become_children_of_compute() {
    let gres = json!([{"conf": "gpu:A100:2"}, {"conf": "gpu:1g.10gb:7"}]);
    let groups = json!([{"name": "cpu"}, {"name": "gpu", "features": ["fast"], "gres": gres}]);
    let (sentence, yaml) = advised("openhpc_nodegroups", groups);
    let gpu = json!({"vars": {"node_features": ["fast"], "node_gpus": 2}});
    assert_eq!(yaml["compute"]["children"], json!({"cpu": {}, "gpu": gpu}));
    assert!(sentence.contains("the gres gpu:1g.10gb:7 of gpu"));
}

#[test]
fn mounts_become_shares_and_an_export_is_named() {
    let (sentence, yaml) = advised(
        "nfs_configurations",
        json!([
            {"nfs_server": "files", "nfs_export": "/exports/home", "nfs_client_mnt_point": "/home"},
            {"nfs_export": "/apps", "nfs_client_mnt_point": "/apps", "nfs_client_mnt_options": "defaults,ro,nosuid"},
            {"nfs_export": "/srv", "nfs_enable": {"server": "True", "clients": "False"}},
        ]),
    );
    let apps = json!({"path": "/apps", "source": "{{ nfs_server }}:/apps", "options": ["ro"]});
    let expected = json!({"home_share": "files:/exports/home", "nfs_shares": [apps]});
    assert_eq!(yaml, expected);
    assert!(sentence.contains("no counterpart of the export of /srv"));
}

/// Ansible reads YAML 1.1, where these are numbers, dates or truth values unless they are in quotes.
#[test]
fn text_stays_text_for_ansible() {
    for word in [
        "12:00:00",
        "1:30",
        "yes",
        "NO",
        "off",
        "0755",
        "1_000",
        "2030-06-30",
    ] {
        let advice = advice("openhpc_config", Some(&json!({"Setting": word}))).unwrap();
        let is_quoted = |quote| advice.ends_with(&format!("{quote}{word}{quote}"));
        assert!(is_quoted('"') || is_quoted('\''), "{advice}");
    }
}

#[test]
fn never_quotes_a_secret() {
    let share = json!([{"nfs_client_mnt_options": "ro,password=hunter2"}]);
    for (name, value) in [
        ("openhpc_munge_key_b64", json!("hunter2")),
        ("openhpc_slurmdbd_mysql_password", json!("hunter2")),
        ("openhpc_config", json!({"JobCompPass": "hunter2"})),
        (
            "openhpc_slurm_job_comp_loc",
            json!("https://slurm:hunter2@search/jobs"),
        ),
        ("proxy_http_proxy", json!("http://hpc:hunter2@proxy:3128")),
        ("nfs_configurations", share),
    ] {
        let advice = advice(name, Some(&value)).unwrap();
        assert!(!advice.contains("hunter2"), "{advice}");
        assert!(advice.contains("{{ vault_"), "{advice}");
    }
    let (sentence, yaml) = advised("openondemand_oidc_client_secret", json!("hunter2"));
    assert!(sentence.ends_with("it has no counterpart, so remove it") && yaml.is_null());
}

#[test]
fn names_the_variable_for_a_value_that_cannot_be_read() {
    for value in [None, Some(&json!("cpu")), Some(&json!([7]))] {
        let advice = advice("openhpc_partitions", value).unwrap();
        assert!(advice.ends_with("give its value as cluster_partitions"));
    }
}
