//! Builds the rooms, and hands each what it needs.

use std::sync::Arc;

use super::Engine;
use super::audit::Auditor;
use super::briefing::{Briefer, Lessons, Search};
use super::improvement::Improver;
use super::models::{ModelSetup, Models};
use super::plan::Planner;
use super::questions::Questions;
use super::record::{Host, Log, Record};
use super::research::Research;
use super::review::{Reviewer, RunReview};
use super::task::{Feedback, Router, Scheduler, TaskRunner};
use super::tool_loop::{Actions, Toolbox};
use super::verify::{
    Checks, Environment, GapFinder, Gate, Linters, Meter, Preparation, Prover, Smoke, Syntax, TestChanges, Verdict,
};
use super::work_area::WorkArea;
use crate::config::Settings;
use crate::error::Result;
use crate::run::Run;
use crate::tools::remote::Servers;
use crate::workspace::Workspace;

/// A struct literal. The parts before the semicolon are shared, and those after it are the room's own.
macro_rules! room {
    ($room:ident { $($shared:ident),* $(; $($own:ident: $value:expr),*)? }) => {
        $room { $($shared: $shared.clone(),)* $($($own: $value,)*)? }
    };
}

/// The rooms that a run and a chat both have.
pub struct Shared<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub area: Arc<WorkArea<'h>>,
    pub questions: Arc<Questions<'h>>,
    pub search: Arc<Search<'h>>,
    pub environment: Arc<Environment<'h>>,
    pub toolbox: Arc<Toolbox<'h>>,
}

impl<'h> Shared<'h> {
    pub fn open(settings: Settings, run: Run, host: Host<'h>) -> Result<Self> {
        // Stopping this work leaves a chat that started it alive.
        let (host, is_run) = (Host { cancel: host.cancel.child_token(), ..host }, !run.unlisted);
        let setup = ModelSetup::new(&settings, &host.cancel)?;
        crate::tools::refuse_clashing_names(&settings.config.tools, &settings.config.research)?;
        let settings = Arc::new(settings);
        let area = Arc::new(WorkArea::open(settings.clone(), run, host)?);
        let (record, workspace) = (area.record(), area.workspace.clone());
        let log = record.log();
        let models = Arc::new(Models::new(log.clone(), settings.clone(), setup, is_run));
        let questions = Arc::new(Questions::new(log.clone(), record.clone(), settings.clone(), workspace.clone()));
        let search = Arc::new(Search::new(log.clone(), settings.clone(), workspace.clone()));
        let environment = Arc::new(room!(Environment { log, record, settings, workspace, area, questions }));
        let actions =
            room!(Actions { log, record, settings, workspace, area, questions, environment; servers: Servers::new() });
        let toolbox = Arc::new(room!(Toolbox { log, settings, workspace, models, search; actions: Some(actions) }));
        Ok(Self { log, record, settings, workspace, models, area, questions, search, environment, toolbox })
    }
}

impl<'h> Engine<'h> {
    pub fn assemble(settings: Settings, run: Run, host: Host<'h>) -> Result<Self> {
        let Shared { log, record, settings, workspace, models, area, questions, search, environment, toolbox } =
            Shared::open(settings, run, host)?;
        let (strategy, usual_lessons) = (models.strategy, models.tuning().lessons);
        let lessons =
            Arc::new(Lessons::new(log.clone(), record.clone(), settings.clone(), workspace.clone(), usual_lessons));
        let briefer = Arc::new(room!(Briefer { log, record, settings, workspace, models, search, lessons }));
        let checks =
            Arc::new(Checks::new(log.clone(), record.clone(), settings.clone(), workspace.clone(), area.clone()));
        let linters = Arc::new(Linters::new(log.clone(), record.clone(), workspace.clone()));
        let prover = Arc::new(room!(Prover { record, settings, workspace, area, checks; found: Default::default() }));
        let gaps = Arc::new(room!(GapFinder {
            log, record, settings, workspace, area, checks;
            closes_gaps: models.tuning().writes_tests_first, noticed: Default::default()
        }));
        let meter = Arc::new(room!(Meter { record, settings, workspace }));
        let runner = room!(TaskRunner {
            log, record, settings, workspace, models, area, questions, briefer, lessons, toolbox;
            feedback: room!(Feedback { log, record, models, questions, lessons }),
            router: room!(Router { log, record, settings, workspace, models, search, briefer }),
            research: room!(Research { log, record, settings, workspace, models, search, briefer, toolbox }),
            gate: room!(Gate {
                log, record, settings, workspace, area, checks, environment, linters, gaps, meter;
                syntax: room!(Syntax { log, record, settings, area }), smoke: room!(Smoke { workspace, area }),
                strategy: strategy
            })
        });
        let reviewer = room!(Reviewer { log, settings, workspace, models });
        Ok(Self {
            planner: room!(Planner {
                log,
                record,
                settings,
                workspace,
                models,
                area,
                questions,
                search,
                briefer,
                toolbox
            }),
            scheduler: room!(Scheduler { log, record, settings, area, questions; runner: runner }),
            auditor: room!(Auditor { log, record, workspace, models, questions, briefer, toolbox, checks, prover }),
            improver: room!(Improver { log, record, settings, workspace, area, meter; is_lean: models.tuning().lean_prompts }),
            review: room!(RunReview { log, record, settings, workspace, questions, briefer; reviewer: reviewer }),
            test_changes: room!(TestChanges { log, record, settings, workspace, area, questions, checks }),
            preparation: room!(Preparation { log, record, workspace, models, questions, environment, checks }),
            verdict: room!(Verdict { log, record, workspace, area, checks, environment }),
            log,
            record,
            settings,
            models,
            area,
            questions,
            linters,
            checks,
            prover,
            gaps,
        })
    }
}
