//! Chooses one source of credentials, and loads from it with `aws-config`.
//!
//! The default chain of `aws-config` is not used. It prefers the environment's keys to `--profile`, and
//! it moves on from a broken profile to the machine's own role, which may be another account's.

use std::fmt;
use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::imds::region::ImdsRegionProvider;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{self, ProvideCredentials, future};
use tokio::time::timeout;

use super::SetupError;
use super::http::{CONNECT_TIMEOUT, Network};
use super::key_client::KeyClient;
use super::settings::{Settings, variable};
use crate::credentials::{SignIn, Source};
use crate::{Endpoints, Region, Service};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);
/// Long, because a `credential_process` may be waiting for a person.
const LOAD_TIMEOUT: Duration = Duration::from_secs(180);
/// Off EC2, nothing answers at the metadata address.
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

/// The AWS CLI's order. `--profile` sets aside what the environment offers.
pub(super) fn choose_source(settings: &Settings) -> Result<Source, SetupError> {
    let offered = |name| settings.options.profile.is_none() && variable(name).is_some();
    let assumes_role = settings.profile().is_some_and(|profile| profile.get("role_arn").is_some());
    if offered("AWS_ACCESS_KEY_ID") {
        return Ok(Source::Variables);
    }
    if offered("AWS_WEB_IDENTITY_TOKEN_FILE") && !assumes_role {
        return Ok(Source::WebIdentity);
    }
    if let Some(source) = profile_source(settings)? {
        return Ok(source);
    }
    let container = ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
    Ok(if container.into_iter().any(|name| variable(name).is_some()) {
        Source::Container
    } else {
        Source::Instance
    })
}

fn profile_source(settings: &Settings) -> Result<Option<Source>, SetupError> {
    let Some(selected) = settings.profile() else { return Ok(None) };
    let name = selected.name().to_owned();
    let (roles, base) = role_chain(settings, selected);
    if roles.iter().any(|role| role.get("mfa_serial").is_some()) {
        return Err(SetupError::NeedsMfa { profile: name });
    }
    let has = |keys: &[&str]| keys.iter().any(|key| base.get(key).is_some());
    let sign_in = match base.name().to_owned() {
        base if has(&["sso_session", "sso_start_url"]) => SignIn::Sso(base),
        base if has(&["login_session"]) => SignIn::Console(base),
        base if has(&["credential_process"]) => SignIn::Process(base),
        base if has(&["aws_access_key_id"]) => SignIn::Keys(base),
        _ if roles.is_empty() => return Ok(None),
        _ => SignIn::Other,
    };
    Ok(Some(Source::Profile { name, sign_in, assumes_role: !roles.is_empty() }))
}

/// The profiles whose roles are assumed, and the one that supplies the first keys.
fn role_chain<'a>(settings: &'a Settings, mut profile: &'a Profile) -> (Vec<&'a Profile>, &'a Profile) {
    let mut roles = Vec::new();
    // Profiles can name each other in a loop, which `aws-config` goes on to report.
    while profile.get("role_arn").is_some() && !roles.contains(&profile) {
        roles.push(profile);
        let Some(source) = profile.get("source_profile").and_then(|name| settings.profiles.get_profile(name))
        else {
            break;
        };
        profile = source;
        // A source profile's own keys win over its role.
        if profile.get("aws_access_key_id").is_some() {
            break;
        }
    }
    (roles, profile)
}

pub(super) struct Loader {
    source: Source,
    region: Region,
    fips: bool,
    dual_stack: bool,
    client: KeyClient,
}

impl Loader {
    pub(super) fn new(source: Source, region: &Region, endpoints: &Endpoints, network: &Network) -> Self {
        let sts = endpoints.overrides.get(&Service::Sts);
        Self {
            source,
            region: region.clone(),
            // AWS's STS client refuses these beside a custom endpoint.
            fips: endpoints.fips && sts.is_none(),
            dual_stack: endpoints.dual_stack && sts.is_none(),
            client: KeyClient::new(network, sts),
        }
    }

    /// Providers are built afresh, so that a refresh sees files that another tool has rewritten.
    async fn load(&self) -> provider::Result {
        let config = ProviderConfig::without_region()
            .with_region(Some(aws_config::Region::new(self.region.to_string())))
            .with_http_client(self.client.clone())
            .with_use_fips(Some(self.fips))
            .with_use_dual_stack(Some(self.dual_stack));
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .operation_attempt_timeout(ATTEMPT_TIMEOUT);
        let remote = config.clone().with_timeout_config(timeouts.build());
        let provider: Box<dyn ProvideCredentials> = match &self.source {
            Source::Given | Source::Variables => Box::new(EnvironmentVariableCredentialsProvider::new()),
            Source::Profile { name, .. } => Box::new(
                ProfileFileCredentialsProvider::builder().configure(&remote).profile_name(name).build(),
            ),
            Source::WebIdentity => {
                Box::new(WebIdentityTokenCredentialsProvider::builder().configure(&remote).build())
            }
            Source::Container => Box::new(EcsCredentialsProvider::builder().configure(&config).build()),
            Source::Instance => Box::new(ImdsCredentialsProvider::builder().configure(&config).build()),
        };
        let loaded = timeout(LOAD_TIMEOUT, provider.provide_credentials()).await;
        loaded.unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(LOAD_TIMEOUT)))
    }
}

impl ProvideCredentials for Loader {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(self.load())
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Loader").field(&self.source).finish()
    }
}

/// Honours `AWS_EC2_METADATA_DISABLED`.
pub(super) async fn region_of_this_instance(network: &Network) -> Option<Region> {
    let config = ProviderConfig::without_region().with_http_client(KeyClient::new(network, None));
    let provider = ImdsRegionProvider::builder().configure(&config).build();
    Region::new(timeout(METADATA_TIMEOUT, ProvideRegion::region(&provider)).await.ok()??.as_ref()).ok()
}
