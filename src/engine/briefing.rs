//! Chooses what a worker sees: its file, what earlier tasks made, the tests, and whatever else matters.

use super::Engine;
use crate::agents::code::Target;
use crate::agents::{Briefing, Guidance, relevance};
use crate::checklist::TaskId;
use crate::config::Profile;
use crate::context::{Excerpt, Hit, Packer, file_list};
use crate::edit::{Neighbour, TextFile};
use crate::error::Result;
use crate::events::Event;
use crate::intent::Intent;
use crate::path::RelPath;
use crate::run::{Run, TaskState};
use crate::syntax::Language;
use crate::text::{clip, mentions, title};

/// Chunks that the relevance prompt scores lower are left out.
const MIN_RELEVANCE: f32 = 3.0;

impl Engine<'_> {
    /// What the worker is asked to do. A small model's descriptions lose detail, so there it is the
    /// part of the objective that concerns the task's file.
    pub(super) fn assignment(&self, run: &Run, state: &TaskState) -> (String, Option<String>) {
        let task = &state.task;
        if run.given_checklist && run.objective.contains(&task.description) {
            return (task.wording(), None);
        }
        let planned: Vec<&TaskState> = run.tasks.iter().filter(|other| !other.is_repair).collect();
        let files: Vec<RelPath> = planned.iter().filter_map(|other| other.task.path()).collect();
        let mut on_this_file = files.iter().filter(|file| Some(file.as_str()) == task.file_path.as_deref());
        let own_words = match (planned.len(), on_this_file.next(), on_this_file.next()) {
            _ if self.choice.profile == Profile::Large || run.given_checklist || task.context.is_some() => None,
            (1, ..) => Some(run.objective.clone()),
            (_, Some(file), None) => Intent::of(&run.objective).about(file, &files),
            _ => None,
        };
        own_words.map_or_else(
            || (task.wording(), Some(run.objective.clone()).filter(|objective| *objective != task.description)),
            |words| (words, None),
        )
    }

    pub(super) fn brief(&self, state: &TaskState, path: Option<&RelPath>) -> Result<(Briefing, Option<Target>)> {
        let (run, room, files, profile) =
            (self.state(), self.context_bytes(), self.workspace.files(), self.choice.profile);
        let (task, objective) = self.assignment(&run, state);
        let failure = if state.is_repair { run.latest.as_ref() } else { run.baseline.as_ref() }
            .filter(|check| !check.passed)
            .map(|check| check.output.as_str());
        let query = format!(
            "{task}\n{}\n{}",
            objective.as_deref().unwrap_or_default(),
            clip(failure.unwrap_or_default(), 1500)
        );
        let mut packer = Packer::new(room);

        let mut target = path.map(|path| self.show_target(path, &query, &mut packer)).transpose()?;
        // A small model that is shown its own wrong file writes it out again.
        let starts_over = profile == Profile::Small
            && state.is_repair
            && path.is_some_and(|path| Language::of(path).is_some() && run.created().contains(path));
        let current = packer.take_new().pop().filter(|_| !starts_over);
        if let Some(path) = path.filter(|_| profile == Profile::Small) {
            self.show_tests(&run, path, &files, &query, &mut packer)?;
        }
        let tests = packer.take_new();
        self.show_earlier_work(&run, state, path, &mut packer);
        self.show_the_rest(state, &files, &query, &mut packer)?;
        if let Some(target) = target.as_mut().filter(|_| profile == Profile::Small) {
            target.neighbours = Some(self.neighbours(&target.path, &files));
        }
        self.emit(Event::ContextChosen { task: state.task.id, chunks: packer.seen() })?;

        let recent = run
            .landed()
            .into_iter()
            .filter(|done| profile == Profile::Large || done.output.is_some())
            .rev()
            .take(profile.pick(2, 30));
        let mut progress: Vec<String> = recent
            .map(|done| {
                let printed =
                    done.output.as_ref().map(|output| format!(", which printed:\n{}", clip(output, room / 10)));
                title(&done.task.description, 160) + &printed.unwrap_or_default()
            })
            .collect();
        progress.reverse();
        let later = run.pending().filter(|other| other.task.id != state.task.id).take(profile.pick(0, 30));
        let briefing = Briefing {
            guidance: self.guidance(Some(state.task.id)),
            shown: packer.seen().into_iter().map(|chunk| chunk.path).filter(|path| packer.shows_whole(path)).collect(),
            check: run.check.clone().filter(|_| profile == Profile::Large),
            own_check: state.task.check.clone().filter(|_| profile == Profile::Large),
            id: state.task.id,
            later: later.map(|other| format!("{}. {}", other.task.id, title(&other.task.description, 160))).collect(),
            earlier: run.earlier.clone(),
            files: self.overview(&files),
            excerpts: packer.take_new().iter().map(Excerpt::to_string).collect(),
            tests: tests.iter().map(Excerpt::without_imports).collect(),
            failure: failure
                .filter(|_| (state.is_repair && !starts_over) || profile == Profile::Large)
                .map(|output| clip(output, room / 10)),
            current: current.as_ref().map(Excerpt::to_string),
            objective,
            progress,
            task,
        };
        Ok((briefing, target))
    }

    /// It is sent again with each turn, and a model that wants more can list a folder.
    pub(super) fn overview(&self, files: &[RelPath]) -> String {
        const MAX_BYTES: usize = 4000;
        file_list(files, MAX_BYTES.min(self.context_bytes() / 6))
    }

    /// What the project and the user have said about how to work.
    pub(super) fn guidance(&self, task: Option<TaskId>) -> Guidance {
        const MAX_GUIDE_BYTES: usize = 32_000;
        let file = self.workspace.resolve("AGENTS.md").ok().filter(|path| !path.is_secret());
        let guide = file.and_then(|path| self.workspace.text(&path)).unwrap_or_default();
        let run = self.run.lock();
        let allowed = run.permits.iter().filter(|permit| permit.task == task && permit.allowed == Some(true));
        let allowed = allowed.map(|permit| format!("you may run exactly this command: {}", permit.script));
        Guidance {
            guide: clip(guide.trim(), (self.context_bytes() / 4).min(MAX_GUIDE_BYTES)),
            instructions: run.instructions.iter().cloned().chain(allowed).collect(),
        }
    }

    /// The whole file where it is short enough, else the chunk that the query points at.
    fn show_target(&self, path: &RelPath, query: &str, packer: &mut Packer) -> Result<Target> {
        let bytes = self.workspace.read(path);
        let text = bytes.as_deref().and_then(TextFile::decode).map(|file| file.text).unwrap_or_default();
        let limit = packer.room() * self.choice.profile.pick(2, 3) / 5;
        // A small model has to write out all that it is shown.
        let whole_limit = if Language::of(path).is_some() { self.choice.profile.pick(limit / 2, limit) } else { limit };
        let hits = if text.len() > whole_limit { self.rank(std::slice::from_ref(path), query)? } else { Vec::new() };
        let lines = hits.into_iter().next().map_or(0..usize::MAX, |hit| hit.lines);
        let excerpt = Excerpt::of(path, &text, lines, limit);
        let shown = excerpt.lines.clone();
        packer.add(excerpt, "the task's file", None);
        Ok(Target { path: path.clone(), bytes, shown, neighbours: None })
    }

    /// The test that is about the task's file, or the part of it that the query points at.
    fn show_tests(
        &self,
        run: &Run,
        target: &RelPath,
        files: &[RelPath],
        query: &str,
        packer: &mut Packer,
    ) -> Result<()> {
        let is_only_task = run.tasks.iter().filter(|state| !state.is_repair).count() == 1;
        let concerns_target = |path: &&RelPath| {
            is_only_task || self.workspace.text(path).is_some_and(|text| mentions(&text, target.stem()))
        };
        let tests: Vec<RelPath> = files
            .iter()
            .filter(|path| path.is_test() && *path != target && Language::of(path).is_some())
            .filter(concerns_target)
            .cloned()
            .collect();
        let best = self.rank(&tests, &format!("{query}\n{target}"))?.into_iter().next();
        if let Some((hit, text)) = best.and_then(|hit| self.workspace.text(&hit.path).map(|text| (hit, text))) {
            let limit = self.context_bytes() / 4;
            packer.add(
                Excerpt::of(&hit.path, &text, if text.len() <= limit { 0..usize::MAX } else { hit.lines }, limit),
                "its test",
                None,
            );
        }
        Ok(())
    }

    fn show_earlier_work(&self, run: &Run, state: &TaskState, target: Option<&RelPath>, packer: &mut Packer) {
        let mut earlier = run.landed();
        earlier.sort_by_key(|done| std::cmp::Reverse((state.task.depends_on.contains(&done.task.id), done.landed)));
        let paths = earlier.iter().flat_map(|done| &done.changes).map(|change| &change.path).chain(&run.earlier_files);
        let limit = self.context_bytes() / self.choice.profile.pick(16, 8);
        for path in
            paths.filter(|path| Some(*path) != target && !path.is_secret()).take(self.choice.profile.pick(4, 20))
        {
            if let Some(text) = self.workspace.text(path).filter(|_| !packer.has(path)) {
                packer.add(Excerpt::digest(path, &text, limit), "made by an earlier task", None);
            }
        }
    }

    /// Everything, if it fits. Otherwise a lexical shortlist, as the relevance prompt scores it.
    fn show_the_rest(&self, state: &TaskState, files: &[RelPath], query: &str, packer: &mut Packer) -> Result<()> {
        let is_small = self.choice.profile == Profile::Small;
        let mut hits = self.rank(files, query)?;
        // Whatever a small model is shown, it tends to copy.
        let floor = hits.first().filter(|_| is_small).map_or(0.0, |best| best.score / 3.0);
        let is_wanted = |path: &RelPath| !is_small || !(packer.has(path) || path.is_test());
        hits.retain(|hit| is_wanted(&hit.path) && !packer.shows(&hit.path, &hit.lines));
        let is_close = |path: &RelPath| {
            !is_small || mentions(query, path.name()) || hits.iter().any(|hit| hit.path == *path && hit.score >= floor)
        };
        let matters =
            |path: &&RelPath| !is_small || mentions(query, path.name()) || hits.iter().any(|hit| hit.path == **path);
        let unseen = files.iter().filter(|path| is_wanted(path) && !packer.shows_whole(path)).filter(matters);
        let (room, mut total) = (self.choice.profile.pick(packer.room() / 2, packer.room()), 0);
        let texts = unseen.filter_map(|path| Some((path, self.workspace.text(path)?))).take_while(|(_, text)| {
            total += text.len();
            total <= room
        });
        let wholes: Vec<Excerpt> = texts.map(|(path, text)| Excerpt::whole(path, &text)).collect();
        if total <= room {
            wholes
                .into_iter()
                .filter(|excerpt| is_close(&excerpt.path))
                .for_each(|excerpt| packer.add(excerpt, "it fits", None));
            return Ok(());
        }
        let excerpt_of =
            |hit: &Hit| Some(Excerpt::of(&hit.path, &self.workspace.text(&hit.path)?, hit.lines.clone(), room / 3));
        let mut scored = Vec::new();
        for excerpt in
            hits.iter().filter(|hit| hit.score >= floor).take(self.choice.profile.pick(3, 8)).filter_map(excerpt_of)
        {
            let score = relevance::score(
                &self.calls(Some(state.task.id)),
                &title(&state.task.wording(), 600),
                &excerpt.to_string(),
            )?;
            scored.push((score.unwrap_or(MIN_RELEVANCE), excerpt));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (score, excerpt) in scored.into_iter().filter(|(score, _)| *score >= MIN_RELEVANCE) {
            packer.add(excerpt, "relevant", Some(score));
        }
        Ok(())
    }

    fn neighbours(&self, target: &RelPath, files: &[RelPath]) -> Vec<Neighbour> {
        const MOST: usize = 30;
        let beside = files.iter().filter(|path| {
            *path != target && path.parent() == target.parent() && path.extension() == target.extension()
        });
        let beside =
            beside.filter(|path| Language::of(path).is_some() && !(path.is_test() && path.extension() == "py"));
        let neighbour =
            |path: &RelPath| Some(Neighbour { module: path.stem().to_owned(), text: self.workspace.text(path)? });
        // In a package, a bare module name is not how its neighbours are imported.
        if beside.clone().any(|path| path.name() == "__init__.py") {
            Vec::new()
        } else {
            beside.take(MOST).filter_map(neighbour).collect()
        }
    }
}
