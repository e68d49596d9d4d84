//! The services' variables of every host, rendered but not yet judged.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use muster_protocol::args::{Fault, Reader};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Most hosts have the same values, so each distinct one is held, and read into its type, once.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Variables {
    values: Vec<Value>,
    pub hosts: BTreeMap<String, HostVariables>,
    #[serde(skip)]
    readers: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct HostVariables {
    /// Each is a place in the list of values.
    values: BTreeMap<String, usize>,
    /// The variables whose templates fail, with Ansible's message. They may need facts or secrets.
    #[serde(default)]
    pub unreadable: BTreeMap<String, String>,
}

pub struct Reading<T> {
    /// A variable with a fault reads as unset.
    pub settings: Rc<T>,
    pub faults: Rc<[Fault]>,
    /// None of its variables waits to be rendered.
    pub is_complete: bool,
}

type Cached<T> = (Rc<T>, Rc<[Fault]>);

struct Cache<T> {
    reader: Reader<T>,
    names: Vec<String>,
    readings: RefCell<HashMap<Vec<Option<usize>>, Cached<T>>>,
}

pub fn names_of<T: DeserializeOwned + JsonSchema>() -> Vec<String> {
    let reader = Reader::<T>::default();
    reader.keys().into_iter().map(str::to_owned).collect()
}

impl Variables {
    pub fn get(&self, host: &str, name: &str) -> Option<&Value> {
        self.values.get(*self.hosts.get(host)?.values.get(name)?)
    }

    pub fn set(&mut self, host: &str, name: &str, value: Value) {
        let known = self.values.iter().position(|other| *other == value);
        let place = known.unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        });
        let own = self.hosts.entry(host.to_owned()).or_default();
        own.unreadable.remove(name);
        own.values.insert(name.to_owned(), place);
    }

    /// Takes over what a later rendering has found.
    pub fn update(&mut self, later: Self) {
        let offset = self.values.len();
        self.values.extend(later.values);
        for (host, found) in later.hosts {
            let own = self.hosts.entry(host).or_default();
            for (name, place) in found.values {
                own.unreadable.remove(&name);
                own.values.insert(name, offset + place);
            }
            for (name, message) in found.unreadable {
                own.values.remove(&name);
                own.unreadable.insert(name, message);
            }
        }
    }

    pub fn of_hosts(mut self, is_wanted: impl Fn(&str) -> bool) -> Self {
        self.hosts.retain(|host, _| is_wanted(host));
        self
    }

    /// Only these variables, each given with its host.
    pub fn only(&self, wanted: impl IntoIterator<Item = (String, String)>) -> Self {
        let (mut kept, mut places) = (Self::default(), HashMap::new());
        for (host, name) in wanted {
            let Some(old) = self.hosts.get(&host).and_then(|own| own.values.get(&name)) else {
                continue;
            };
            let place = *places.entry(*old).or_insert_with(|| {
                kept.values.push(self.values[*old].clone());
                kept.values.len() - 1
            });
            let own = kept.hosts.entry(host).or_default();
            own.values.insert(name, place);
        }
        kept
    }

    /// Hosts with the same places have the same values.
    pub fn places(&self, host: &str, names: &[String]) -> Vec<Option<usize>> {
        let own = self.hosts.get(host);
        Vec::from_iter(names.iter().map(|name| own?.values.get(name).copied()))
    }

    /// Each with Ansible's message.
    pub fn unreadable<'a>(
        &'a self,
        host: &str,
        names: &'a [String],
    ) -> impl Iterator<Item = (&'a String, &'a String)> {
        let all = self
            .hosts
            .get(host)
            .into_iter()
            .flat_map(|own| &own.unreadable);
        all.filter(|(name, _)| names.contains(name))
    }

    pub fn read<T>(&self, host: &str) -> Reading<T>
    where
        T: DeserializeOwned + JsonSchema + Default + 'static,
    {
        let cache = self.cache::<T>();
        let places = self.places(host, &cache.names);
        let mut readings = cache.readings.borrow_mut();
        let (settings, faults) = readings.entry(places).or_insert_with_key(|places| {
            let given = (cache.names.iter().zip(places))
                .filter_map(|(name, place)| Some((name.clone(), self.values[(*place)?].clone())));
            let reading = cache.reader.read(Map::from_iter(given));
            (
                Rc::new(reading.value.unwrap_or_default()),
                reading.faults.into(),
            )
        });
        Reading {
            settings: settings.clone(),
            faults: faults.clone(),
            is_complete: self.unreadable(host, &cache.names).next().is_none(),
        }
    }

    fn cache<T: DeserializeOwned + JsonSchema + 'static>(&self) -> Rc<Cache<T>> {
        let mut readers = self.readers.borrow_mut();
        let cache = readers.entry(TypeId::of::<T>()).or_insert_with(|| {
            Rc::new(Cache::<T> {
                reader: Reader::default(),
                names: names_of::<T>(),
                readings: Default::default(),
            })
        });
        cache.clone().downcast().expect("it is kept by its type")
    }
}
