//! The rules of a security group.

use std::collections::BTreeSet;

use anyhow::Result;
use muster_inventory::spec::{Remote, Rule};
use muster_planner::observed::GroupId;
use muster_planner::observed::networking::GroupRef;
use serde_json::{Value, json};

use crate::openstack::client::api::Service::Neutron;
use crate::openstack::cloud::Cloud;
use crate::openstack::mark::{self, Role};
use crate::openstack::resources::{Group, Resource};

const RULES: &str = "/security-group-rules";

impl Cloud {
    pub(super) fn group_id(&self, group: &GroupRef) -> Result<GroupId> {
        match group {
            GroupRef::Own(name) => self.id_of(&Role::Group(name.clone())).map(GroupId),
            GroupRef::Other(id) => Ok(id.clone()),
        }
    }

    /// New rules come before old ones go, so that a rule that is only widened never cuts a connection.
    pub(super) async fn set_rules(
        &self,
        name: &str,
        description: &str,
        rules: &BTreeSet<Rule<GroupRef>>,
    ) -> Result<()> {
        let role = Role::Group(name.to_owned());
        let group: Group = self.own(&self.id_of(&role)?).await?;
        let mut wanted = BTreeSet::new();
        for rule in rules {
            let id = match &rule.remote {
                Remote::Group(remote) => self.group_id(remote)?,
                _ => GroupId(String::new()),
            };
            wanted.insert(rule.map_group(|_| id));
        }
        let present = |group: &Group| {
            BTreeSet::from_iter(group.security_group_rules.iter().map(|it| it.rule()))
        };
        let missing = Vec::from_iter(
            wanted
                .difference(&present(&group))
                .map(|it| fields(group.id(), it)),
        );
        if !missing.is_empty() {
            let call = Neutron.post(RULES, json!({"security_group_rules": missing}));
            let effect = async || {
                Ok(present(&self.own(group.id()).await?)
                    .is_superset(&wanted)
                    .then_some(Value::Null))
            };
            self.api.once(&call, effect).await?;
        }
        for rule in group
            .security_group_rules
            .iter()
            .filter(|it| !wanted.contains(&it.rule()))
        {
            self.api
                .call_if_there(&Neutron.delete(format!("{RULES}/{}", rule.id)))
                .await?;
        }
        let text = mark::text(&self.mark, &role, description);
        if group.mark_text() != text {
            self.update::<Group>(group.id(), json!({"description": text}))
                .await?;
        }
        Ok(())
    }
}

fn fields(group: &str, rule: &Rule<GroupId>) -> Value {
    let mut fields = json!({
        "security_group_id": group,
        "direction": rule.direction,
        "ethertype": rule.ethertype,
        "protocol": rule.protocol,
        "port_range_min": rule.ports.0,
        "port_range_max": rule.ports.1,
    });
    match &rule.remote {
        Remote::Cidr(cidr) => fields["remote_ip_prefix"] = json!(cidr),
        Remote::Group(id) => fields["remote_group_id"] = json!(id),
        Remote::Anywhere | Remote::Other(_) => {}
    }
    fields
}
