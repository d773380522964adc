//! Everything that decides whether work stands: the environment, the checks, the linters, the gate and the verdict.

mod candidates;
mod checks;
mod completion;
mod environment;
mod gaps;
mod gate;
mod installation;
mod linters;
mod meter;
mod packages;
mod preparation;
mod proof;
mod smoke;
mod suite;
mod syntax;
mod test_changes;
mod tests_first;
mod verdict;
mod versions;
mod witnesses;

pub use candidates::Candidates;
pub use checks::{Checks, choose_check};
pub use environment::Environment;
pub use gaps::GapFinder;
pub use gate::{Gate, Rejection};
pub use linters::Linters;
pub use meter::Meter;
pub use preparation::Preparation;
pub use proof::Prover;
pub use smoke::Smoke;
pub use suite::{Suite, Tolerated};
pub use syntax::Syntax;
pub use test_changes::TestChanges;
pub use verdict::Verdict;
pub use witnesses::Testimony;
