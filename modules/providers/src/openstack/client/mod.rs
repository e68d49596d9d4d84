//! Signing in to a cloud, and sending it requests.

pub mod api;
pub mod config;
pub mod failure;
pub mod identity;
pub mod lease;
