//! Builds and pushes with docker, podman or buildah.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs, io};

use ecsmith_engine::Failure;
use ecsmith_kinds::building::{Builder, Image, Registry};
use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::Command;

use crate::program;

const KNOWN: [&str; 3] = ["docker", "podman", "buildah"];
const CHOICE: &str = "ECSMITH_BUILDER";
/// The variable from which the credential helper takes its answer.
const LOGIN: &str = "ECSMITH_REGISTRY_LOGIN";
const LINES_QUOTED: usize = 8;

pub struct Tool {
    program: Result<PathBuf, Failure>,
    manifest: PathBuf,
}

impl Tool {
    /// The one that `ECSMITH_BUILDER` names, or else the first that is installed.
    pub fn find(manifest: &Path) -> Self {
        let program = match env::var(CHOICE).ok().filter(|name| !name.is_empty()) {
            Some(name) => program::find(&name).ok_or_else(|| {
                Failure::new(format!("{CHOICE} is `{name}`, and there is no such program"))
                    .fix("set it to docker, podman or buildah, or to the path of one")
            }),
            None => KNOWN.into_iter().find_map(program::find).ok_or_else(|| {
                Failure::new("an image has to be built, and no builder is installed")
                    .fix(format!("install docker, podman or buildah, or name its path in {CHOICE}"))
            }),
        };
        Self { program, manifest: manifest.to_owned() }
    }

    async fn run(&self, image: &Image, registry: &Registry, output: &dyn Fn(String)) -> Result<(), Failure> {
        let program = self.program.clone()?;
        let name = format!("{}/{}:{}", registry.host, image.repository, image.tag);
        let mut build = Command::new(&program);
        build.args(build_arguments(image, &name));
        // With attestations, an image is a list whose members would outlive it in the repository.
        if !image.is_shared() {
            build.env("BUILDX_NO_DEFAULT_ATTESTATIONS", "1");
        }
        // A builder that runs in a container keeps the image to itself unless it is told otherwise.
        if program.file_stem().is_some_and(|it| it == "docker") && has_buildx(&program).await {
            build.arg("--load");
        }
        // A base image in the same registry needs the login. Any other needs the user's own.
        let dockerfile = fs::read_to_string(image.build.dockerfile_path()).unwrap_or_default();
        let mut sources = image.build.args.values().chain([&dockerfile]);
        if sources.any(|text| text.contains(&registry.host)) {
            signed_in("build", build, registry, output).await?;
        } else {
            relay("build", &mut build, output).await?;
        }
        // The tag stands for the sources, and a later run would trust it.
        if super::digest(&image.build, &self.manifest).await.as_ref() != Ok(&image.build.sources) {
            let failure = Failure::new("the sources changed during the build, so nothing was pushed");
            return Err(failure.fix("run the command again; list files that keep changing in .dockerignore"));
        }

        let mut push = Command::new(&program);
        push.args(["push", &name]);
        signed_in("push", push, registry, output).await
    }
}

/// As [`relay`], with the registry's login at hand.
async fn signed_in(
    work: &str,
    mut command: Command,
    registry: &Registry,
    output: &dyn Fn(String),
) -> Result<(), Failure> {
    let unusable = |error: io::Error| Failure::new(format!("cannot prepare the {work}: {error}"));
    let helper = credential_helper(&registry.host).map_err(unusable)?;
    let paths = env::var_os("PATH").unwrap_or_default();
    let paths = env::join_paths([helper.path().to_owned()].into_iter().chain(env::split_paths(&paths)));
    let login = json!({"ServerURL": registry.host, "Username": registry.user, "Secret": registry.password});
    command.env("PATH", paths.map_err(|error| unusable(io::Error::other(error)))?);
    command.env(LOGIN, login.to_string()).env("REGISTRY_AUTH_FILE", helper.path().join("config.json"));
    // Docker keeps its choice of daemon and its builders in the folder that is being replaced.
    if let Some(daemon) = docker_daemon(Path::new(command.as_std().get_program())).await {
        command.env("DOCKER_HOST", daemon).env_remove("DOCKER_CONTEXT");
    }
    if env::var_os("BUILDX_CONFIG").is_none() {
        command.env("BUILDX_CONFIG", docker_folder().join("buildx"));
    }
    let hidden = |line: String| output(line.replace(&registry.password, "***"));
    relay(work, command.env("DOCKER_CONFIG", helper.path()), &hidden).await.map_err(|mut failure| {
        failure.details.iter_mut().for_each(|line| *line = line.replace(&registry.password, "***"));
        failure
    })
}

