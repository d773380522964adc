//! Calls, tokens and cost in words.

use crate::events::Spending;
use crate::store::Breakdown;
use crate::text::counted;

pub fn spending(Spending { usage, cost }: Spending) -> String {
    let cost = cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
    format!("{}, {} tokens{cost}", counted(usage.calls as usize, "model call"), usage.tokens())
}

pub fn breakdown(parts: &Breakdown) -> String {
    let task = |id: Option<_>| id.map_or("no task".to_owned(), |id| format!("task {id}"));
    [
        table("task", parts.task.iter().map(|row| (task(row.task), row.spending)).collect()),
        table("role", parts.role.iter().map(|row| (row.role.clone(), row.spending)).collect()),
        table("model", parts.model.iter().map(|row| (row.model.clone(), row.spending)).collect()),
    ]
    .concat()
}

fn table(heading: &str, rows: Vec<(String, Spending)>) -> String {
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count().min(60)).max() else { return String::new() };
    let rows: String = rows.iter().map(|(name, spent)| format!("\n  {name:width$}  {}", spending(*spent))).collect();
    format!("\nBy {heading}{rows}")
}
