use super::salvage::Salvaged;
use super::{Common, open_store, output};
use crate::error::Result;
use crate::question::QuestionKind;

pub fn execute(common: &Common) -> Result<()> {
    Salvaged::load(common)?.workspace()?;
    let mut questions = open_store()?.unanswered()?;
    let shared = common.shared_listings();
    questions.extend(shared.iter().flatten().flat_map(|listing| listing.questions.clone()));
    if common.json {
        output::print_json(&questions);
    } else if questions.is_empty() && shared.is_ok() {
        output::print("No question is open.");
    }
    for question in questions.iter().filter(|_| !common.json) {
        let choices = match question.kind {
            QuestionKind::Worker => "Answer in your own words".to_owned(),
            QuestionKind::Plan => "yes · no · or say what to change".to_owned(),
            QuestionKind::Review => "fix · accept · abort · or say what to fix".to_owned(),
            kind => kind.choices().replacen("Enter", "yes", 1),
        };
        output::print(&format!("Question {} (run {}): {}\n  {choices}", question.id, question.run, question.text));
    }
    shared.map(drop)
}
