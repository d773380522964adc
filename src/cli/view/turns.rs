//! Keeps tasks that run side by side from talking over a question or each other.

use crate::checklist::TaskId;
use crate::events::Event;

#[derive(Default)]
pub struct Turns {
    /// The question whose prompt is on the screen.
    pub posed: Option<i64>,
    held: Vec<Event>,
    active: Vec<TaskId>,
}

impl Turns {
    /// The events that may be shown now.
    pub fn admit(&mut self, event: &Event) -> Vec<Event> {
        self.held.push(event.clone());
        self.posed.take_if(|posed| match event {
            Event::QuestionAnswered { id, .. } => id == posed,
            event => matches!(event, Event::RunFinished { .. }),
        });
        if self.posed.is_some() { Vec::new() } else { std::mem::take(&mut self.held) }
    }

    /// While several tasks are under way, each indented line says whose it is.
    pub fn attribute(&mut self, event: &Event, text: Option<String>) -> Option<String> {
        match event {
            Event::TaskStarted { task, .. } if !self.active.contains(task) => self.active.push(*task),
            Event::TaskDone { task, .. }
            | Event::TaskFailed { task, .. }
            | Event::TaskDropped { task: Some(task), .. } => {
                self.active.retain(|other| other != task);
                return text;
            }
            _ => {}
        }
        let text = text?;
        let task = (self.active.len() > 1).then(|| serde_json::json!(event)["task"].as_u64()).flatten();
        Some(
            task.filter(|_| console::strip_ansi_codes(&text).starts_with("  "))
                .map_or(text.clone(), |task| format!("  [{task}]{}", text.replacen("  ", " ", 1))),
        )
    }
}
