//! A private folder in the environment, and the OpenTofu or Terraform that runs in it.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use muster_inventory::spec::Spec;
use muster_inventory::vars::Provider;
use muster_planner::opentofu::{Planned, Request, State};
use rustix::process::{Pid, Signal, kill_process};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::files::{Files, HEADER};
use super::messages::{self, Message};

/// OpenTofu reads it by itself, so that it can be run by hand too.
const VARIABLES: &str = "muster.auto.tfvars.json";
const INITIALISED: &str = ".terraform/muster";
const LOG: &str = "apply.log";

pub struct Workspace {
    program: PathBuf,
    folder: PathBuf,
    provider: Provider,
    environment: Vec<(&'static str, String)>,
}

pub struct SavedPlan {
    file: NamedTempFile,
    pub planned: Planned,
}

impl Workspace {
    /// The dot keeps Ansible from reading it as an inventory.
    pub fn folder(environment: &Path, provider: Provider) -> PathBuf {
        environment.join(".opentofu").join(provider.to_string())
    }

    pub fn open(spec: &Spec, environment: &Path, files: &Files) -> Result<Self> {
        let (vars, provider) = (&spec.vars, spec.vars.cluster_provider);
        let program = which::which("tofu").or_else(|_| which::which("terraform")).map_err(|_| {
            anyhow!("Nothing was changed: this cluster on {provider} needs OpenTofu or Terraform, 1.7 or later, and neither `tofu` nor `terraform` is on the PATH. Install one.")
        })?;
        let for_openstack = [
            ("OS_CLOUD", &vars.cluster_cloud),
            ("OS_REGION_NAME", &vars.cluster_region),
        ];
        let for_openstack = for_openstack.into_iter().filter(|_| match provider {
            Provider::Openstack => true,
            Provider::Local | Provider::None | Provider::Aws | Provider::Gcp | Provider::Azure => {
                false
            }
        });
        let workspace = Self {
            program,
            folder: Self::folder(environment, provider),
            provider,
            environment: for_openstack
                .filter_map(|(name, value)| Some((name, value.clone()?)))
                .collect(),
        };
        let _others_wait = workspace.write_files(files).with_context(|| {
            format!(
                "cannot write to {}; the environment must be writable",
                workspace.folder.display()
            )
        })?;
        workspace.initialise(files)?;
        Ok(workspace)
    }

    fn write_files(&self, files: &Files) -> Result<File> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        let lock = File::open(&self.folder)?;
        lock.lock()?;
        self.write("../.gitignore", "*\n")?;
        for entry in fs::read_dir(&self.folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let path = self.folder.join(&name);
            if name.ends_with(".tf")
                && !files.contains_key(&name)
                && fs::read(&path)?.starts_with(HEADER.as_bytes())
            {
                fs::remove_file(path)?;
            }
        }
        files
            .iter()
            .try_for_each(|(name, text)| self.write(name, text))?;
        Ok(lock)
    }

