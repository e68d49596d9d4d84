//! Looking up images and flavors. Each look-up finds none, one or several.

use std::collections::BTreeMap;

use muster_inventory::spec::{Node, Pick};
use regex_lite::Regex;

use crate::observed::{Flavor, Image, ImageId};

/// How many of the names on offer a message lists.
const MOST_LISTED: usize = 12;

pub fn look_up_image<'a>(images: &'a [Image], pick: &Pick) -> Result<&'a Image, String> {
    if let Some(image) = images.iter().find(|it| it.answers.as_ref() == Some(pick)) {
        return Ok(image);
    }
    match pick {
        Pick::Pattern(pattern) => {
            let pattern = Regex::new(pattern).map_err(|error| error.to_string())?;
            let matching = images
                .iter()
                .filter(|image| pattern.is_match(&image.name) && image.needs.inactive.is_none());
            let newest = matching.max_by_key(|image| (image.created, &image.name));
            newest.ok_or_else(|| none("image", pick, images.iter().map(|image| &*image.name)))
        }
        _ => find("image", pick, images, |image| (&image.name, &image.id.0)),
    }
}

/// Two images by name, and by id where the cloud has no name that tells them apart.
pub fn image_names(images: &[Image], old: &ImageId, new: &Image) -> (String, String) {
    match images.iter().find(|image| image.id == *old) {
        Some(old) if old.id == new.id || old.name != new.name => {
            (old.name.clone(), new.name.clone())
        }
        _ => (format!("id {old}"), format!("{} (id {})", new.name, new.id)),
    }
}

pub(crate) fn matches(pick: &Pick, name: &str, id: &str) -> bool {
    match pick {
        Pick::Name(wanted) => wanted == name,
        Pick::Id(wanted) => wanted == id,
        Pick::NameOrId(wanted) => wanted == name || wanted == id,
        Pick::Pattern(_) => false,
    }
}

pub(crate) fn find<'a, T>(
    what: &str,
    pick: &Pick,
    offer: &'a [T],
    naming: fn(&T) -> (&String, &String),
) -> Result<&'a T, String> {
    let is_meant = |item: &&T| matches(pick, naming(item).0, naming(item).1);
    match offer.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [one] => Ok(one),
        [] => Err(none(what, pick, offer.iter().map(|item| &**naming(item).0))),
        ref several => {
            let ids: Vec<_> = several.iter().map(|item| &**naming(item).1).collect();
            Err(format!(
                "several {what}s are named {pick}; use the id of one: {}",
                ids.join(", ")
            ))
        }
    }
}

fn none<'a>(what: &str, pick: &Pick, names: impl Iterator<Item = &'a str>) -> String {
    let wanted = pick.to_string();
    let mut names: Vec<_> = names.collect();
    names.sort_by_key(|name| (strsim::levenshtein(name, &wanted), *name));
    names.dedup();
    names.truncate(MOST_LISTED);
    if names.is_empty() {
        return format!("no {what} matches {pick}, as the cloud offers none; check the project");
    }
    format!(
        "no {what} matches {pick}; the nearest names are {}",
        names.join(", ")
    )
}

pub fn image_variable(pick: &Pick) -> String {
    variable("image", pick)
}

pub(crate) fn variable(what: &str, pick: &Pick) -> String {
    match pick {
        Pick::Name(_) => format!("node_{what}_name"),
        Pick::Id(_) => format!("node_{what}_id"),
        Pick::Pattern(_) => format!("node_{what}_pattern"),
        Pick::NameOrId(_) => format!("rebuild_{what}"),
    }
}

pub fn look_up_flavor<'a>(flavors: &'a [Flavor], pick: &Pick) -> Result<&'a Flavor, String> {
    find("flavor", pick, flavors, |it| (&it.name, &it.id.0))
}

/// Those that the cloud has.
pub fn fallbacks<'a>(flavors: &'a [Flavor], node: &'a Node) -> impl Iterator<Item = &'a Flavor> {
    node.fallbacks
        .iter()
        .filter_map(|pick| look_up_flavor(flavors, pick).ok())
}

/// A fallback that a server has got will do for as long as it is listed.
pub fn is_flavor_of(node: &Node, flavor: &Flavor) -> bool {
    node.flavors()
        .any(|pick| matches(pick, &flavor.name, &flavor.id.0))
}

/// Thousands of hosts pick the same few images.
pub struct Images<'a> {
    all: &'a [Image],
    picked: BTreeMap<Pick, Result<&'a Image, String>>,
}

impl<'a> Images<'a> {
    pub fn new(all: &'a [Image]) -> Self {
        let picked = BTreeMap::new();
        Self { all, picked }
    }

    pub fn get(&mut self, pick: &Pick) -> Result<&'a Image, String> {
        let entry = self.picked.entry(pick.clone());
        entry
            .or_insert_with(|| look_up_image(self.all, pick))
            .clone()
    }
}
