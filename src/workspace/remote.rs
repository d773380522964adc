//! Fetches from the repository's remote, and pushes a run's branch to it.

use secrecy::{ExposeSecret, SecretString};

use super::Repository;
use super::git::Git;
use crate::error::{Error, Result};
use crate::run::BRANCH_PREFIX;

pub struct Remote {
    pub name: String,
    pub url: String,
    pub(super) repository: Repository,
    /// A setting for git that holds the token.
    header: Option<(String, SecretString)>,
}

impl Repository {
    /// `origin`, or else the only one.
    pub fn remote(self) -> Result<Remote> {
        let listing = self.git(&["remote"]).line()?;
        let names: Vec<&str> = listing.lines().collect();
        let name = names.iter().find(|name| **name == "origin" || names.len() == 1).ok_or_else(|| {
            Error::usage("the repository has no remote named origin").hint("add it with `git remote add origin URL`")
        })?;
        let url = self.git(&["config", "--get", &format!("remote.{name}.url")]).line()?;
        Ok(Remote { name: (*name).to_owned(), url, repository: self, header: None })
    }
}

impl Remote {
    /// git sends the header only to addresses below `site`.
    pub fn authorise(&mut self, site: &str, header: String) {
        self.header = Some((format!("http.{site}.extraHeader"), header.into()));
    }

    /// The token goes by the environment, which other users cannot read as they can a command line.
    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        let patience = ["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", "-c", "http.followRedirects=false"];
        let git = self.repository.git(&[&patience, arguments].concat()).env("GIT_TERMINAL_PROMPT", "0");
        let Some((key, header)) = &self.header else { return git };
        let given: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        // The empty value clears any header that the repository has, such as a CI job's.
        let git = ["", header.expose_secret()].iter().zip(given..).fold(git, |git, (value, place)| {
            git.env(&format!("GIT_CONFIG_KEY_{place}"), key).env(&format!("GIT_CONFIG_VALUE_{place}"), value)
        });
        git.env("GIT_CONFIG_COUNT", (given + 2).to_string())
    }

    /// The local name of the remote's branch.
    pub fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    /// Gives the branch's tip there, unless the remote has no such branch.
    pub fn fetch(&self, branch: &str) -> Result<Option<String>> {
        let (theirs, ours) = (format!("refs/heads/{branch}"), self.tracking(branch));
        let listing = self.git(&["ls-remote", "--", &self.name, &theirs]).line()?;
        let Some(tip) = listing.lines().find_map(|line| line.strip_suffix(&theirs)?.strip_suffix('\t')) else {
            return Ok(None);
        };
        if self.repository.resolve(&ours).as_deref() != Some(tip) {
            self.fetch_as(&theirs, &ours)?;
        }
        Ok(self.repository.resolve(&ours))
    }

    pub(super) fn fetch_as(&self, theirs: &str, ours: &str) -> Result<()> {
        let options = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        self.git(&[&options[..], &[&self.name, &format!("+{theirs}:{ours}")]].concat()).line().map(drop)
    }

    /// Never by force, and only to a run's branch.
    pub fn push(&self, commit: &str, branch: &str) -> Result<()> {
        if !branch.starts_with(BRANCH_PREFIX) {
            return Err(Error::usage(format!("{branch} is no run's branch")).hint("push it yourself"));
        }
        self.send(&[format!("{commit}:refs/heads/{branch}")])
    }

    pub(super) fn send(&self, refspecs: &[String]) -> Result<()> {
        let options =
            ["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--", &self.name];
        refspecs.iter().fold(self.git(&options), Git::arg).line().map(drop)
    }
}