fn docker_folder() -> PathBuf {
    env::var_os("DOCKER_CONFIG")
        .map_or_else(|| env::home_dir().unwrap_or_default().join(".docker"), PathBuf::from)
}

/// Docker's older builder has no `--load`.
async fn has_buildx(program: &Path) -> bool {
    let mut ask = Command::new(program);
    let help = ask.args(["build", "--help"]).stdin(Stdio::null()).kill_on_drop(true).output().await;
    help.is_ok_and(|it| String::from_utf8_lossy(&it.stdout).contains("--load"))
}

impl Builder for Tool {
    fn obstacle(&self) -> Option<Failure> {
        self.program.clone().err()
    }

    fn build_and_push<'a>(
        &'a self,
        image: &'a Image,
        registry: &'a Registry,
        output: &'a dyn Fn(String),
    ) -> LocalBoxFuture<'a, Result<(), Failure>> {
        Box::pin(self.run(image, registry, output))
    }
}

/// All three builders take the same ones.
pub fn build_arguments(Image { build, platform, .. }: &Image, name: &str) -> Vec<OsString> {
    let mut words = vec!["build".to_owned(), format!("--platform={platform}"), format!("--tag={name}")];
    words.extend(build.target.iter().map(|stage| format!("--target={stage}")));
    words.extend(build.args.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
    let paths = ["--file".into(), build.dockerfile_path().into(), build.context_path().into()];
    words.into_iter().map(OsString::from).chain(paths).collect()
}

/// `docker login` would write the password to disk. This helper hands it over from the environment.
fn credential_helper(host: &str) -> io::Result<TempDir> {
    let folder = TempDir::new()?;
    let config = json!({"credHelpers": {host: "ecsmith"}, "cliPluginsExtraDirs": [docker_folder().join("cli-plugins").to_string_lossy()]});
    fs::write(folder.path().join("config.json"), config.to_string())?;
    let helper = folder.path().join("docker-credential-ecsmith");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let answer = format!("case $1 in get) printf %s \"${LOGIN}\" ;; list) echo '{{}}' ;; esac");
        fs::write(&helper, format!("#!/bin/sh\n{answer}\n"))?;
        fs::set_permissions(&helper, fs::Permissions::from_mode(0o700))?;
    }
    #[cfg(not(unix))]
    fs::write(
        helper.with_extension("cmd"),
        format!("@if \"%1\"==\"get\" (echo %{LOGIN}%) else (echo {{}})\r\n"),
    )?;
    Ok(folder)
}

async fn docker_daemon(program: &Path) -> Option<String> {
    program.file_stem().filter(|name| *name == "docker" && env::var_os("DOCKER_HOST").is_none())?;
    let mut ask = Command::new(program);
    ask.args(["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]).stdin(Stdio::null());
    let answer = ask.kill_on_drop(true).output().await.ok().filter(|it| it.status.success())?;
    Some(String::from_utf8(answer.stdout).ok()?.trim().to_owned()).filter(|host| host.contains("://"))
}

/// Runs `command`, and passes on each line that it prints.
async fn relay(work: &str, command: &mut Command, output: &dyn Fn(String)) -> Result<(), Failure> {
    let program = Path::new(command.as_std().get_program()).display().to_string();
    let lost = |error: io::Error| Failure::new(format!("cannot run {program}: {error}"));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().map_err(lost)?;
    let last = RefCell::new(VecDeque::new());
    let note = |line: String| {
        let mut last = last.borrow_mut();
        if last.len() == LINES_QUOTED {
            last.pop_front();
        }
        last.push_back(line.clone());
        output(line);
    };
    tokio::join!(each_line(child.stdout.take(), &note), each_line(child.stderr.take(), &note));
    let status = child.wait().await.map_err(lost)?;
    if status.success() {
        return Ok(());
    }
    let failure = Failure::new(format!("the {work} failed: {program} ended with {status}"));
    let failure = last.take().into_iter().fold(failure, Failure::detail);
    Err(failure.fix("put right what it reports, and run the command again"))
}

async fn each_line(stream: Option<impl AsyncRead + Unpin>, take: &dyn Fn(String)) {
    let Some(stream) = stream else { return };
    let mut lines = BufReader::new(stream).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if let line @ [_, ..] = line.trim_ascii_end() {
            take(String::from_utf8_lossy(line).into_owned());
        }
    }
}
