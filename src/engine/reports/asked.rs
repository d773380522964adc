//! An open question, with what a person needs to know to answer it.

use serde::Serialize;

use crate::error::Result;
use crate::question::Question;
use crate::run::Run;
use crate::store::Store;
use crate::text::title;

#[derive(Serialize)]
pub struct Asked {
    #[serde(flatten)]
    pub question: Question,
    pub task_description: Option<String>,
    /// The protected files that a yes would release.
    pub lifts: Option<String>,
}

impl Asked {
    /// A run that was stopped asks again when it is resumed.
    pub fn of_run(store: &Store, run: &Run) -> Result<Vec<Self>> {
        let open = store.questions_of(&run.id)?.into_iter().filter(|it| it.answer.is_none() && !run.is_stopped());
        let with_task = |question: Question| {
            let task = question.task.and_then(|id| run.task(id));
            let lifts = question.protected_names().map(str::to_owned);
            Self { task_description: task.map(|state| title(&state.task.description, 200)), lifts, question }
        };
        Ok(open.map(with_task).collect())
    }
}
