//! What control keeps on its state volume: backups of it, and the secrets.

mod backup;
mod restore;
mod secret;
mod show_secret;

pub use backup::ClusterBackup;
pub use restore::ClusterRestore;
pub use secret::ClusterSecret;
pub use show_secret::ShowSecret;
