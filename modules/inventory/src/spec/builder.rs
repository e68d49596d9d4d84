//! The temporary node that an image is built on, as a cluster of its own.

use sha2::{Digest, Sha256};

use super::cluster::security;
use super::model::{Interface, Mark, Node, Pick, Public, SERVERS_VOLUMES, Spec};
use super::node::interfaces;
use super::{PLACEMENT_GROUP, SPOT_EVICTION, SPOT_PRICE};
use crate::fault::Faults;
use crate::vars::ClusterVars;

pub const BUILDER: &str = "image-builder";

impl Spec {
    /// It is like the first compute node, and is reached as the login nodes are. It shares nothing with the
    /// cluster, which need not exist.
    pub fn builder(&self, image: Option<Pick>, flavor: Option<Pick>) -> Self {
        let model = (self.in_cloud().min_by_key(|it| !it.roles.compute))
            .filter(|it| it.roles.compute || self.nodes[&self.control].existing)
            .unwrap_or(&self.nodes[&self.control]);
        let identity = Sha256::digest(format!("{:?}", self.mark));
        let mark = Mark {
            cluster_id: format!("build-{:.12}", format!("{identity:x}")),
            cluster_name: format!("{:.34}-build", self.name()),
            environment: self.mark.environment.clone(),
        };
        let vars = ClusterVars {
            cluster_cidr: None,
            tf_backend: None,
            tf_cluster_templates: Vec::new(),
            cluster_adopt: None,
            cluster_control_credential: None,
            cluster_protected: false,
            cluster_replace: Vec::new(),
            cluster_shares: Vec::new(),
            cluster_delete_volumes: Vec::new(),
            cluster_state: ClusterVars::default().cluster_state,
            ..self.vars.clone()
        };
        let access = Interface {
            network: model.interfaces[0].network.clone(),
            subnet: model.interfaces[0].subnet.clone(),
            port_security: model.interfaces[0].port_security,
            ..interfaces::resolve(&[], true, &vars, &mut |_, _| {}).remove(0)
        };
        let is_public = self.nodes.values().any(|it| it.public != Public::No);
        let mut placement = model.placement.clone();
        let is_commercial = self.vars.cluster_provider.is_commercial();
        match is_commercial {
            // A spot server may be evicted, or cannot be stopped to be saved.
            true => placement
                .retain(|key, _| ![SPOT_EVICTION, SPOT_PRICE, PLACEMENT_GROUP].contains(&&**key)),
            // Nova makes an image only of a disk of its own.
            false => placement.retain(|key, _| !SERVERS_VOLUMES.as_flattened().contains(&&**key)),
        }
        let node = Node {
            name: BUILDER.into(),
            fqdn: format!("{BUILDER}.{}.invalid", mark.cluster_name),
            roles: Default::default(),
            pool: false,
            existing: false,
            image: image.unwrap_or(model.image.clone()),
            flavor: flavor.unwrap_or(model.flavor.clone()),
            fallbacks: if is_commercial {
                Vec::new()
            } else {
                model.fallbacks.clone()
            },
            templates: Vec::new(),
            address: None,
            interfaces: vec![access],
            public: if is_public {
                Public::Allocated
            } else {
                Public::No
            },
            volumes: Vec::new(),
            // It may hold secrets, and runs again on each node that boots from the image.
            user_data: Default::default(),
            placement,
            // The image serves every node.
            services: self
                .nodes
                .values()
                .flat_map(|it| it.services.clone())
                .collect(),
            ..model.clone()
        };
        let mut security_groups = self.security_groups.clone();
        let defaults = security::groups(&[], false, &mut Faults::default());
        security_groups.retain(|it| defaults.iter().any(|own| own.name == it.name));
        for group in &mut security_groups {
            let is_known = |name: &String| {
                defaults.iter().any(|it| it.name == *name)
                    || self.security_groups.iter().all(|it| it.name != *name)
            };
            group
                .rules
                .retain(|rule| rule.remote_group.iter().all(is_known));
        }
        Self {
            mark,
            vars,
            admin_keys: self.admin_keys.clone(),
            cidr: self.cidr.filter(|_| is_commercial),
            security_groups,
            control: BUILDER.into(),
            file_server: BUILDER.into(),
            exports: Vec::new(),
            shares: Vec::new(),
            nodes: [(BUILDER.to_owned(), node)].into(),
            partitions: Vec::new(),
            released: Default::default(),
            ignored: Default::default(),
        }
    }
}
