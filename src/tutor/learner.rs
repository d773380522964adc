//! What is kept of a learner, and the rule that moves the level. Pure.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::exercise::Exercise;

struct Level {
    name: &'static str,
    demand: &'static str,
    topics: [&'static str; 3],
}

const LEVELS: [Level; 5] = [
    Level { name: "Beginner", demand: "a few lines", topics: ["arithmetic", "strings", "if and else"] },
    Level { name: "Novice", demand: "one loop", topics: ["lists", "counting with a loop", "words in a text"] },
    Level { name: "Intermediate", demand: "several steps", topics: ["dictionaries", "sorting records", "sets"] },
    Level { name: "Advanced", demand: "tricky edge cases", topics: ["recursion", "parsing text", "intervals"] },
    Level { name: "Expert", demand: "an efficient algorithm", topics: ["graphs", "dynamic programming", "scheduling"] },
];
pub const TOP_LEVEL: u8 = LEVELS.len() as u8;
const SHOWN_HISTORY: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Learner {
    pub level: u8,
    /// The latest.
    pub exercise: Option<Exercise>,
    /// The open exercise of each saved conversation.
    #[serde(default)]
    pub lessons: BTreeMap<i64, Exercise>,
    /// The titles of the exercises that were set, oldest first.
    pub set: Vec<String>,
    /// Oldest first.
    history: Vec<HandIn>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Score {
    pub passed: usize,
    pub total: usize,
}

#[derive(Serialize, Deserialize)]
struct HandIn {
    title: String,
    level: u8,
    at: DateTime<Utc>,
    score: Option<Score>,
    /// The layout was right and the code loaded, so the score says something of its logic.
    ran: bool,
}

#[derive(Serialize)]
pub struct Progress {
    pub name: String,
    pub level: u8,
    pub level_name: &'static str,
    pub exercise: Option<OpenExercise>,
    /// Newest first.
    pub history: Vec<PastHandIn>,
}

#[derive(Serialize)]
pub struct OpenExercise {
    pub title: String,
}

#[derive(Serialize)]
pub struct PastHandIn {
    pub title: String,
    pub at: DateTime<Utc>,
    pub passed: Option<usize>,
    pub total: Option<usize>,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, level, level_name, exercise, history } = self;
        let open = exercise.as_ref().map_or("none", |open| &open.title);
        write!(formatter, "{name}, level {level}: {level_name}\nOpen exercise: {open}")?;
        history.iter().try_for_each(|PastHandIn { title, at, passed, total }| {
            let score = passed.zip(*total).map_or("no score".to_owned(), |(some, all)| format!("{some} of {all}"));
            write!(formatter, "\n- {}  {score:<8}  {title}", at.with_timezone(&chrono::Local).format("%F %R"))
        })
    }
}

impl Score {
    pub fn percent(self) -> usize {
        self.passed * 100 / self.total.max(1)
    }

    fn is_strong(self) -> bool {
        self.percent() >= 80
    }

    fn is_weak(self) -> bool {
        self.percent() < 50
    }
}

impl Default for Learner {
    fn default() -> Self {
        Self { level: 1, exercise: None, lessons: BTreeMap::new(), set: Vec::new(), history: Vec::new() }
    }
}

impl Learner {
    fn stage(&self) -> &'static Level {
        &LEVELS[usize::from(self.level.clamp(1, TOP_LEVEL)) - 1]
    }

    pub fn level_name(&self) -> &'static str {
        self.stage().name
    }

    pub fn describe_level(&self) -> String {
        format!("{} ({} of {TOP_LEVEL}); a solution should take {}", self.level_name(), self.level, self.stage().demand)
    }

    pub fn next_topic(&self) -> &'static str {
        let topics = &self.stage().topics;
        topics[self.set.len() % topics.len()]
    }

    pub fn recent_exercises(&self) -> Vec<String> {
        let with_result = |title: &String| {
            let latest = self.history.iter().rfind(|past| past.title == *title).and_then(|past| past.score);
            latest.map_or(title.clone(), |score| format!("{title} (scored {}%)", score.percent()))
        };
        self.set.iter().rev().take(4).map(with_result).collect()
    }

    pub fn has_had(&self, title: &str) -> bool {
        self.set.iter().any(|earlier| is_same(earlier, title))
    }

    pub fn has_struggled(&self) -> bool {
        self.history.iter().rev().filter(|past| past.ran).find_map(|past| past.score).is_some_and(Score::is_weak)
    }

    /// With that lesson's exercise open, if it has one.
    pub fn in_lesson(self, lesson: Option<i64>) -> Self {
        Self { exercise: lesson.and_then(|id| self.lessons.get(&id)).cloned().or(self.exercise), ..self }
    }

    pub fn open(&mut self, exercise: Exercise, lesson: Option<i64>) {
        self.lessons.extend(lesson.map(|id| (id, exercise.clone())));
        self.set.push(exercise.task.title.clone());
        self.exercise = Some(exercise);
    }

    pub fn record(&mut self, exercise: &Exercise, score: Option<Score>, ran: bool) {
        let title = exercise.task.title.clone();
        let hand_in = HandIn { title, level: exercise.level, at: Utc::now(), score, ran };
        self.level = self.level_after(&hand_in).clamp(1, TOP_LEVEL);
        self.history.push(hand_in);
    }

    /// Up for the first strong score on an exercise that is not below the level.
    /// Down for a weak first score at this level, if the exercise before it at this level stayed weak too.
    fn level_after(&self, new: &HandIn) -> u8 {
        let Some(score) = new.score else { return self.level };
        let judged = || self.history.iter().filter(|past| past.ran && past.score.is_some());
        let scores =
            |title: &str| judged().filter(|past| is_same(&past.title, title)).filter_map(|past| past.score).collect();
        let earlier: Vec<Score> = scores(&new.title);
        let stayed_weak = |past: &HandIn| past.level == self.level && scores(&past.title).iter().all(|s| s.is_weak());
        let is_weak_start = new.ran && score.is_weak() && earlier.is_empty() && new.level == self.level;
        if score.is_strong() && new.level >= self.level && !earlier.iter().any(|score| score.is_strong()) {
            self.level.saturating_add(1)
        } else if is_weak_start && judged().next_back().is_some_and(stayed_weak) {
            self.level.saturating_sub(1)
        } else {
            self.level
        }
    }

    pub fn progress(&self, name: &str) -> Progress {
        let shown = |past: &HandIn| PastHandIn {
            title: past.title.clone(),
            at: past.at,
            passed: past.score.map(|score| score.passed),
            total: past.score.map(|score| score.total),
        };
        Progress {
            name: name.to_owned(),
            level: self.level,
            level_name: self.level_name(),
            exercise: self.exercise.as_ref().map(|exercise| OpenExercise { title: exercise.task.title.clone() }),
            history: self.history.iter().rev().take(SHOWN_HISTORY).map(shown).collect(),
        }
    }
}

/// An exercise is known by its title, since a model that repeats one may rename its functions.
fn is_same(title: &str, other: &str) -> bool {
    title.to_lowercase() == other.to_lowercase()
}
