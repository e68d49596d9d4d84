//! A cloud's client, in the planner's terms.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use chrono::Utc;
use muster_compute::{self as compute, Caller, Compute, Endpoints, Settings, State};
use muster_inventory::spec::{Pick, Spec};
use muster_inventory::vars::Provider;
use muster_planner::catalog::look_up_flavor;
use muster_planner::observed::{
    Flavor, FlavorId, HostKeys, Observed, Server, ServerId, ServerState,
};
use muster_planner::opentofu::{ROOT_GB, prefix, tags};

pub struct Servers {
    pub(crate) compute: Box<dyn Compute>,
    /// As last listed.
    listed: RefCell<BTreeMap<ServerId, compute::Server>>,
}

impl Servers {
    /// `cloud` is as `cluster_cloud` has it.
    pub fn connect(spec: &Spec, caller: Caller, cloud: Option<String>) -> Result<Self> {
        let vars = &spec.vars;
        let given = vars.cluster_endpoints.clone().unwrap_or_default();
        let base = |url: Option<String>| url.map(|it| it.trim_end_matches('/').to_owned());
        let settings = Settings {
            caller,
            cluster_name: spec.name().into(),
            prefix: prefix(spec),
            cluster_id: spec.mark.cluster_id.clone(),
            region: vars.cluster_region.clone().unwrap_or_default(),
            cloud,
            resource_group: (vars.cluster_resource_group.clone()).unwrap_or(spec.name().into()),
            existing_resource_group: vars.cluster_resource_group.clone(),
            endpoints: Endpoints {
                compute: base(given.compute),
                metadata: base(given.metadata),
                sign_in: base(given.sign_in),
                quotas: base(given.quotas),
            },
        };
        let compute = match vars.cluster_provider {
            Provider::Aws => compute::aws::connect(settings),
            Provider::Gcp => compute::gcp::connect(settings),
            Provider::Azure => compute::azure::connect(settings),
            other @ (Provider::Openstack | Provider::Local | Provider::None) => {
                bail!("OpenTofu does not drive {other}")
            }
        };
        Ok(Self {
            compute: compute?,
            listed: RefCell::default(),
        })
    }

    /// Brings the lasting servers that control has rebuilt up to date, and returns those of the pool.
    pub async fn list(&self, spec: &Spec, observed: &mut Observed) -> Result<Vec<Server>> {
        let mut all = self
            .compute
            .servers()
            .await
            .context("cannot list the cluster's servers")?;
        // A host's next server may be there before its last has gone.
        all.sort_by_key(|it| it.state != State::Deleting);
        let (pool, lasting): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|it| it.tags.contains_key(tags::HOST));
        let by_id = BTreeMap::from_iter(lasting.iter().map(|it| (&it.id, it)));
        let mut listed = BTreeMap::new();
        for server in &mut observed.servers {
            let Some(&found) = by_id.get(&server.id.0) else {
                continue;
            };
            if found.tags.contains_key(tags::KEYS) {
                (server.disk, server.host_keys) = tags::read(&found.tags);
                server.state = state(found);
            }
            listed.insert(server.id.clone(), found.clone());
        }
        let pool =
            BTreeMap::from_iter(pool.into_iter().map(|it| (it.tags[tags::HOST].clone(), it)));
        let owned = observed.owned_by(&spec.mark);
        let servers = pool.into_iter().map(|(host, found)| {
            let (id, (disk, host_keys)) = (ServerId(found.id.clone()), tags::read(&found.tags));
            let known = look_up_flavor(&observed.flavors, &Pick::Id(found.flavor.clone()));
            let address = owned.access_port(&host).and_then(|it| it.address());
            let node = spec.nodes.get(&host);
            let server = Server {
                id: id.clone(),
                mark: Some(spec.mark.clone()),
                fqdn: node
                    .map_or_else(|| format!("{host}.{}", spec.domain()), |it| it.fqdn.clone()),
                state: state(&found),
                flavor: known
                    .cloned()
                    .unwrap_or_else(|_| flavor(&found.flavor, None)),
                address: address.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
                placement: node.map(|it| it.placement.clone()).unwrap_or_default(),
                metadata: BTreeMap::new(),
                boots_from_volume: false,
                zone: None,
                hypervisor: None,
                scratch_volume: None,
                login: None,
                host,
                disk,
                host_keys,
            };
            listed.insert(id, found);
            server
        });
        let servers = servers.collect();
        self.listed.replace(listed);
        Ok(servers)
    }

    /// As the last listing had it.
    pub fn listed(&self, id: &ServerId) -> Option<compute::Server> {
        self.listed.borrow().get(id).cloned()
    }

    /// Whether its host keys are in its tags.
    pub fn has_keys_of(&self, id: &ServerId) -> bool {
        self.listed(id)
            .is_some_and(|it| it.tags.contains_key(tags::KEYS))
    }

    pub async fn set_host_keys(&self, id: &ServerId, keys: &HostKeys) -> Result<()> {
        let server = self.listed(id).context("the server is gone")?;
        self.compute
            .set_tag(&server, tags::KEYS, &tags::of_keys(keys))
            .await
    }

    pub async fn delete(&self, id: &ServerId) -> Result<()> {
        match self.listed(id) {
            Some(server) => self.compute.delete(&server).await,
            None => Ok(()),
        }
    }

    /// `None` when the region has none of that name.
    pub async fn flavor(&self, name: &str) -> Result<Option<Flavor>> {
        let size = self
            .compute
            .flavor(name)
            .await
            .with_context(|| format!("cannot look the flavor {name} up"))?;
        Ok(size.map(|it| flavor(name, Some(it))))
    }
}

fn flavor(name: &str, size: Option<compute::Flavor>) -> Flavor {
    Flavor {
        id: FlavorId(name.into()),
        name: name.into(),
        vcpus: size.map_or(0, |it| it.vcpus),
        ram_mib: size.map_or(0, |it| it.ram_mib),
        gpus: size.map_or(0, |it| it.gpus),
        disk_gb: ROOT_GB,
    }
}

fn state(server: &compute::Server) -> ServerState {
    match &server.state {
        State::Starting => ServerState::Running { for_seconds: 0 },
        State::Running => ServerState::Running {
            for_seconds: (server.started)
                .map_or(0, |it| (Utc::now() - it).num_seconds().max(0) as u64),
        },
        State::Stopped | State::Deleting => ServerState::Stopped,
        State::Failed(why) => ServerState::Error(why.clone()),
    }
}
