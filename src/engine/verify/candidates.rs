//! Where no check decides, a small model's samples vouch for each other: one lands once another does the same.

use std::collections::{HashMap, HashSet};

use crate::engine::work_area::Proposal;
use crate::gate::TextChange;

/// What a sample does, as far as that can be compared.
#[derive(Debug)]
pub struct Behaviour {
    digest: blake3::Hash,
    /// How many words it adds and removes.
    size: usize,
}

impl Behaviour {
    /// The files that a command or file operations leave, whatever their layout.
    pub fn of_effect(files: &[TextChange]) -> Self {
        let outcome = |file: &TextChange| {
            let text: String = file.sides().1.split_whitespace().collect();
            format!("{} {} {text}\n", file.change.path, file.change.after.is_some())
        };
        Self { digest: blake3::hash(files.iter().map(outcome).collect::<String>().as_bytes()), size: 0 }
    }

    /// The numbers that it sets, what the code gave when it was run, or else the lines that the edit replaces.
    /// `None` for a mere addition, unless it `has_rival`: an earlier sample that did more.
    pub fn of_edit(files: &[TextChange], observed: &str, has_rival: bool) -> Option<Self> {
        if files.iter().all(TextChange::changes_only_digits) {
            return Some(Self::of_effect(files));
        }
        let lost: Vec<&str> = files.iter().flat_map(lost_lines).collect();
        let compared = if observed.is_empty() { &lost.join("\n") } else { observed };
        (has_rival || !compared.is_empty())
            .then(|| Self { digest: blake3::hash(compared.as_bytes()), size: files.iter().map(changed_words).sum() })
    }
}

fn lost_lines<'t>(file: &'t TextChange) -> impl Iterator<Item = &'t str> {
    let (before, after) = file.sides();
    let kept: HashSet<&str> = after.lines().map(str::trim).collect();
    before.lines().map(str::trim).filter(move |line| !line.is_empty() && !kept.contains(line))
}

fn changed_words(file: &TextChange) -> usize {
    let mut balance = HashMap::<&str, isize>::new();
    for (text, sign) in [(file.sides().0, -1), (file.sides().1, 1)] {
        text.split_whitespace().for_each(|word| *balance.entry(word).or_default() += sign);
    }
    balance.values().map(|count| count.unsigned_abs()).sum()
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
        !self.is_open || self.has_passed(proposal)
    }

    pub fn has_passed(&self, proposal: &Proposal) -> bool {
        self.passed.iter().any(|(earlier, _)| earlier == proposal)
    }

    pub fn count(&self) -> usize {
        self.passed.len()
    }

    /// Once half of them agree, the smaller of the first and the last of those is chosen. Among many, two may agree by chance.
    pub fn add(&mut self, proposal: Proposal, behaviour: Behaviour) {
        let alike: Vec<_> = self.passed.iter().filter(|(_, earlier)| earlier.digest == behaviour.digest).collect();
        match alike.first().filter(|_| 2 * (alike.len() + 1) > self.passed.len()) {
            Some((earlier, Behaviour { size, .. })) => {
                self.chosen = Some(if behaviour.size < *size { proposal } else { earlier.clone() });
                (self.is_open, self.passed) = (false, Vec::new());
            }
            None => self.passed.push((proposal, behaviour)),
        }
    }

    /// For when the tries are spent. A lone sample is chosen, but several that all differ are guesses.
    pub fn close(&mut self) {
        let passed = std::mem::take(&mut self.passed);
        let lone = (passed.len() == 1).then(|| passed.into_iter().next()).flatten();
        (self.is_open, self.chosen) = (false, lone.map(|(proposal, _)| proposal).or(self.chosen.take()));
    }
}
