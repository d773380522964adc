//! The usual test runners: how each is asked for a report, and how that is read.

mod bun;
mod cargo;
mod ctest;
mod dotnet;
mod folder;
mod go;
mod javascript;
mod junit;
mod jvm;
mod narrowing;
mod nested;
mod python;
mod report;
mod rspec;
mod steps;
#[cfg(test)]
mod tests;
mod xml;

pub use folder::ReportFolder;
pub use narrowing::{with_named_tests, with_tests_near};
pub use nested::flattened;
pub use report::Report;
pub use steps::Steps;

const RUNNERS: &[Runner] = &[
    python::PYTEST,
    python::UNITTEST,
    javascript::JEST_AND_VITEST,
    javascript::NO_TEST_FILES,
    javascript::MOCHA_AND_NODE,
    bun::BUN,
    go::GO,
    cargo::LIBTEST,
    cargo::NEXTEST,
    jvm::MAVEN,
    jvm::GRADLE,
    ctest::CTEST,
    rspec::RSPEC,
    dotnet::DOTNET,
];

struct Runner {
    /// A check may reach its runner through any script, so none of these changes the check's own words.
    hooks: &'static [Hook],
    source: Source,
    /// `None` where the text is no such report.
    read: fn(&str) -> Option<Report>,
    /// A pattern for output that tells of trouble which its report leaves out.
    trouble: Option<&'static str>,
}

/// In its shell code, `$reports` is the folder for reports.
enum Hook {
    /// Runs before the check.
    Shell(&'static str),
    /// Runs in place of a program, and may change the arguments that the program then gets.
    Shim {
        program: &'static str,
        code: &'static str,
    },
    File {
        name: &'static str,
        text: &'static str,
    },
}

enum Source {
    /// The files in the folder for reports whose names end so.
    Folder(&'static str),
    /// The check's output, for a runner that has no stable machine-readable form.
    Output,
    /// The XML files that a build tool writes below each folder that has one of its manifests.
    Build {
        manifests: &'static [&'static str],
        folders: &'static [&'static str],
        /// A word of the check or its output that shows that it ran, if it keeps the reports of tests that are up to date.
        keeps_reports: Option<&'static str>,
    },
}
