//! Why a node could not be launched, rebuilt or configured.

#[derive(Clone)]
pub struct Failure {
    /// Every user of the cluster can read it.
    pub cause: String,
    /// For the admin.
    pub details: String,
}

impl Failure {
    /// `details` start with the service or the task that failed, and a colon. The rest is not for every user's eyes.
    pub fn of_setup(details: &str) -> Self {
        let cause = format!(
            "setup failed: {}",
            details.split(':').next().unwrap_or_default()
        );
        Self {
            cause,
            details: details.to_owned(),
        }
    }

    pub fn public(cause: String) -> Self {
        Self {
            details: cause.clone(),
            cause,
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::public(format!("{error:#}"))
    }
}

pub type Outcome = Result<(), Failure>;
