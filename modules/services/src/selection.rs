//! Which services a run is for.

use std::collections::BTreeSet;

use crate::base::site_services::SiteServices;
use crate::catalog::{Listed, SERVICES};
use crate::service::{Service, Switch};

#[derive(Clone, Debug)]
pub struct Selection {
    roles: BTreeSet<&'static str>,
    /// No other role brings their services along.
    skipped: BTreeSet<String>,
    /// Switch off the services that a node has left.
    pub retires: bool,
    /// It is `site.yml`, some of whose steps run under any tags.
    pub is_site: bool,
}

fn of_site() -> impl Iterator<Item = &'static Listed> {
    SERVICES.iter().filter(|it| it.switch != Switch::RoleAlone)
}

impl Selection {
    pub fn everything() -> Self {
        Self::of_tags(&["all".into()], &[])
    }

    /// Each role is a tag. Switching services off has none, but is skipped with `site_services`, whose entries it removes.
    pub fn of_tags(wanted: &[String], skipped: &[String]) -> Self {
        let has =
            |tags: &[String], names: [&str; 3]| tags.iter().any(|tag| names.contains(&&**tag));
        let is_chosen = |names| has(wanted, names) && !has(skipped, names);
        let roles = of_site().map(|it| it.role);
        Self {
            roles: roles
                .filter(|role| is_chosen([role, "all", "tagged"]))
                .collect(),
            skipped: skipped.iter().cloned().collect(),
            retires: is_chosen(["untagged", "all", "all"])
                && !skipped.iter().any(|tag| tag == SiteServices::ROLE),
            is_site: true,
        }
    }

    /// Those that choose no role. A hook may have them.
    pub fn unknown_tags(tags: &[String]) -> impl Iterator<Item = &String> {
        let known = of_site().map(|it| it.role);
        let known = Vec::from_iter(known.chain(["all", "always", "never", "tagged", "untagged"]));
        tags.iter()
            .filter(move |tag| !known.contains(&tag.as_str()))
    }

    pub fn is_everything(&self) -> bool {
        self.retires && of_site().all(|it| self.has(it.role))
    }

    /// The error is a name that no role has.
    pub fn of_roles(names: &[String]) -> Result<Self, &String> {
        let roles = names.iter().map(|name| {
            let mut roles = SERVICES.iter().map(|it| it.role);
            roles.find(|role| role == name).ok_or(name)
        });
        Ok(Self {
            roles: roles.collect::<Result<_, _>>()?,
            skipped: BTreeSet::new(),
            retires: false,
            is_site: false,
        })
    }

    pub fn without_retiring(self) -> Self {
        Self {
            retires: false,
            ..self
        }
    }

    /// Such a run only finds the nodes' facts.
    pub fn is_empty(&self) -> bool {
        !self.is_site && self.roles.is_empty()
    }

    pub fn has(&self, role: &str) -> bool {
        self.roles.contains(role)
    }

    pub fn chooses(&self, service: &Listed) -> bool {
        let comes_along = service.also_of.iter().any(|role| self.has(role));
        self.has(service.role) || (comes_along && !self.skipped.contains(service.role))
    }

    /// A role that is run alone, although none of its parts is among the cluster's `optional` services.
    pub fn role_that_is_off(&self, optional: &BTreeSet<String>) -> Option<&'static str> {
        let is_on = |part: &Listed| {
            !matches!(part.switch, Switch::Groups(_)) || optional.contains(part.name)
        };
        let mut roles = self.roles.iter().copied().filter(|_| !self.is_site);
        roles.find(|role| {
            !SERVICES
                .iter()
                .any(|part| part.role == *role && is_on(part))
        })
    }

    pub fn is_only(&self, role: &str) -> bool {
        !self.is_site && self.roles.iter().eq([&role])
    }

    /// Whether its variables are judged. All of `site.yml`'s are, whatever the tags.
    pub fn judges(&self, service: &Listed) -> bool {
        self.chooses(service) || (self.is_site && service.switch != Switch::RoleAlone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_choose_as_they_do_for_tasks() {
        let chosen = |wanted: &str, skipped: &str| {
            let selection = Selection::of_tags(&[wanted.into()], &[skipped.into()]);
            (
                selection.has("nfs"),
                selection.has("slurm"),
                selection.retires,
            )
        };
        assert_eq!(chosen("all", ""), (true, true, true));
        assert_eq!(chosen("nfs", ""), (true, false, false));
        assert_eq!(chosen("all", "nfs"), (false, true, true));
        assert_eq!(chosen("tagged", ""), (true, true, false));
        assert_eq!(chosen("a hook's own", ""), (false, false, false));
        assert_eq!(chosen("all", "site_services"), (true, true, false));
        assert!(!Selection::everything().has("zenith_proxy"));
    }

    #[test]
    fn another_role_brings_a_service_along_unless_its_own_is_skipped() {
        for service in of_site() {
            let is_chosen = |wanted: &str, skipped: &str| {
                Selection::of_tags(&[wanted.into()], &[skipped.into()]).chooses(service)
            };
            assert!(!is_chosen("all", service.role), "{}", service.name);
            for other in service.also_of.iter().filter(|it| **it != service.role) {
                assert!(is_chosen(other, ""), "{}", service.name);
                assert!(!is_chosen(other, service.role), "{}", service.name);
                assert!(is_chosen("all", other), "{}", service.name);
            }
        }
    }
}
