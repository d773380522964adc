//! GitHub and Gitea behind one interface. Most of their APIs agree, and a `Dialect` has the rest.
//! It has no call that merges or closes anything.

mod client;
mod gitea;
mod github;
mod records;
mod remote;
mod wording;

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use reqwest::{Method, Url};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

pub use records::*;
pub use wording::{defused, material};

use self::client::Client;
use self::remote::{Origin, Site};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::run::Run;
use crate::secrets::Secrets;
use crate::workspace::{Remote, Repository};

/// What differs between the forges.
pub trait Dialect: Sync {
    fn may_write(&self, forge: &Forge, login: &str) -> Result<bool>;
    fn labelling(&self, forge: &Forge, issue: u64, label: &str) -> Result<Option<Labelling>>;
    /// True where that cannot be ruled out.
    fn was_edited_after(&self, forge: &Forge, issue: &Issue, labelling: &Labelling) -> Result<bool>;
    /// Open or not.
    fn pull_of(&self, forge: &Forge, head: &str, base: &str) -> Result<Option<Pull>>;
    fn open_pull(&self, forge: &Forge, proposal: &Proposal) -> Result<Pull>;
    /// Its title stays, since a person may have bettered it.
    fn update_pull(&self, forge: &Forge, pull: &Pull, proposal: &Proposal) -> Result<()>;
    /// Those of the reviews that stand.
    fn line_comments(&self, forge: &Forge, pull: u64, reviews: &[Review]) -> Result<Vec<LineComment>>;
    fn reply(&self, forge: &Forge, pull: u64, to: &LineComment, body: &str) -> Result<()>;
    fn checks(&self, forge: &Forge, commit: &str) -> Result<Vec<CheckRun>>;
}

pub struct Forge {
    pub dialect: &'static dyn Dialect,
    pub remote: Remote,
    client: Client,
    site: Site,
    api: Url,
    /// Asked anew for each poll.
    writers: Mutex<HashMap<String, bool>>,
}

impl Forge {
    /// The one that the repository around `workspace` pushes to.
    pub fn connect(settings: &Settings, workspace: &Path) -> Result<Self> {
        Self::open(settings, workspace, Origin::Checkout)
    }

    pub fn of(settings: &Settings, run: &Run) -> Result<Self> {
        Self::open(settings, &run.workspace, if run.batch.is_some() { Origin::Batch } else { Origin::Checkout })
    }

    fn open(settings: &Settings, workspace: &Path, origin: Origin) -> Result<Self> {
        let mut remote = Repository::around(workspace)?.remote()?;
        let unknown = || {
            Error::usage(format!("the git remote {} is on no GitHub, Gitea or Forgejo server", remote.name))
                .hint("give it the repository's https:// or ssh:// address")
        };
        let site = Site::of(&remote.url).ok_or_else(unknown)?;
        let mut client = Client::new(&site.root)?;
        let at = |path| site.root.join(path).map_err(|_| unknown());
        // No token is sent before it is known whose it is to be. A private server answers 401 or 403.
        let serves = |path| {
            Ok::<_, Error>(matches!(client.send(Method::GET, &at(path)?, None)?.status.as_u16(), 200 | 401 | 403))
        };
        let (dialect, api, token): (&dyn Dialect, _, _) = if site.is_github_com() {
            (&github::GitHub, at("//api.github.com/")?, site.github_token(settings, origin)?)
        } else if serves("api/v1/version")? {
            (&gitea::Gitea, at("api/v1/")?, site.gitea_token(settings, origin)?)
        } else if serves("api/v3/meta")? {
            (&github::GitHub, at("api/v3/")?, site.github_token(settings, origin)?)
        } else {
            return Err(unknown());
        };
        let login = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        remote.authorise(site.root.as_str(), format!("Authorization: Basic {login}"));
        client.token = Some(token.into());
        Ok(Self { dialect, remote, client, site, api, writers: Mutex::default() })
    }

    /// It tells apart the repositories of all forges.
    pub fn address(&self) -> String {
        format!("{}{}/{}", self.site.root, self.site.owner, self.site.name)
    }

    pub fn with_token(&self, mut secrets: Secrets) -> Secrets {
        self.client.token.iter().for_each(|token| secrets.add(token.expose_secret()));
        secrets
    }

