//! Confines an outside agent: it has its login folder, and reaches its provider through a proxy.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::backend::{Backend, find_program};
use super::process::Limits;
use super::proxy::Proxy;
use super::{Job, Pipes, Resident, Sandbox};
use crate::config::{OutsideAgent, PROMPT_PLACE, Service, is_loopback_host};
use crate::error::{Error, IoContext, Result};
use crate::path::RelPath;

/// Names the files that share a long word with a login. It runs in the sandbox, so no login passes through this program.
const FIND_LOGINS: &str = r#"find "$@" -maxdepth 1 -type f -size -128 -exec grep -ohE '[A-Za-z0-9_.-]{32,}' {} + >"$TMPDIR/words" 2>/dev/null
test ! -s "$TMPDIR/words" || xargs -0 grep -lsFf "$TMPDIR/words" -- <"$TMPDIR/files"; true"#;

/// The error says what to install.
pub fn find_agent(agent: &OutsideAgent, workspace: &Path) -> Result<PathBuf> {
    let program = agent.argv.first().map_or("", String::as_str);
    find_program(program, workspace).ok_or_else(|| {
        let hint = agent.preset.map(|preset| format!("run `npm install -g {}`", preset.package));
        Error::usage(format!("the agent's program {program} is not installed"))
            .hint(hint.unwrap_or("name claude, codex, qwen, or a program outside the workspace".to_owned()))
    })
}

impl Sandbox {
    /// `like` says what to shield and trace. A plain command is given `prompt`. The proxy must stay while the agent runs.
    pub fn start_agent(
        &self,
        agent: &OutsideAgent,
        like: &Job,
        prompt: &str,
        may_write: bool,
    ) -> Result<(Resident, Pipes, Proxy)> {
        let (program, proxy) = (find_agent(agent, &self.workspace)?, Proxy::start(agent.hosts.clone()));
        let (proxy, mut own) = (proxy.cannot("start the agent's proxy")?, self.for_agent(agent, may_write)?);
        // Node looks for a package's dependencies in each `node_modules` above it.
        let real = program.canonicalize().cannot("find the agent's program")?;
        let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        own.config.read.extend([program.clone(), packages.unwrap_or(&real).to_owned()]);
        let is_local = |service: &&Service| service.host_and_port().is_none_or(|(host, _)| is_loopback_host(host));
        own.config.connect.extend(agent.hosts.iter().filter(is_local).cloned());
        own.config.connect.push(Service::Tcp { host: "127.0.0.1".to_owned(), port: proxy.port });
        let address = format!("http://127.0.0.1:{}", proxy.port);
        let routes = [("HTTPS_PROXY", &*address), ("https_proxy", &address), ("NO_PROXY", "localhost,127.0.0.1,::1")];
        let routes =
            routes.into_iter().filter(|_| !self.config.network).map(|(name, value)| (name.into(), value.into()));

        own.leave("prompt", prompt)?;
        let word = |word: &String| match word.as_str() {
            PROMPT_PLACE => r#""$(cat "$TMPDIR/prompt")""#.to_owned(),
            word => shell_words::quote(word).into_owned(),
        };
        let words: Vec<String> =
            [program.display().to_string()].iter().chain(agent.argv.iter().skip(1)).map(word).collect();
        let job = Job {
            script: &format!("exec {}", words.join(" ")),
            shields: like.shields.clone(),
            tracing: like.tracing.clone(),
            env: routes.chain(agent.variables.clone()).collect(),
            has_input: agent.speaks_acp(),
            ..Job::default()
        };
        let limits = Limits::new(&own.config, false);
        let (launch, folder) = own.launch(&job, &limits)?;
        let started = Resident::start(launch, &self.workspace, limits, (own.scratch, folder));
        started.map(|(resident, pipes)| (resident, pipes, proxy)).cannot("start the agent")
    }

    /// One of `files` that holds a part of the agent's login.
    pub fn find_login(
        &self,
        agent: &OutsideAgent,
        files: &[&RelPath],
        cancel: &CancellationToken,
    ) -> Result<Option<String>> {
        let logins: Vec<String> =
            agent.logins().iter().filter(|it| it.exists()).map(|it| it.display().to_string()).collect();
        if logins.is_empty() || files.is_empty() {
            return Ok(None);
        }
        let own = self.for_agent(agent, false)?;
        own.leave("files", &files.iter().map(|path| format!("./{path}\0")).collect::<String>())?;
        let script = &format!("set -- {}\n{FIND_LOGINS}", shell_words::join(logins));
        let outcome = own.run(&Job { script, ..Job::default() }, cancel)?;
        if !outcome.passed() {
            return Err(Error::paused(format!("cannot search the change for the agent's login: {}", outcome.report())));
        }
        Ok(outcome.output.lines().find_map(|line| line.strip_prefix("./")).map(str::to_owned))
    }

    fn leave(&self, name: &str, text: &str) -> Result<()> {
        std::fs::write(self.scratch.path().join("tmp").join(name), text).cannot("write a temporary file")
    }

    /// It has a home folder of its own, in which its login folders are links to the real ones.
    fn for_agent(&self, agent: &OutsideAgent, may_write: bool) -> Result<Self> {
        if matches!(self.backend()?, Backend::Container(_)) {
            return Err(Error::usage("an agent cannot run in a container").hint("use --set sandbox.backend=auto"));
        }
        let mut own = self.sibling(self.backend()?.clone())?;
        (own.is_workspace_writable, own.pinned) = (may_write, agent.settings_files());
        own.config.write.extend(agent.folders.clone());
        own.logins.retain(|login| agent.folders.iter().all(|folder| !login.starts_with(folder)));
        // First, so that nothing is put into a real folder through its link.
        own.furnish()?;
        for folder in &agent.folders {
            if !folder.exists() {
                crate::store::create_private_folder(folder)?;
            }
            let inside = dirs::home_dir()
                .and_then(|home| Some(own.scratch().join("home").join(folder.strip_prefix(home).ok()?)));
            if let Some(link) = inside.filter(|link| !link.exists()) {
                link.parent().map(std::fs::create_dir_all).transpose().cannot("prepare the agent's home folder")?;
                std::os::unix::fs::symlink(folder, link).cannot("prepare the agent's home folder")?;
            }
        }
        Ok(own)
    }
}
