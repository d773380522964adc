//! Issues, pull requests and reviews, on a real Gitea and on a mock of GitHub.

mod commands;
mod gitea;
mod github;
mod openapi;
mod polling;
mod site;

use self::site::{OWNER, STRANGER, Site};
use crate::support::*;

const JOB: &str =
    "[[forge]]\nname = 'issues'\nlabel = 'loopwright'\ninterval = '200ms'\ncheck = 'grep -q hello b.txt'\n";

/// A repository whose model writes `b.txt`, which makes the job's check pass.
fn repository() -> Project {
    let project = Project::large();
    project.write("a.txt", "one\n").write("agent.toml", JOB).init_own_repository();
    project.model.always("planner", plan(&[write_task("b.txt")])).always("code_writer", fenced("hello"));
    project
}

fn each_forge(test: impl Fn(&Project, &Site)) {
    let project = repository();
    let mock = github::Mock::start(&project);
    test(&project, &mock.site);
    mock.assert_follows_description();

    let project = repository();
    gitea::Gitea::start(&project).iter().for_each(|gitea| test(&project, &gitea.site));
}

/// Dropping it is `kill -9`.
fn daemon(project: &Project, site: &Site) -> Running {
    let daemon = project.spawn(&mut site.command(project, &["daemon"]));
    daemon.wait_for_log("ready", 1);
    daemon
}

fn run_count(project: &Project) -> usize {
    project.cli(&["status", "--all", "--json"]).exits(0).json()["runs"].as_array().unwrap().len()
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap()
}
