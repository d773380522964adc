//! What GitHub and Gitea both send, as far as it is read.

use chrono::{DateTime, Utc};
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct User {
    pub login: String,
    pub id: i64,
    #[serde(rename = "type", default)]
    kind: String,
}

impl User {
    /// Gitea gives its own actors no positive id.
    pub fn is_bot(&self) -> bool {
        self.kind == "Bot" || self.login.ends_with("[bot]") || self.id <= 0
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Label {
    pub name: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub state: String,
    pub labels: Option<Vec<Label>>,
    pub updated_at: DateTime<Utc>,
    /// Set where the issue is one.
    pub pull_request: Option<serde_json::Value>,
}

impl Issue {
    pub fn digest(&self) -> String {
        blake3::hash(serde_json::json!([self.title, self.body]).to_string().as_bytes()).to_hex().to_string()
    }
}

/// On an issue, in a pull request's conversation, or on a line.
#[derive(Debug, Clone, Deserialize)]
pub struct Comment {
    pub id: i64,
    #[serde(default)]
    pub body: String,
    pub user: Option<User>,
    pub html_url: String,
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct LineComment {
    #[serde(flatten)]
    pub comment: Comment,
    pub path: String,
    /// In the new file, if it is on a line of that.
    pub line: Option<u32>,
    #[serde(default)]
    pub diff_hunk: String,
    /// What the forge needs to answer in the same thread.
    #[serde(skip)]
    pub thread: serde_json::Value,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Review {
    pub id: i64,
    pub user: Option<User>,
    #[serde(default)]
    pub body: String,
    pub state: String,
    pub html_url: String,
}

impl Review {
    pub fn asks_for_work(&self) -> bool {
        matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES" | "COMMENTED" | "COMMENT")
    }

    /// It is neither a draft nor dismissed.
    pub fn stands(&self) -> bool {
        self.asks_for_work() || self.state == "APPROVED"
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub html_url: String,
    pub title: String,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub merged_at: Option<DateTime<Utc>>,
    pub merge_commit_sha: Option<String>,
    /// `None` while the forge has not worked that out.
    pub mergeable: Option<bool>,
    pub head: Side,
    pub base: Side,
    #[serde(default)]
    pub node_id: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
}

/// What a pull request is to say.
pub struct Proposal<'p> {
    pub head: &'p str,
    pub base: &'p str,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

/// The last time that a label was put on an issue.
#[derive(Debug, Clone)]
pub struct Labelling {
    pub id: i64,
    pub by: Option<User>,
    pub at: DateTime<Utc>,
}

/// One of the results of CI on a commit.
#[derive(Debug)]
pub struct CheckRun {
    pub name: String,
    pub outcome: Outcome,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Pending,
    Failed,
    Other,
}

impl Outcome {
    pub fn named(name: Option<&str>) -> Self {
        match name {
            None | Some("pending") => Self::Pending,
            Some("failure" | "error" | "timed_out") => Self::Failed,
            _ => Self::Other,
        }
    }
}
