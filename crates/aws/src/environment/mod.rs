//! A client for the real network, set up from flags, AWS's variables and its config files.

mod error;
mod http;
mod key_client;
mod keys;
mod settings;
mod trust;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

pub use error::SetupError;

use crate::{Aws, Clock, Config, Credentials};
use settings::Settings;

/// What the user gave explicitly. Each wins over the environment and the config files.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub endpoint_url: Option<String>,
}

impl Aws {
    /// Finds the region, endpoints and credentials in the order that the AWS CLI does.
    ///
    /// The credentials are loaded now, so that a missing or expired sign-in stops a command before it
    /// starts. Whether AWS accepts them shows on the first call.
    pub async fn from_environment(options: Options) -> Result<Self, SetupError> {
        let settings = Settings::read(options).await?;
        let endpoints = settings.endpoints()?;
        let network = http::Network::new(&settings)?;
        let region = match settings.region()? {
            Some(region) => region,
            None => keys::region_of_this_instance(&network).await.ok_or(SetupError::NoRegion)?,
        };
        let source = keys::choose_source(&settings)?;
        let loader = keys::Loader::new(source.clone(), &region, &endpoints, &network);
        let credentials = Credentials::from_source(source, loader);
        let clock = Clock::system();
        if let Err(failure) = credentials.current(&clock).await {
            let hint = credentials.source().hint(failure.problem);
            return Err(SetupError::Credentials {
                problem: failure.problem,
                message: failure.to_string(),
                hint,
            });
        }
        let transport = Arc::new(network.transport());
        let seed = RandomState::new().hash_one(());
        Ok(Self::new(Config { region, transport, credentials, clock, seed, endpoints }))
    }
}
