//! Where no check decides, a small model's samples vouch for each other: one lands once another does the same.

use std::collections::HashSet;

use crate::engine::work_area::Proposal;
use crate::gate::TextChange;

/// If so many differ, more will hardly agree.
const MAX_CANDIDATES: usize = 4;

/// What a sample does, as far as that can be compared.
#[derive(Debug)]
pub struct Behaviour {
    digest: blake3::Hash,
    lost_lines: usize,
}

impl Behaviour {
    /// The files that a command or file operations leave, whatever their layout.
    pub fn of_effect(files: &[TextChange]) -> Self {
        let outcome = |file: &TextChange| {
            let text: String = file.sides().1.split_whitespace().collect();
            format!("{} {} {text}\n", file.change.path, file.change.after.is_some())
        };
        Self { digest: blake3::hash(files.iter().map(outcome).collect::<String>().as_bytes()), lost_lines: 0 }
    }

    /// What the code gave when it was run, or else the lines that the edit replaces. `None` for a mere addition.
    pub fn of_edit(files: &[TextChange], observed: &str) -> Option<Self> {
        let lost: Vec<&str> = files.iter().flat_map(lost_lines).collect();
        let compared = if observed.is_empty() { &lost.join("\n") } else { observed };
        (!compared.is_empty()).then(|| Self { digest: blake3::hash(compared.as_bytes()), lost_lines: lost.len() })
    }
}

fn lost_lines<'t>(file: &'t TextChange) -> impl Iterator<Item = &'t str> {
    let (before, after) = file.sides();
    let kept: HashSet<&str> = after.lines().map(str::trim).collect();
    before.lines().map(str::trim).filter(move |line| !line.is_empty() && !kept.contains(line))
}

/// One task's samples that have passed the gate.
#[derive(Default)]
pub struct Candidates {
    is_open: bool,
    passed: Vec<(Proposal, Behaviour)>,
    /// It is to be submitted again, and then lands.
    pub chosen: Option<Proposal>,
}

impl Candidates {
    pub fn open() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    /// Whether the proposal may land without being compared.
    pub fn admits(&self, proposal: &Proposal) -> bool {
        !self.is_open || self.passed.iter().any(|(earlier, _)| earlier == proposal)
    }

    pub fn add(&mut self, proposal: Proposal, behaviour: Behaviour) {
        let digest = behaviour.digest;
        let agrees = |(_, other): &(Proposal, Behaviour)| other.digest == digest;
        let is_confirmed = self.passed.iter().any(agrees);
        self.passed.push((proposal, behaviour));
        if is_confirmed {
            self.passed.retain(agrees);
        }
        if is_confirmed || self.passed.len() == MAX_CANDIDATES {
            self.close();
        }
    }

    /// Chooses the one that keeps most of what was there, and of several the first.
    pub fn close(&mut self) {
        let best = self.passed.drain(..).min_by_key(|(_, behaviour)| behaviour.lost_lines);
        (self.is_open, self.chosen) = (false, best.map(|(proposal, _)| proposal).or(self.chosen.take()));
    }
}
