//! Security groups and their rules.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use muster_inventory::spec::{Mark, Remote, Rule, Spec};
use muster_inventory::vars::{Direction, Ethertype};
use muster_planner::observed::GroupId;
use muster_planner::observed::networking::{Group, GroupRef};

use crate::Cloud;

impl Cloud {
    /// Neutron starts every group with two rules.
    pub(super) fn add_group(&mut self, name: &str, owner: Option<(Mark, String)>) -> &mut Group {
        let id = GroupId(format!("group-{}", self.serial()));
        let egress = |ethertype| Rule {
            direction: Direction::Egress,
            ethertype,
            protocol: None,
            ports: (None, None),
            remote: Remote::Anywhere,
        };
        let groups = &mut self.networking_mut().groups;
        let position = groups.len();
        groups.push(Group {
            id,
            name: name.into(),
            owner,
            description: String::new(),
            rules: [Ethertype::IPv4, Ethertype::IPv6].map(egress).into(),
        });
        &mut groups[position]
    }

    pub(super) fn group_id(&self, spec: &Spec, group: &GroupRef) -> Result<GroupId> {
        let found =
            self.networking()
                .groups
                .iter()
                .find(|candidate| match group {
                    GroupRef::Own(name) => (candidate.owner.iter())
                        .any(|(mark, own)| *mark == spec.mark && own == name),
                    GroupRef::Other(id) => candidate.id == *id,
                });
        Ok(found.context("there is no such group")?.id.clone())
    }

    fn group(&mut self, id: &GroupId) -> Result<&mut Group> {
        let found = self
            .networking_mut()
            .groups
            .iter_mut()
            .find(|it| it.id == *id);
        found.context("there is no such group")
    }

    pub(super) fn create_group(
        &mut self,
        spec: &Spec,
        name: String,
        description: String,
    ) -> Result<()> {
        ensure!(
            self.group_id(spec, &GroupRef::Own(name.clone())).is_err(),
            "the group is made twice"
        );
        let shown = format!("{}-{name}", spec.name());
        self.add_group(&shown, Some((spec.mark.clone(), name)))
            .description = description;
        Ok(())
    }

    /// The provider adds the new rules before it deletes the old, so the quota must hold both.
    pub(super) fn set_rules(
        &mut self,
        spec: &Spec,
        name: String,
        description: String,
        rules: &BTreeSet<Rule<GroupRef>>,
    ) -> Result<()> {
        let id = self.group_id(spec, &GroupRef::Own(name))?;
        let mut wanted = BTreeSet::new();
        for rule in rules {
            let remote = match &rule.remote {
                Remote::Group(remote) => self.group_id(spec, remote)?,
                _ => id.clone(),
            };
            wanted.insert(rule.map_group(|_| remote));
        }
        self.within_quotas(|cloud| {
            cloud.group(&id)?.rules.extend(wanted.clone());
            Ok(())
        })?;
        let group = self.group(&id)?;
        (group.rules, group.description) = (wanted, description);
        Ok(())
    }

    /// The rules that name the group go with it, whoever's they are.
    pub(super) fn delete_group(&mut self, id: &GroupId) -> Result<()> {
        ensure!(
            self.all_ports().all(|it| !it.groups.contains(id)),
            "the group is in use"
        );
        let (groups, remote) = (&mut self.networking_mut().groups, Remote::Group(id.clone()));
        groups.retain(|it| it.id != *id);
        for group in groups {
            group.rules.retain(|it| it.remote != remote);
        }
        Ok(())
    }
}
