mod keeper;

use anyhow::{Context, Result, anyhow, ensure};
use muster_inventory::fault::Faults;
use muster_inventory::spec::{Spec, is_domain};
use muster_planner::dns::{self, Location, Records, Service};
use muster_planner::observed::{Observed, Volume, VolumeNotes};
use muster_protocol::{Module, Secret, Task};
use muster_services::optional::dns::{DEFAULT_TTL, Provider};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cluster::{Cluster, block_on};
use keeper::Keeper;

pub struct DnsRecords;

/// Keep the cluster's DNS records in step: A, AAAA and SSHFP for the public and the login nodes, the cluster's
/// name, and the portal's names.
///
/// It changes only records that it made, which it lists in the TXT set `_muster.CLUSTER.TLD` or in OpenTofu's state. With
/// `cluster_state: absent` it removes them.
#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// What keeps the zone. `route53` and `google` are for a cluster on their own cloud, and use its credentials.
    #[serde(default)]
    provider: Provider,
    /// The zone that holds the names. Default: `cluster_tld`, and for a zone file the cluster's own domain.
    zone: Option<String>,
    /// In seconds.
    #[serde(default = "default_ttl")]
    #[schemars(range(min = 60, max = 86400))]
    ttl: u32,
    /// More names for the portal's node.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    portal_names: Vec<String>,
    /// For `zone_file`. A relative path starts at the environment. Default: `dns/ZONE.zone`.
    zone_file: Option<String>,
    /// For `zone_file`, the servers that will serve it, the primary first.
    #[serde(default)]
    #[schemars(extend("x-commas" = true))]
    name_servers: Vec<String>,
    /// For `rfc2136`, the primary server.
    server: Option<String>,
    /// Its port. Default: 53.
    #[schemars(range(min = 1))]
    port: Option<u16>,
    /// The name of its TSIG key.
    key_name: Option<String>,
    /// The key, in base64.
    key_secret: Option<Secret>,
    /// Default: `hmac-sha256`.
    key_algorithm: Option<String>,
    /// For `designate`, an entry of `clouds.yaml`. Default: the cluster's.
    cloud: Option<String>,
    /// For `cloudflare`, an API token that may edit the zone's DNS.
    cloudflare_token: Option<Secret>,
    /// The API's address. Default: Cloudflare's own.
    cloudflare_url: Option<String>,
    /// Record with the cluster's volumes where the records are, and remove those that are recorded as being elsewhere.
    /// Only one task of a playbook may set it.
    #[serde(default)]
    track: bool,
    /// With `track`, where the records were when the run began, in case it has deleted those volumes.
    #[schemars(with = "Option<Map<String, Value>>")]
    previous: Option<Location>,
    /// With `track`, leave the records that are elsewhere as they are, and forget them.
    #[serde(default)]
    forget_previous: bool,
    /// With `track`, `absent` removes the records from wherever they are, and needs only the secrets for that.
    #[serde(default)]
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Present,
    Absent,
}

fn default_ttl() -> u32 {
    DEFAULT_TTL
}

#[derive(Serialize, JsonSchema)]
pub struct Kept {
    /// Each as `NAME TYPE VALUE`.
    records: Vec<String>,
}

impl Module for DnsRecords {
    const NAME: &str = "dns_records";
    const EXAMPLES: &str = r#"
- name: Keep the records in BIND
  muster.hpc.dns_records:
    provider: rfc2136
    server: ns1.example.org
    key_name: muster
    key_secret: "{{ vault_tsig_key }}"
  run_once: true
  delegate_to: localhost
"#;
    type Args = Args;
    type Output = Kept;

    fn run(args: Args, task: &mut Task) -> Result<Kept> {
        let records = block_on(async {
            let (cluster, observed) = Cluster::observed().await?;
            converge(&cluster, &observed, args, task).await
        })?;
        let lines = records.iter().flat_map(|((name, kind), values)| {
            values.iter().map(move |it| format!("{name} {kind} {it}"))
        });
        Ok(Kept {
            records: lines.collect(),
        })
    }
}

fn tidy(name: &str) -> String {
    name.trim().trim_end_matches('.').to_lowercase()
}

