use clap::Args;
use serde_json::json;

use super::{Common, output};
use crate::context::Hit;
use crate::engine::search;
use crate::error::Result;

#[derive(Args)]
pub struct Search {
    /// Words, names, a bug report or a stack trace
    #[arg(required = true)]
    query: Vec<String>,
    /// How many chunks to list
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
}

impl Search {
    pub fn execute(self, common: &Common) -> Result<()> {
        let mut hits = search(&common.settings()?, &self.query.join(" "))?;
        hits.truncate(self.limit);
        if common.json {
            output::print_json(&hits.iter().map(as_json).collect::<Vec<_>>());
        } else if hits.is_empty() {
            output::progress(
                "Nothing shares a word with that. Ignored, secret, binary and minified files are not searched.",
            );
        } else {
            for Hit { path, lines, name, score } in &hits {
                output::print(format!("{score:4.2}  {path}:{}-{}  {name}", lines.start + 1, lines.end).trim_end());
            }
        }
        Ok(())
    }
}

fn as_json(Hit { path, lines, name, score }: &Hit) -> serde_json::Value {
    json!({"path": path, "start_line": lines.start + 1, "end_line": lines.end, "score": score, "name": name})
}
