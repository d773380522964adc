//! One lesson, and the words by which it is found.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::versions::VersionRange;
use crate::context::for_each_term;
use crate::error::{Error, Result};
use crate::secrets::{MARKER, Secrets};

const MAX_TEXT_CHARS: usize = 600;
const MAX_LABEL_CHARS: usize = 100;
const MAX_TAGS: usize = 20;
/// Each such time without use costs a learned lesson some confidence.
pub(super) const DECAY_PERIOD: TimeDelta = TimeDelta::days(30);

/// Words that nearly any task or lesson has.
const COMMON: &str = "a about add after all also always an and any are as at be been before but by can change check code could \
    create did do does each every fail file fix for from function get had has have how if in instead into is it its make may \
    must need never new no not of on once one only or our out pass py run should so some task than that the their them then \
    there these they this to tried try update us use used using user want was we were what when where which while who will with work would write you your";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub id: String,
    pub text: String,
    pub category: String,
    pub tags: Vec<String>,
    /// `None` for a lesson that holds everywhere.
    pub workspace: Option<PathBuf>,
    /// Such as `django >=4, <5`: it holds only where that package has such a version.
    pub versions: Option<String>,
    pub source: Source,
    /// The run that it came from.
    pub run: Option<String>,
    /// The task that it came from, by which it is found too.
    pub task: String,
    /// The signature of the fault that it is to prevent.
    pub fault: Option<String>,
    pub confidence: f64,
    pub pinned: bool,
    pub retired: bool,
    /// The lesson that it rewords.
    pub parent: Option<String>,
    pub repeats: u32,
    pub recalls: u32,
    /// How often its fault came although it was recalled.
    pub failures: u32,
    pub created: DateTime<Utc>,
    pub last_used: DateTime<Utc>,
    pub last_decayed: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A failure, and then a change that passed the gate.
    Fix,
    /// A user's guidance on a task.
    Correction,
    Person,
    /// An MCP client that is not trusted, and so most likely a model.
    Client,
}

impl Default for Lesson {
    fn default() -> Self {
        Self {
            id: std::iter::repeat_with(|| fastrand::digit(32)).take(8).collect(),
            text: String::new(),
            category: "advice".to_owned(),
            tags: Vec::new(),
            workspace: None,
            versions: None,
            source: Source::Person,
            run: None,
            task: String::new(),
            fault: None,
            confidence: 0.9,
            pinned: false,
            retired: false,
            parent: None,
            repeats: 0,
            recalls: 0,
            failures: 0,
            created: Utc::now(),
            last_used: Utc::now(),
            last_decayed: None,
        }
    }
}

impl Lesson {
    /// Upkeep leaves it alone.
    pub fn is_kept(&self) -> bool {
        self.pinned || matches!(self.source, Source::Correction | Source::Person)
    }

    pub(super) fn decays(&self) -> Option<DateTime<Utc>> {
        let since = self.last_decayed.map_or(self.last_used, |decayed| decayed.max(self.last_used));
        since.checked_add_signed(DECAY_PERIOD).filter(|_| !self.is_kept() && !self.retired)
    }

    pub(super) fn gist(&self) -> String {
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let scope = serde_json::json!([self.workspace.as_ref().map(|root| root.to_string_lossy()), self.versions]);
        blake3::hash(format!("{scope} {}", text.trim_end_matches(['.', '!'])).as_bytes()).to_hex()[..32].to_owned()
    }

    pub(super) fn words(&self) -> BTreeSet<String> {
        words_of(&format!("{} {} {}", self.text, self.task, self.tags.join(" ")))
    }

    pub(super) fn holds_secret(&self, secrets: &Secrets) -> bool {
        self.text.contains(MARKER) || secrets.redact_within(self.clone()) != *self
    }

    pub(super) fn validate(&self, secrets: &Secrets) -> Result<()> {
        let longer = |text: &String, most: usize| text.chars().count() > most;
        let mut labels = self
            .tags
            .iter()
            .chain([&self.category, &self.id])
            .chain(&self.versions)
            .chain(&self.parent)
            .chain(&self.run);
        let (problem, hint) = if self.text.trim().is_empty()
            || [&self.text, &self.task].into_iter().chain(&self.fault).any(|text| longer(text, MAX_TEXT_CHARS))
        {
            ("is empty or over 600 characters", "say it in a sentence or two")
        } else if self.tags.len() > MAX_TAGS || self.id.is_empty() || labels.any(|label| longer(label, MAX_LABEL_CHARS))
        {
            ("has no id, over 20 tags, or a label of over 100 characters", "shorten them")
        } else if !(0.0..=1.0).contains(&self.confidence) {
            ("has a confidence outside 0 to 1", "correct it")
        } else if self.versions.as_deref().is_some_and(|range| VersionRange::parse(range).is_none()) {
            ("has a version range that cannot be read", r#"write it like "django >=4, <5""#)
        } else if self.holds_secret(secrets) {
            ("holds a secret", "name the variable that holds it instead")
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("the lesson {problem}")).hint(hint))
    }
}

/// The words that tell one text from another.
pub(super) fn words_of(text: &str) -> BTreeSet<String> {
    static TOO_COMMON: LazyLock<BTreeSet<String>> = LazyLock::new(|| all_words_of(COMMON));
    let mut words = all_words_of(text);
    words.retain(|word| !TOO_COMMON.contains(word) && !word.bytes().all(|byte| byte.is_ascii_digit()));
    words
}

fn all_words_of(text: &str) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for_each_term(text, |term| words.extend([term.to_owned()]));
    words
}