    /// In one step, since another run may be reading it.
    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
            self.temporary("", text)?.persist(path)?;
        }
        Ok(())
    }

    fn temporary(&self, suffix: &str, text: &str) -> Result<NamedTempFile> {
        let mut file = tempfile::Builder::new()
            .suffix(suffix)
            .tempfile_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        Ok(file)
    }

    fn initialise(&self, files: &Files) -> Result<()> {
        let digest = format!(
            "{:x}",
            Sha256::digest(format!("{:?}{files:?}", self.program))
        );
        if fs::read_to_string(self.folder.join(INITIALISED)).is_ok_and(|it| it == digest) {
            return Ok(());
        }
        match self.output(&["init", "-input=false", "-no-color"]) {
            Ok(_) => self.write(INITIALISED, &digest),
            Err(error) if error.to_string().contains("-migrate-state") => bail!(
                "Nothing was changed: tf_backend has changed. To take the state along, run `{} -chdir={} init -migrate-state`; \
                 or set it back.",
                self.program.display(),
                self.folder.display()
            ),
            Err(error) => Err(error),
        }
    }

    fn command(&self, arguments: &[impl AsRef<str>]) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(arguments.iter().map(AsRef::as_ref))
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command
            .envs(self.environment.clone())
            .env("TF_IN_AUTOMATION", "1");
        // A shell that is set up for other work must not lead to another state.
        command.env_remove("TF_WORKSPACE").env_remove("TF_DATA_DIR");
        command
    }

    fn output(&self, arguments: &[impl AsRef<str>]) -> Result<String> {
        let output = self
            .command(arguments)
            .output()
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let [printed, complaint] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        if output.status.success() {
            return Ok(printed.into_owned());
        }
        let said = Vec::from_iter(
            printed
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok()),
        );
        let problems = messages::problems(self.provider, &said, &complaint);
        bail!(
            "Nothing was changed, because OpenTofu's `{}` failed:{problems}",
            arguments[0].as_ref()
        )
    }

    pub fn state(&self) -> Result<State> {
        State::stored(&self.output(&["state", "pull"])?).context("OpenTofu's state is unreadable")
    }

    /// It takes no lock: a plan that another run has overtaken is refused when it is applied.
    pub fn plan(&self, request: &Request) -> Result<SavedPlan> {
        let text = request.variables.to_string();
        self.write(VARIABLES, &text)?;
        let (variables, file) = (
            self.temporary(".json", &text)?,
            self.temporary(".plan", "")?,
        );
        let mut arguments = ["plan", "-json", "-input=false", "-lock=false"]
            .map(String::from)
            .to_vec();
        arguments.push(format!("-var-file={}", variables.path().display()));
        arguments.push(format!("-out={}", file.path().display()));
        arguments.extend(request.targets.iter().map(|it| format!("-target={it}")));
        arguments.extend(request.replace.iter().map(|it| format!("-replace={it}")));
        self.output(&arguments)?;
        let json = self.output(&["show", "-json", &file.path().to_string_lossy()])?;
        // Serde's own message could quote a secret.
        let planned = Planned::read(&json)
            .ok()
            .context("OpenTofu's plan is unreadable")?;
        Ok(SavedPlan { file, planned })
    }

    /// Keeps this machine's other runs out while the file is open; the backend's lock keeps out the rest.
    pub fn claim(&self, holder: &str) -> Result<File> {
        let path = self.folder.join("claim");
        let mut file = File::options().create(true).append(true).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "Nothing was changed: the cluster is claimed by {}. Run again when that has ended.",
                    fs::read_to_string(path)?
                )
            }
            outcome => outcome?,
        }
        file.set_len(0)?;
        file.write_all(holder.as_bytes())?;
        Ok(file)
    }

    /// When `report` fails nobody is watching any more, and OpenTofu is asked to stop.
    pub fn apply(
        &self,
        plan: &SavedPlan,
        parallelism: u32,
        report: impl Fn(&Message) -> Result<()>,
    ) -> Result<()> {
        // Not a pipe, whose closing would kill OpenTofu before it has saved its state.
        let log = File::create(self.folder.join(LOG))?;
        let mut reader = BufReader::new(File::open(self.folder.join(LOG))?);
        let (parallelism, path) = (
            format!("-parallelism={parallelism}"),
            plan.file.path().to_string_lossy(),
        );
        let mut command = self.command(&["apply", "-json", "-input=false", &parallelism, &path]);
        let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
        let (mut line, mut said, mut complaint, mut watched) =
            (String::new(), Vec::new(), String::new(), Ok(()));
        let status = loop {
            let status = child.try_wait()?;
            while reader.read_line(&mut line)? > 0 && line.ends_with('\n') {
                match serde_json::from_str(&line) {
                    Ok(message) if watched.is_ok() => {
                        watched = report(&message);
                        if watched.is_err() {
                            kill_process(Pid::from_child(&child), Signal::INT).ok();
                        }
                        said.push(message);
                    }
                    Ok(_) => {}
                    Err(_) => complaint.push_str(&line),
                }
                line.clear();
            }
            match status {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(100)),
            }
        };
        if !status.success() {
            let problems = messages::problems(self.provider, &said, &complaint);
            bail!("The plan was not applied in full; the next run goes on from there.{problems}");
        }
        watched
    }

    /// In seconds.
    pub fn since_applied(&self) -> u64 {
        let modified = fs::metadata(self.folder.join(LOG)).and_then(|it| it.modified());
        // Another deploy host may have applied one just now.
        modified
            .ok()
            .and_then(|it| it.elapsed().ok())
            .map_or(0, |it| it.as_secs())
    }
}