pub async fn converge(
    cluster: &Cluster,
    observed: &Observed,
    mut args: Args,
    task: &mut Task,
) -> Result<Records> {
    let (spec, owned) = (&cluster.spec, observed.owned_by(&cluster.spec.mark));
    for names in [&mut args.portal_names, &mut args.name_servers] {
        *names = names.iter().map(|it| tidy(it)).collect();
    }
    let previous = Location::recorded(&owned).or(args.previous.take());
    let previous = previous.filter(|_| args.track);
    if args.state == State::Absent {
        ensure!(args.track, "state: `absent` needs `track`; set it");
        if let Some(previous) = &previous {
            leave(cluster, previous, &args, task).await?;
        }
        record(cluster, observed, None, task).await?;
        return Ok(Records::new());
    }

    let location = args.location(spec)?;
    let mut wanted = dns::wanted(spec, &owned, &args.portal_names);
    let zone = &location.zone;
    for (name, _) in wanted
        .keys()
        .filter(|(name, kind)| !is_inside(name, zone) && kind == "A")
    {
        task.warn(format!(
            "{name} is outside the zone {zone}, so its records are yours to make."
        ));
    }
    wanted.retain(|(name, _), _| is_inside(name, zone));
    let keeper = Keeper::connect(cluster, &location, &args).await?;
    if args.track && previous.as_ref() != Some(&location) {
        // A mistyped setting must neither cost the records that work nor be recorded.
        keeper.check_answers().await?;
    }
    if let Some(previous) = previous.filter(|it| !it.is_same_as(&location)) {
        leave(cluster, &previous, &args, task).await?;
        if task.check_mode {
            // The records that would have gone may be in the way of the new ones.
            task.change();
            return Ok(wanted);
        }
    }
    // The location is recorded before it has a record and until it has none, so the next run finishes one that is cut off.
    if args.track && !wanted.is_empty() {
        record(cluster, observed, Some(&location), task).await?;
    }
    keeper.converge(&wanted, task).await?;
    if args.track && wanted.is_empty() {
        record(cluster, observed, None, task).await?;
    }
    Ok(wanted)
}

/// Removes the cluster's records from a place that the inventory no longer names.
async fn leave(cluster: &Cluster, location: &Location, args: &Args, task: &mut Task) -> Result<()> {
    if args.forget_previous {
        return Ok(());
    }
    let removed = async {
        let keeper = Keeper::connect(cluster, location, args).await?;
        keeper.converge(&Records::new(), task).await
    };
    removed.await.map_err(|error| {
        anyhow!(
            "The cluster still has DNS records in {location}, which the inventory no longer names, and they cannot \
             be removed: {error:#}. Run once with the group dns empty and the credentials that made them. If they are \
             gone already, run once with -e dns_forget_previous=true"
        )
    })
}

async fn record(
    cluster: &Cluster,
    observed: &Observed,
    location: Option<&Location>,
    task: &mut Task,
) -> Result<()> {
    let edit = |volume: &Volume, notes: &mut VolumeNotes| {
        if (volume.owner.as_ref()).is_some_and(|(_, key)| key.host.is_none()) {
            notes.dns = location.cloned();
        }
    };
    cluster.edit_volume_notes(observed, edit, task).await
}

fn is_inside(name: &str, zone: &str) -> bool {
    name == zone || name.ends_with(&format!(".{zone}"))
}

fn needed(variable: &str) -> String {
    format!("dns_{variable}: dns_provider needs it; set it")
}

impl Args {
    fn location(&self, spec: &Spec) -> Result<Location> {
        let (domain, is_file) = (spec.domain(), self.provider == Provider::ZoneFile);
        let default_zone = match is_file {
            true => &domain,
            false => &spec.vars.cluster_tld,
        };
        let zone = tidy(self.zone.as_ref().unwrap_or(default_zone));
        let mut faults = Faults::default();
        if !is_domain(&zone) || !is_inside(&domain, &zone) {
            let problem =
                format!("{domain} is not in it; set cluster_tld to the zone, or to a name in it");
            faults.add("dns_zone", problem);
        }
        if !self.portal_names.iter().all(|it| is_domain(it)) {
            faults.add("portal_names", "list DNS names, such as portal.example.org");
        }
        let can_serve = |name: &String| is_domain(name) && !is_inside(name, &zone);
        if is_file && (self.name_servers.is_empty() || !self.name_servers.iter().all(can_serve)) {
            faults.add("dns_name_servers", "a zone file needs them; list the names, outside the zone, of the servers that will serve it");
        }
        faults.or(())?;
        let service = match self.provider {
            Provider::ZoneFile => Service::ZoneFile {
                path: (self.zone_file.clone()).unwrap_or(format!("dns/{zone}.zone")),
            },
            Provider::Rfc2136 => Service::Rfc2136 {
                server: self
                    .server
                    .as_ref()
                    .context(needed("server"))?
                    .trim()
                    .into(),
                port: self.port.unwrap_or(53),
                key_name: self.key_name.clone().context(needed("key_name"))?,
                key_algorithm: self.key_algorithm.clone().unwrap_or("hmac-sha256".into()),
            },
            Provider::Designate => Service::Designate {
                cloud: self.cloud.clone(),
            },
            Provider::Cloudflare => Service::Cloudflare,
            Provider::Route53 => Service::Route53,
            Provider::Google => Service::Google,
        };
        Ok(Location {
            zone,
            domain,
            service,
        })
    }
}
