//! These contexts have no HTTP client.

use reqsign_core::{Context, FileRead, StaticEnv};

use super::script::settings;
use crate::Caller;
use crate::aws::endpoints::Service;
use crate::aws::keys;

#[derive(Debug)]
struct Files;

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(match path.ends_with("credentials") {
            true => "[research]\naws_access_key_id = of-profile\naws_secret_access_key = s\n",
            false => "[profile research]\nendpoint_url = http://profile.invalid\n",
        }
        .into())
    }
}

fn shell(variables: &[(&str, &str)]) -> Context {
    Context::new().with_file_read(Files).with_env(StaticEnv {
        home_dir: Some("/home/admin".into()),
        envs: variables
            .iter()
            .map(|it| (it.0.into(), it.1.into()))
            .collect(),
    })
}

#[tokio::test]
async fn the_inventorys_profile_outranks_the_shells_keys() {
    let mut settings = settings(Caller::DeployHost);
    let shell = shell(&[
        ("AWS_ACCESS_KEY_ID", "of-shell"),
        ("AWS_SECRET_ACCESS_KEY", "s"),
    ]);
    for (profile, key) in [(None, "of-shell"), (Some("research"), "of-profile")] {
        settings.cloud = profile.map(Into::into);
        assert_eq!(
            keys::find(&settings, &shell).await.unwrap().access_key_id,
            key
        );
    }
}

#[tokio::test]
async fn the_narrowest_setting_names_an_endpoint_and_else_the_regions_partition() {
    let mut settings = settings(Caller::DeployHost);
    let both = shell(&[
        ("AWS_ENDPOINT_URL", "http://all.invalid"),
        ("AWS_ENDPOINT_URL_EC2", "http://ec2.invalid/"),
    ]);
    assert_eq!(
        Service::Ec2.url(&settings, &both).await,
        "http://ec2.invalid/"
    );
    assert_eq!(
        Service::Quotas.url(&settings, &both).await,
        "http://all.invalid/"
    );
    for (region, url) in [
        ("us-gov-west-1", "https://ec2.us-gov-west-1.amazonaws.com/"),
        ("cn-north-1", "https://ec2.cn-north-1.amazonaws.com.cn/"),
    ] {
        settings.region = region.into();
        assert_eq!(Service::Ec2.url(&settings, &shell(&[])).await, url);
    }
    settings.cloud = Some("research".into());
    assert_eq!(
        Service::Ec2.url(&settings, &shell(&[])).await,
        "http://profile.invalid/"
    );
    settings.endpoints.compute = Some("http://inventory.invalid".into());
    assert_eq!(
        Service::Ec2.url(&settings, &both).await,
        "http://inventory.invalid/"
    );
}
