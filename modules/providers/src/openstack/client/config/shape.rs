//! What kind of thing YAML takes each part of a document for. JSON's `Value` cannot say that of a
//! long run of digits, which a password may be.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub enum Shape {
    Mapping(BTreeMap<String, Shape>),
    List(Vec<Shape>),
    Null,
    Text,
    /// A number or a boolean.
    NotText,
}

impl Shape {
    pub fn at(&self, key: &str) -> &Self {
        match self {
            Self::Mapping(entries) => entries.get(key).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }

    pub fn item(&self, index: usize) -> &Self {
        match self {
            Self::List(items) => items.get(index).unwrap_or(&Self::Null),
            _ => &Self::Null,
        }
    }
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyShape)
    }
}

struct AnyShape;

macro_rules! scalars {
    ($($method:ident($($kind:ty)?) => $shape:ident,)*) => {
        $(fn $method<E: Error>(self $(, _: $kind)?) -> Result<Shape, E> {
            Ok(Shape::$shape)
        })*
    };
}

impl<'de> Visitor<'de> for AnyShape {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any YAML")
    }

    scalars! {
        visit_unit() => Null,
        visit_none() => Null,
        visit_str(&str) => Text,
        visit_bool(bool) => NotText,
        visit_i64(i64) => NotText,
        visit_u64(u64) => NotText,
        visit_i128(i128) => NotText,
        visit_u128(u128) => NotText,
        visit_f64(f64) => NotText,
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Shape, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(entries)).map(Shape::Mapping)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Shape, A::Error> {
        Deserialize::deserialize(SeqAccessDeserializer::new(items)).map(Shape::List)
    }
}
