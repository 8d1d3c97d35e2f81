//! What a container is handed as it starts: variables, secrets, environment files and registry credentials.
//!
//! Model: Secret, EnvironmentFile and RepositoryCredentials. Guide: "Amazon ECS task execution IAM role".
//! Reported texts.

use ecsmith_aws::ecs::{self as api, ContainerDefinition, TaskDefinition};

use crate::ecs::{CLIENT, check_enum};
use crate::refusal::Reply;
use crate::text::{first_duplicate, is_name, text};

/// Its own secrets, and then its log driver's.
pub fn secrets_of(container: &ContainerDefinition) -> impl Iterator<Item = &api::Secret> {
    container.secrets.iter().chain(container.log_configuration.iter().flat_map(|logs| &logs.secret_options))
}

pub fn check(task: &TaskDefinition, container: &ContainerDefinition) -> Reply<()> {
    let named = container.environment.iter().all(|variable| !text(&variable.name).is_empty());
    ensure!(named, CLIENT, "Environment variable name cannot be null or blank.");
    for (what, used) in [
        ("secrets", secrets_of(container).next().is_some()),
        ("environment files", !container.environment_files.is_empty()),
        ("repository credentials", container.repository_credentials.is_some()),
    ] {
        ensure!(
            !used || task.execution_role_arn.is_some(),
            CLIENT,
            "When you are specifying container {what}, you must also specify a value for 'executionRoleArn'."
        );
    }
    ensure!(
        container.repository_credentials.iter().all(|given| !text(&given.credentials_parameter).is_empty()),
        CLIENT,
        "The 'credentialsParameter' of repository credentials cannot be null or blank."
    );
    secrets_of(container).try_for_each(check_secret)?;
    check_secret_names(container)?;
    check_files(&container.environment_files)
}

/// Whatever is not an ARN is the name of a parameter.
fn check_secret(secret: &api::Secret) -> Reply<()> {
    let (name, source) = (text(&secret.name), text(&secret.value_from));
    ensure!(!name.is_empty(), CLIENT, "Secret name cannot be null or blank.");
    if source.starts_with("arn:") {
        ensure!(
            matches!(
                source.split(':').collect::<Vec<_>>()[..],
                [_, _, "ssm" | "secretsmanager", _, _, _, ..]
            ),
            CLIENT,
            "The ARN specified for secret {name} is not that of a Secrets Manager secret or a Systems \
             Manager parameter."
        );
    } else {
        ensure!(
            is_name(source, 2048, "_.-/"),
            CLIENT,
            "The Systems Manager parameter name specified for secret {name} is invalid. The parameter name \
             can be up to 2048 characters and include the following letters and symbols: a-zA-Z0-9_.-,"
        );
    }
    Ok(())
}

fn check_secret_names(container: &ContainerDefinition) -> Reply<()> {
    let mut names = container.secrets.iter().map(|secret| text(&secret.name));
    if let Some(name) = first_duplicate(names.clone()) {
        refuse!(CLIENT, "Duplicate secret names found: {name}. Each secret name must be unique.");
    }
    match names.find(|name| container.environment.iter().any(|variable| text(&variable.name) == *name)) {
        Some(name) => refuse!(
            CLIENT,
            "The secret name must be unique and not shared with any new or existing environment variables \
             set on the container, such as '{name}'."
        ),
        None => Ok(()),
    }
}

fn check_files(files: &[api::EnvironmentFile]) -> Reply<()> {
    ensure!(files.len() <= 10, CLIENT, "A container can have at most 10 environment files.");
    for file in files {
        let (kind, arn) = (file.r#type.as_ref().map_or("", |kind| kind.as_str()), text(&file.value));
        check_enum("type", Some(kind), api::EnvironmentFileType::VALUES)?;
        let object = arn.strip_prefix("arn:").and_then(|rest| rest.split_once(":s3:::"));
        ensure!(object.is_some_and(|(_, path)| path.contains('/')), CLIENT, "Invalid arn syntax: {arn}");
        ensure!(
            arn.ends_with(".env"),
            CLIENT,
            "Invalid file extension: an environment file must end in .env"
        );
    }
    Ok(())
}
