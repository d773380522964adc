//! What a user does with a run that has left a branch: correct it, merge it or discard it.

mod continuing;
mod discarding;
mod merging;
mod status;
mod undoing;

use crate::support::*;

fn repository(profile: Profile) -> Project {
    let project = Project::with_profile(profile);
    project.write("a.txt", "one\n").write(".gitignore", "env/\n").init_own_repository();
    project
}

fn copies(project: &Project) -> usize {
    let workspaces = std::fs::read_dir(project.beside("state/workspaces")).unwrap().flatten();
    workspaces.flat_map(|folder| std::fs::read_dir(folder.path().join("copies"))).flatten().count()
}

/// The ids in one part of the agenda.
#[track_caller]
fn listed(project: &Project, part: &str) -> Vec<String> {
    let status = project.cli(&["status", "--json"]).exits(0).json();
    status["agenda"][part].as_array().unwrap().iter().map(|item| item["run"].as_str().unwrap().to_owned()).collect()
}

fn id_of(outcome: &Outcome) -> String {
    outcome.finished()["run"].as_str().unwrap().to_owned()
}
