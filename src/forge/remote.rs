//! Finds the forge from a git remote's URL, and its token from the environment.

use std::process::{Command, Stdio};

use reqwest::Url;

use crate::config::{GITEA_TOKENS, GITHUB_ENTERPRISE_TOKENS, GITHUB_TOKENS, Settings, is_loopback};
use crate::error::{Error, Result};
use crate::text::pattern;

#[derive(Debug, PartialEq)]
pub struct Site {
    /// Ends with a slash.
    pub root: Url,
    pub owner: String,
    pub name: String,
}

/// Where a remote's address comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Checkout,
    Batch,
}

impl Site {
    /// An SSH remote is taken to be served over HTTPS too.
    pub fn of(remote: &str) -> Option<Self> {
        let as_ssh = pattern!(r"^([^/:]+):([^/].*|/[^/].*)$").replace(remote.trim(), "ssh://$1/$2");
        let url = Url::parse(&as_ssh).ok()?;
        let mut parts: Vec<&str> = url.path_segments()?.filter(|part| !part.is_empty()).collect();
        let (name, owner) = (parts.pop()?.trim_end_matches(".git").to_owned(), parts.pop()?.to_owned());
        let root = match (url.scheme(), url.host_str()?) {
            ("http" | "https", _) => {
                parts.iter().fold(url.origin().ascii_serialization(), |root, part| format!("{root}/{part}"))
            }
            ("ssh", "ssh.github.com") => "https://github.com".to_owned(),
            ("ssh", host) => format!("https://{host}"),
            _ => return None,
        };
        Some(Self { root: Url::parse(&format!("{root}/")).ok()?, owner, name })
    }

    pub fn is_github_com(&self) -> bool {
        self.root.host_str() == Some("github.com")
    }

    pub fn gitea_token(&self, settings: &Settings, origin: Origin) -> Result<String> {
        let token = first_set(settings, &GITEA_TOKENS).ok_or_else(|| self.lacks_token("set GITEA_TOKEN"))?;
        self.vouched_for(settings, origin, "GITEA_INSTANCE_URL").map(|()| token)
    }

    /// The token for github.com goes to no other server.
    pub fn github_token(&self, settings: &Settings, origin: Origin) -> Result<String> {
        let names =
            if self.is_github_com() || is_loopback(&self.root) { GITHUB_TOKENS } else { GITHUB_ENTERPRISE_TOKENS };
        let from_gh = || {
            let mut gh = Command::new("gh");
            gh.args(["auth", "token", "--hostname", self.root.host_str()?]).current_dir("/").stdin(Stdio::null());
            let output = gh.output().ok().filter(|output| output.status.success())?;
            Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|token| !token.is_empty())
        };
        let remedy = format!("set {}, or run `gh auth login`", names[0]);
        match (first_set(settings, &names), self.vouched_for(settings, origin, "GH_HOST")) {
            (Some(token), Ok(())) => Ok(token),
            (Some(_), Err(error)) => from_gh().ok_or(error),
            (None, _) => from_gh().ok_or_else(|| self.lacks_token(&remedy)),
        }
    }

    /// A batch may list any server, so a token goes only to the one that `variable` names beside it.
    fn vouched_for(&self, settings: &Settings, origin: Origin, variable: &str) -> Result<()> {
        let named = settings.environment.non_empty(variable).unwrap_or_default();
        let named = Url::parse(&if named.contains("://") { named } else { format!("https://{named}") });
        if origin == Origin::Checkout || self.is_github_com() || named.is_ok_and(|it| it.origin() == self.root.origin())
        {
            return Ok(());
        }
        Err(self.lacks_token(&format!(
            "if the token is for that server, set {variable}={}",
            self.root.origin().ascii_serialization()
        )))
    }

    fn lacks_token(&self, remedy: &str) -> Error {
        Error::usage(format!("there is no token for {}", self.root)).hint(remedy)
    }
}

fn first_set(settings: &Settings, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| settings.environment.non_empty(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_remote_gives_its_site() {
        for (remote, root) in [
            ("https://github.com/me/it.git", "https://github.com/"),
            ("https://me:secret@github.com/me/it/", "https://github.com/"),
            ("git@github.com:me/it.git", "https://github.com/"),
            ("ssh://git@ssh.github.com:443/me/it", "https://github.com/"),
            ("ssh://git@code.example:2222/me/it.git", "https://code.example/"),
            ("http://code.example:3000/git/me/it.git", "http://code.example:3000/git/"),
        ] {
            assert_eq!(
                Site::of(remote),
                Some(Site { root: root.parse().unwrap(), owner: "me".into(), name: "it".into() })
            );
        }
        assert_eq!(["/srv/me/it.git", "file:///srv/me/it", "https://github.com/me"].map(Site::of), [None, None, None]);
    }
}
