use serde::Serialize;

/// The arguments of one module. They are read back as they were serialised, except that empty text counts as not given.
pub trait Request: Serialize {
    /// The module's name, without the collection's.
    const MODULE: &'static str;
}
