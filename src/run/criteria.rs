//! How each acceptance criterion stands, and how far the rounds that work towards them have come.

use serde::{Deserialize, Serialize};

use super::{Run, Status, label};
use crate::checklist::{Design, StatedCriterion};
use crate::text::title;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Criteria {
    /// Without stated ones, it holds the objective once that has been judged.
    pub list: Vec<Criterion>,
    pub are_stated: bool,
    pub milestones: Vec<String>,
    /// The one that is under way, from 0.
    pub milestone: usize,
    pub notes: String,
    /// The most that any round has achieved.
    pub best: usize,
    /// The rounds of this milestone since that last rose.
    pub idle_rounds: u32,
    /// How often criteria have been added that the plan left out.
    pub additions: u32,
    /// The numbers of tasks, of landed ones and of the milestone when they were last judged.
    pub judged_at: Option<[usize; 3]>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    pub text: String,
    pub state: CriterionState,
    /// What shows it, or what is missing.
    pub evidence: Option<String>,
    /// From 0.
    pub milestone: usize,
    /// How many tasks had landed when it was found to be met.
    pub met_after: usize,
    pub test: Option<String>,
    pub command: Option<String>,
    /// The plan has named the command, so no opinion overrules it.
    pub is_fixed: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionState {
    /// By a test or a command that the program ran.
    Shown,
    /// In a model's opinion only.
    Reviewed,
    #[default]
    Unmet,
}

/// A criterion as every front gives it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Standing {
    pub text: String,
    pub state: CriterionState,
    pub evidence: Option<String>,
}

impl Criteria {
    pub fn of(design: &Design) -> Self {
        let last = design.milestones.len().saturating_sub(1);
        let criterion = |StatedCriterion { text, check, milestone }: &StatedCriterion| Criterion {
            text: text.clone(),
            milestone: milestone.unwrap_or(1).saturating_sub(1).min(last),
            command: check.clone(),
            is_fixed: check.is_some(),
            ..Criterion::default()
        };
        Self {
            list: design.criteria.iter().map(criterion).collect(),
            are_stated: !design.criteria.is_empty(),
            milestones: design.milestones.clone(),
            notes: design.notes.clone(),
            ..Self::default()
        }
    }

    pub fn unmet(&self) -> impl Iterator<Item = &Criterion> {
        self.list.iter().filter(|criterion| criterion.state == CriterionState::Unmet)
    }

    pub fn met(&self) -> usize {
        self.list.len() - self.unmet().count()
    }

    pub fn are_shown(&self) -> bool {
        self.list.iter().all(|criterion| criterion.state == CriterionState::Shown)
    }

    pub fn has_later_milestone(&self) -> bool {
        self.milestone + 1 < self.milestones.len()
    }
}

impl Criterion {
    pub fn settle(&mut self, state: CriterionState, evidence: &str) {
        (self.state, self.evidence) = (state, Some(title(evidence, 400)).filter(|text| !text.is_empty()));
    }

    pub fn standing(&self) -> Standing {
        Standing { text: self.text.clone(), state: self.state, evidence: self.evidence.clone() }
    }
}

impl std::fmt::Display for Standing {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let evidence = self.evidence.as_ref().map(|text| format!(" ({})", title(text, 200))).unwrap_or_default();
        write!(formatter, "{}: {}{evidence}", label(self.state), title(&self.text, 160))
    }
}

impl Run {
    /// Without stated criteria, the objective is the only one, and stands as the run does.
    pub fn standings(&self) -> Vec<Standing> {
        let mut judged = self.criteria.list.iter().map(Criterion::standing);
        if self.criteria.are_stated {
            return judged.collect();
        }
        let (judged, is_done) = (judged.next(), self.status == Status::Done && !self.was_undone());
        let (state, evidence) = match judged {
            _ if self.verified() => (CriterionState::Shown, self.shown_by()),
            _ if is_done && self.is_needless() => {
                (CriterionState::Shown, self.check.as_ref().map(|it| format!("`{it}` passes")))
            }
            Some(judged) if is_done || judged.state == CriterionState::Unmet => (judged.state, judged.evidence),
            _ if is_done => (CriterionState::Reviewed, Some("by its worker alone".to_owned())),
            _ => (CriterionState::Unmet, None),
        };
        vec![Standing { text: title(&self.objective, 1000), state, evidence }]
    }
}
