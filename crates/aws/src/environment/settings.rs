//! AWS's settings: a flag wins over a variable, and a variable over the profile.
//!
//! <https://docs.aws.amazon.com/sdkref/latest/guide/settings-reference.html>

use aws_config::profile::{self, Profile, ProfileSet};
use aws_runtime::env_config::property::PropertiesKey;
use aws_types::os_shim_internal::{Env, Fs};

use super::{Options, SetupError};
use crate::cause::explain;
use crate::{EndpointUrl, Endpoints, Region, Service};

pub(super) struct Settings {
    pub options: Options,
    pub profiles: ProfileSet,
}

/// A value, and where it was set.
pub(super) struct Setting {
    pub value: String,
    pub origin: String,
}

impl Setting {
    pub(super) fn refused(&self, cause: impl ToString, hint: &'static str) -> SetupError {
        SetupError::Setting { origin: self.origin.clone(), cause: cause.to_string(), hint }
    }
}

/// An empty variable counts as unset, as CI systems often leave them.
pub(super) fn variable(name: &str) -> Option<Setting> {
    let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty())?;
    Some(Setting { value, origin: name.to_owned() })
}

impl Settings {
    pub(super) async fn read(options: Options) -> Result<Self, SetupError> {
        let from_variable =
            || Some(variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"))?.value);
        let named = options.profile.clone().or_else(from_variable);
        let selected = named.clone().unwrap_or_else(|| "default".to_owned());
        let loaded =
            profile::load(&Fs::real(), &Env::real(), &Default::default(), Some(selected.into())).await;
        let profiles = loaded.map_err(|error| SetupError::Setting {
            origin: "the AWS config files".to_owned(),
            cause: explain(&error),
            hint: "correct that file, which `aws configure list` reads too",
        })?;
        if let Some(name) = named.filter(|name| profiles.get_profile(name).is_none()) {
            let mut known: Vec<String> = profiles.profiles().map(str::to_owned).collect();
            known.sort();
            return Err(SetupError::UnknownProfile { name, known });
        }
        Ok(Self { options, profiles })
    }

    pub(super) fn profile(&self) -> Option<&Profile> {
        self.profiles.get_profile(self.profiles.selected_profile())
    }

    /// `AWS_KEY` in the environment, or else `key` in the profile.
    pub(super) fn get(&self, key: &str) -> Option<Setting> {
        variable(&format!("AWS_{}", key.to_uppercase())).or_else(|| self.in_profile(key))
    }

    fn in_profile(&self, key: &str) -> Option<Setting> {
        let profile = self.profile()?;
        let value = profile.get(key).filter(|value| !value.is_empty())?.to_owned();
        Some(Setting { value, origin: format!("`{key}` in the AWS profile {:?}", profile.name()) })
    }

    fn is_on(&self, key: &str) -> Result<bool, SetupError> {
        let Some(setting) = self.get(key) else { return Ok(false) };
        let flag = setting.value.trim().to_ascii_lowercase().parse();
        flag.map_err(|_| setting.refused(format!("it is {:?}", setting.value), "set it to true or false"))
    }

    pub(super) fn region(&self) -> Result<Option<Region>, SetupError> {
        let configured = || {
            variable("AWS_REGION")
                .or_else(|| variable("AWS_DEFAULT_REGION"))
                .or_else(|| self.in_profile("region"))
        };
        let (name, origin) = match (&self.options.region, configured()) {
            (Some(name), _) => (name.clone(), None),
            (None, Some(setting)) => (setting.value, Some(setting.origin)),
            (None, None) => return Ok(None),
        };
        Region::new(&name).map(Some).map_err(|error| SetupError::InvalidRegion { error, origin })
    }

    pub(super) fn endpoints(&self) -> Result<Endpoints, SetupError> {
        let mut endpoints = Endpoints {
            fips: self.is_on("use_fips_endpoint")?,
            dual_stack: self.is_on("use_dualstack_endpoint")?,
            ..Endpoints::default()
        };
        let ignores_configured = self.is_on("ignore_configured_endpoint_urls")?;
        for &service in Service::ALL {
            let flag = self
                .options
                .endpoint_url
                .clone()
                .map(|value| Setting { value, origin: "--endpoint-url".into() });
            let configured = || self.configured_endpoint(service).filter(|_| !ignores_configured);
            if let Some(setting) = flag.or_else(configured) {
                let hint = "give a whole URL, such as https://aws.example.com or http://127.0.0.1:4566";
                let url = EndpointUrl::new(&setting.value).map_err(|error| setting.refused(error, hint))?;
                endpoints.overrides.insert(service, url);
            }
        }
        Ok(endpoints)
    }

    fn configured_endpoint(&self, service: Service) -> Option<Setting> {
        let id = service.info().id.replace([' ', '-'], "_");
        variable(&format!("AWS_ENDPOINT_URL_{}", id.to_uppercase()))
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .or_else(|| self.in_services_section(&id.to_lowercase()))
            .or_else(|| self.in_profile("endpoint_url"))
    }

    fn in_services_section(&self, id: &str) -> Option<Setting> {
        let section = self.profile()?.get("services")?;
        let key = PropertiesKey::builder().section_key("services").section_name(section).property_name(id);
        let value =
            self.profiles.other_sections().get(&key.sub_property_name("endpoint_url").build().ok()?)?;
        Some(Setting { value: value.clone(), origin: format!("`{id}` in [services {section}]") })
    }
}