    /// Below the repository's part of the API.
    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["repos", &self.site.owner, &self.site.name]).extend(path);
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    fn list<T: serde::de::DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        key: Option<&str>,
    ) -> Result<Vec<T>> {
        let size = if self.api.path().ends_with("v1/") { ("limit", "50") } else { ("per_page", "100") };
        self.client.list(self.url(path, &[query, &[size]].concat()), key)
    }

    fn write<T: serde::de::DeserializeOwned>(&self, method: Method, path: &[&str], body: Value) -> Result<T> {
        self.client.call(method, &self.url(path, &[]), Some(&body))
    }

    pub fn default_branch(&self) -> Result<String> {
        Ok(self.client.get::<Value>(&self.url(&[], &[]))?["default_branch"].as_str().unwrap_or("main").to_owned())
    }

    /// Whose token it is. `None` for an app's, whose comments are a bot's.
    pub fn own_login(&self) -> Result<Option<String>> {
        let url = self.api.join("user").unwrap_or(self.api.clone());
        let response = self.client.send(Method::GET, &url, None)?;
        let is_app = response.status == reqwest::StatusCode::FORBIDDEN && !self.api.path().ends_with("v1/");
        (!is_app).then(|| Ok(response.json::<User>(&url)?.login)).transpose()
    }

    /// Whether this is a person with write access.
    pub fn may_steer(&self, user: Option<&User>) -> Result<bool> {
        let Some(User { login, .. }) = user.filter(|user| !user.is_bot()) else { return Ok(false) };
        let known = self.writers.lock().get(login).copied();
        let may_write = known.map_or_else(|| self.dialect.may_write(self, login), Ok)?;
        self.writers.lock().insert(login.clone(), may_write);
        Ok(may_write)
    }

    pub fn forget_writers(&self) {
        self.writers.lock().clear();
    }

    pub fn issue(&self, number: u64) -> Result<Option<Issue>> {
        self.client.find(&self.url(&["issues", &number.to_string()], &[]))
    }

    /// Those that are open.
    pub fn labelled_issues(&self, label: &str) -> Result<Vec<Issue>> {
        let mut issues: Vec<Issue> = self.list(&["issues"], &[("state", "open"), ("labels", label)], None)?;
        // Gitea ignores a label that it does not have.
        issues.retain(|it| {
            it.pull_request.is_none() && it.labels.iter().flatten().any(|own| own.name.eq_ignore_ascii_case(label))
        });
        Ok(issues)
    }

    /// Of an issue or a pull request, oldest first.
    pub fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.list(&["issues", &number.to_string(), "comments"], &[], None)
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<Comment> {
        self.write(Method::POST, &["issues", &number.to_string(), "comments"], json!({"body": body}))
    }

    pub fn edit_comment(&self, id: i64, body: &str) -> Result<Comment> {
        self.write(Method::PATCH, &["issues", "comments", &id.to_string()], json!({"body": body}))
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.client.get(&self.url(&["pulls", &number.to_string()], &[]))
    }

    pub fn reviews(&self, pull: u64) -> Result<Vec<Review>> {
        let all: Vec<Value> = self.list(&["pulls", &pull.to_string(), "reviews"], &[], None)?;
        let reviews =
            all.into_iter().filter(|it| it["dismissed"] != true).filter_map(|it| serde_json::from_value(it).ok());
        Ok(reviews.filter(Review::stands).collect())
    }

    /// The latest of each context.
    fn statuses(&self, commit: &str) -> Result<Vec<CheckRun>> {
        let status = |it: Value| CheckRun {
            name: text(&it["context"]),
            outcome: Outcome::named(it["state"].as_str().or(it["status"].as_str())),
            detail: text(&it["description"]),
        };
        Ok(self.list(&["commits", commit, "status"], &[], Some("statuses"))?.into_iter().map(status).collect())
    }

    /// The name and the log of each job of the forge's own CI that failed, as far as it gives them.
    pub fn logs_of_failures(&self, commit: &str) -> Vec<(String, String)> {
        const MOST: usize = 3;
        let failed = |path: &[&str], query: &[(&str, &str)], key| {
            let all: Vec<Value> = self.list(path, query, Some(key)).unwrap_or_default();
            all.into_iter().filter(|it| Outcome::named(it["conclusion"].as_str()) == Outcome::Failed)
        };
        let runs = failed(&["actions", "runs"], &[("head_sha", commit)], "workflow_runs");
        let jobs = runs.flat_map(|run| failed(&["actions", "runs", &run["id"].to_string(), "jobs"], &[], "jobs"));
        let log = |job: Value| {
            Some((
                text(&job["name"]),
                self.client.download(&self.url(&["actions", "jobs", &job["id"].to_string(), "logs"], &[]))?,
            ))
        };
        jobs.take(MOST).filter_map(log).collect()
    }
}

fn text(json: &Value) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

fn grants_writing(permission: &Value) -> bool {
    matches!(permission["permission"].as_str(), Some("write" | "admin" | "owner"))
}
