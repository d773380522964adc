//! A worker on a research task: proposes one Markdown file, whose citations have passed the gate.

use super::Engine;
use super::attempt::Attempt;
use super::explorer::Explorer;
use super::research::question_of;
use super::sources::Passage;
use super::worker::Proposal;
use crate::agents::research::{self, Inquiry};
use crate::agents::{Caller, Guidance};
use crate::checklist::{Agent, Task, markdown};
use crate::config::Profile;
use crate::context::Excerpt;
use crate::error::{Error, Result};
use crate::gate::Citations;
use crate::model::Reply;
use crate::path::RelPath;
use crate::run::Source;
use crate::text::{clip, title};
use crate::workspace::FileEdit;

/// The error says what was wrong with the reply.
type Draft = Result<String, String>;

pub(super) struct Scribe<'e> {
    engine: &'e Engine<'e>,
    task: &'e Task,
    agent: Agent,
    /// What a small model is shown, each with its note once that has passed.
    passages: Vec<(Passage, Option<String>)>,
    last_reply: Reply,
    problem: Option<String>,
    samples: u32,
}

impl<'e> Scribe<'e> {
    pub fn new(engine: &'e Engine<'e>, task: &'e Task, agent: Agent) -> Self {
        Self { engine, task, agent, passages: Vec::new(), last_reply: Reply::default(), problem: None, samples: 0 }
    }

    pub fn propose(&mut self, explorer: &mut Explorer, attempt: &mut Attempt) -> Result<Result<Proposal, String>> {
        let engine = self.engine;
        let path = engine.place_for_write_up(self.task, self.agent).map_err(Error::stuck)?;
        let draft = match (engine.choice.profile, self.agent) {
            (Profile::Large, _) => self.write_after_looking(explorer, attempt, &path)?,
            (Profile::Small, Agent::Editor) => self.short_report(&path)?,
            (Profile::Small, _) => self.note_each_source(&path)?,
        };
        self.samples += 1;
        let write = |text: String| FileEdit::Write { path, base: None, content: format!("{text}\n").into_bytes() };
        Ok(draft.map(|text| Proposal::Edits(vec![write(text)])))
    }

    pub fn reject(&mut self, problem: &str) {
        self.problem = Some(problem.to_owned());
    }

    fn write_after_looking(&mut self, explorer: &mut Explorer, attempt: &mut Attempt, path: &RelPath) -> Result<Draft> {
        let engine = self.engine;
        self.last_reply = engine.fitting(|| {
            let (run, room, notes) = (engine.state(), engine.context_bytes(), self.earlier_notes());
            let share = room / 2 / notes.len().max(1);
            let shown = notes.iter().map(|(path, text)| Excerpt::of(path, text, 0..usize::MAX, share).to_string());
            let inquiry = Inquiry {
                guidance: engine.guidance(Some(self.task.id)),
                earlier: run.earlier,
                files: engine.overview(&engine.workspace.files()),
                opened: run.sources.iter().rev().take(100).map(|source| title(&source.to_string(), 300)).collect(),
                ..self.inquiry(shown.collect())
            };
            let mut prompt = research::prompt(&engine.prompts, self.agent, &inquiry)?;
            prompt.resample = self.samples;
            if let Some(problem) = &self.problem {
                prompt.push_correction(&clip(&self.last_reply.text, room / 4), problem, false);
            }
            explorer.converse(attempt, &prompt)
        })?;
        let citations = Citations { opened: &engine.state().sources, document: path };
        Ok(research::read(&self.last_reply, path).and_then(|text| match self.agent {
            Agent::Editor => citations.check_report(&text).map(|()| text),
            _ => citations.check(&text).map(|_| text),
        }))
    }

    fn note_each_source(&mut self, path: &RelPath) -> Result<Draft> {
        self.gather()?;
        let citations = Citations { opened: &self.engine.state().sources, document: path };
        let mut notes = self.heading();
        for at in 0..self.passages.len() {
            let note = match self.passages[at].1.clone() {
                Some(note) => note,
                None => match self.ask_briefly(vec![self.passages[at].0.text.clone()], &citations)? {
                    Ok(note) => note,
                    problem => return Ok(problem),
                },
            };
            notes += &format!("\n\n## {}\n\n{note}", citations.link(&self.passages[at].0.source));
            self.passages[at].1 = Some(note);
        }
        Ok(Ok(notes))
    }

