//! How runs stand and how they ended, for people and for programs. It works from the store alone.

mod actions;
mod agenda;
mod asked;
mod batches;
mod changes;
mod overview;
mod publishing;
mod report;

pub use agenda::{Agenda, AgendaItem};
pub use batches::Batch;
pub use changes::{changed_files, file_change};
pub use overview::{Finished, RunDetails, as_it_stands, diff_of, list_runs, open_questions, true_status, verdict_of};
pub use publishing::{notify_of_question, publish};
pub use report::{current_report, late_warnings, report_of, report_path, verdict};
