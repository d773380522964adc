use clap::Args;
use serde_json::json;

use super::view::Console;
use super::{Common, output};
use crate::context::Hit;
use crate::engine::{Engine, search};
use crate::error::Result;

/// With `--score`, this many chunks are rated: `--limit`, but no fewer or more than these.
const SHORTLIST: (usize, usize) = (8, 32);

#[derive(Args)]
pub struct Search {
    /// Words, names, a bug report or a stack trace
    #[arg(required = true)]
    query: Vec<String>,
    /// How many chunks to list
    #[arg(long, default_value_t = 10, value_name = "N")]
    limit: usize,
    /// Let the model rate the best chunks from 0 to 10, and list them in that order
    #[arg(long)]
    score: bool,
}

impl Search {
    pub fn execute(self, common: &Common) -> Result<()> {
        let query = self.query.join(" ");
        let mut hits = search(&common.settings()?, &query, output::warn)?;
        let found_none = hits.is_empty();
        if self.score && !found_none && self.limit > 0 {
            hits.truncate(self.limit.clamp(SHORTLIST.0, SHORTLIST.1));
            hits = rated(common, &query, hits)?;
        }
        hits.truncate(self.limit);
        if common.json {
            output::print_json(&hits.iter().map(as_json).collect::<Vec<_>>());
        } else if found_none {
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

fn rated(common: &Common, query: &str, hits: Vec<Hit>) -> Result<Vec<Hit>> {
    // Never as JSON: standard output holds the list alone.
    let console = Console::new(false);
    let rated = Engine::onlooker(common.settings()?, "search", console.host()?)?.rate(query, hits);
    console.hide_live();
    let rated = rated?;
    let unrated = rated.iter().filter(|(_, score)| score.is_none()).count();
    if unrated > 0 {
        output::progress(&format!("The model gave no score for {unrated} of {} chunks; they count as 0.", rated.len()));
    }
    Ok(rated.into_iter().map(|(hit, score)| Hit { score: score.unwrap_or(0.0), ..hit }).collect())
}

fn as_json(Hit { path, lines, name, score }: &Hit) -> serde_json::Value {
    json!({"path": path, "start_line": lines.start + 1, "end_line": lines.end, "score": score, "name": name})
}