    fn short_report(&mut self, path: &RelPath) -> Result<Draft> {
        let (notes, opened) = (self.earlier_notes(), self.engine.state().sources);
        let cited_in = |(document, text): &(RelPath, String)| Citations { opened: &opened, document }.opened_in(text);
        let mut sources: Vec<Source> = notes.iter().flat_map(cited_in).collect();
        // Their headings are links, which a small model would copy.
        let prose = |text: &str| {
            text.lines().filter(|line| !line.starts_with('#') && !line.is_empty()).collect::<Vec<_>>().join("\n")
        };
        let mut material: Vec<String> = notes.iter().map(|(_, text)| prose(text)).collect();
        if sources.is_empty() {
            self.gather()?;
            (sources, material) =
                self.passages.iter().map(|(passage, _)| (passage.source.clone(), passage.text.clone())).unzip();
        }
        let citations = Citations { opened: &self.engine.state().sources, document: path };
        let listed = citations.opened.iter().filter(|source| sources.contains(source));
        let list: String = listed.map(|source| format!("\n- {}", citations.link(source))).collect();
        Ok(self.ask_briefly(material, &citations)?.and_then(|answer| {
            let body = format!("{answer}\n\n## Sources\n{list}");
            citations.check_report(&body).map(|()| format!("{}\n\n{body}", self.heading()))
        }))
    }

    fn gather(&mut self) -> Result<()> {
        if self.passages.is_empty() {
            let Inquiry { question, task, .. } = self.inquiry(Vec::new());
            let query = match task {
                Some(task) if question.contains(&self.task.description) => task,
                Some(task) => format!("{task}\n{question}"),
                None => question,
            };
            let passages = self.engine.gather_passages(self.task.id, &query)?;
            self.passages = passages.into_iter().map(|passage| (passage, None)).collect();
        }
        if self.passages.is_empty() {
            return Err(Error::stuck(
                "no source was found; name a file in the question, or turn the web on under [research]",
            ));
        }
        Ok(())
    }

    fn ask_briefly(&mut self, material: Vec<String>, citations: &Citations) -> Result<Draft> {
        let (engine, problem) = (self.engine, self.problem.take());
        self.last_reply = engine.fitting(|| {
            let share = engine.context_bytes() * 3 / 4 / material.len().max(1);
            let inquiry = self.inquiry(material.iter().map(|text| clip(text, share)).collect());
            let mut prompt = research::prompt(&engine.prompts, self.agent, &inquiry)?;
            prompt.wants_room = self.last_reply.cut_off;
            if let Some(problem) = &problem {
                prompt.resample = self.samples;
                prompt.push_note(&format!("Note on an earlier try: {}", clip(problem, 400)));
            }
            engine.calls(Some(self.task.id)).call(&prompt)
        })?;
        Ok(research::read(&self.last_reply, citations.document).and_then(|text| citations.check(&text).map(|_| text)))
    }

    fn inquiry(&self, material: Vec<String>) -> Inquiry {
        let run = self.engine.run.lock();
        let only_repeats = question_of(self.task).is_some_and(|question| run.objective.contains(question));
        Inquiry {
            question: run.objective.clone(),
            task: Some(self.task.wording()).filter(|task| !only_repeats && *task != run.objective),
            guidance: Guidance { instructions: run.instructions.clone(), ..Guidance::default() },
            material,
            ..Inquiry::default()
        }
    }

    fn heading(&self) -> String {
        format!("# {}", markdown::plain(&title(&self.engine.run.lock().objective, 200)))
    }

    /// As they are now, with whatever the user has made of them.
    fn earlier_notes(&self) -> Vec<(RelPath, String)> {
        let run = self.engine.state();
        let with_text = |(_, path): (_, &RelPath)| Some((path.clone(), self.engine.workspace.text(path)?));
        run.write_ups().into_iter().filter_map(with_text).collect()
    }
}
