//! A run that is killed at any instant, and again while it resumes, ends as an undisturbed one does.
//!
//! `LOOPWRIGHT_TEST_KILLS=200` asks for that many kills in all, and `LOOPWRIGHT_TEST_SEED` for other instants.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::*;

const MODES: [&[&str]; 3] = [&[], &["--commit"], &["--isolate"]];
const MOST_KILLS_OF_A_RUN: usize = 3;
const CHECK: &str = "echo ran > check.out; test -f last.txt";
const APPEND: &str = "echo one >> log.txt; sleep 0.05; echo two >> log.txt; mkdir deep; chmod 755 log.txt";

struct Step {
    task: Value,
    /// Given, if there is one, until the prompt tells of its rejection.
    bad_reply: Option<Reply>,
    reply: Reply,
}

fn steps() -> Vec<Step> {
    let step = |task, reply| Step { task, bad_reply: None, reply };
    let moves =
        json!([{"op": "move", "path": "old.txt", "to": "deep/moved.txt"}, {"op": "delete", "path": "junk.txt"}]);
    let picky = with(write_task("new/answer.txt"), "check", "grep -q right new/answer.txt || ! echo $((6 * 7))x");
    vec![
        step(edit_task("list.txt"), edit("first", "first\nsecond").into()),
        Step { bad_reply: Some(fenced("wrong").into()), ..step(picky, fenced("right").into()) },
        step(with(command_task(), "description", "Append to the log"), shell(APPEND).into()),
        step(with(files_task(), "description", "Move and delete the leftovers"), json!({"operations": moves}).into()),
        Step {
            bad_reply: Some(shell("echo bad >> log.txt; rm list.txt; echo $((6 * 7))x; false").into()),
            ..step(with(command_task(), "description", "Close the log"), shell("echo three >> log.txt").into())
        },
        step(write_task("last.txt"), fenced("last").into()),
    ]
}

fn asks_for(prompt: &str, task: &Value) -> bool {
    prompt.lines().any(|line| line.trim_start_matches("Task: ") == task["description"])
}

/// The model answers from the prompt alone, so that a lost reply changes nothing.
fn prepare(project: &Project) {
    project.write("list.txt", "first\n").write("log.txt", "zero\n").write("old.txt", "old\n").write("junk.txt", "x\n");
    project.init_repository().write("mine.txt", "uncommitted\n");
    let reply = Reply::with(|request| {
        let prompt = request.prompt();
        let step = steps().into_iter().find(|step| asks_for(&prompt, &step.task)).expect("a prompt about no task");
        step.bad_reply.filter(|_| !prompt.contains("42x")).unwrap_or(step.reply)
    });
    for role in ["code_writer", "code_refactor", "command_executor", "file_manager"] {
        project.model.always(role, reply.clone());
    }
}

fn start(project: &Project, mode: &[&str]) -> Running {
    let tasks: Vec<Value> = steps().into_iter().map(|step| step.task).collect();
    project.start_tasks(&tasks, &[&["--check", CHECK], mode].concat())
}

#[derive(Debug, PartialEq)]
struct Ending {
    files: BTreeMap<String, String>,
    /// Names alone, since the index and the first commit hold times.
    repository: Vec<String>,
    status: String,
    /// The tree of each commit on the run's branch.
    commits: String,
    evidence: Value,
}

impl Ending {
    fn of(project: &Project) -> Self {
        let (repository, files): (BTreeMap<_, _>, _) =
            project.checkout().into_iter().partition(|(path, _)| path.starts_with(".git"));
        Self {
            files,
            repository: repository.into_keys().collect(),
            status: project.git(&["status", "--short", "--branch"]),
            commits: project.git(&["log", "--format=%T", "--branches", "--topo-order"]),
            evidence: project.show()["evidence"].clone(),
        }
    }
}

#[derive(Debug, Default)]
struct Tally {
    runs: usize,
    kills: usize,
    /// Kills of a run that was on record and had not ended.
    mid_run: usize,
    of_a_resume: usize,
}

/// Kills and resumes one run until it is done.
fn disturb(project: &Project, mode: &[&str], length: Duration, random: &mut fastrand::Rng, tally: &mut Tally) {
    let (mut is_on_record, mut finished) = (false, Vec::<Value>::new());
    tally.runs += 1;
    for round in 0.. {
        let asked_before = project.model.requests().len();
        let running = if is_on_record {
            project.spawn(&mut project.command(&["resume", "--json"]))
        } else {
            start(project, mode)
        };
        if round < MOST_KILLS_OF_A_RUN {
            let share_left = 1.0 - finished.len() as f64 / (steps().len() + 1) as f64;
            std::thread::sleep(length.mul_f64(random.f64() * share_left));
            running.signal(Signal::KILL);
        }
        let outcome = running.wait();
        for request in &project.model.requests()[asked_before..] {
            let repeated = finished.iter().find(|task| asks_for(&request.prompt(), task));
            assert_eq!(repeated, None, "the model was asked about a finished task");
        }
        if outcome.code.is_some() {
            outcome.exits(0);
            return;
        }
        tally.kills += 1;
        tally.of_a_resume += usize::from(is_on_record);
        is_on_record = project.cli(&["status", "--json"]).exits(0).json()["runs"] != json!([]);
        if is_on_record {
            let run = project.show();
            tally.mid_run += usize::from(run["status"] != "done");
            let done = run["tasks"].as_array().unwrap().iter().filter(|task| task["status"] == "done");
            let done: Vec<Value> = done.cloned().collect();
            assert!(done.len() >= finished.len(), "a finished task was lost");
            finished = done;
        }
    }
}

fn setting(name: &str) -> Option<usize> {
    std::env::var(name).ok().map(|value| value.parse().unwrap())
}

fn survives_kills(mode: &[&str]) {
    let calm = Project::new();
    prepare(&calm);
    let began = Instant::now();
    assert_eq!(start(&calm, mode).wait().exits(0).events_named("attempt_rejected").len(), 2);
    let (length, expected) = (began.elapsed(), Ending::of(&calm));
    let log = if mode.is_empty() { calm.read("log.txt") } else { calm.git(&["show", &(calm.branch() + ":log.txt")]) };
    assert_eq!(log.trim_end(), "zero\none\ntwo\nthree");

    let wanted = setting("LOOPWRIGHT_TEST_KILLS").unwrap_or(1).div_ceil(MODES.len());
    let seed = setting("LOOPWRIGHT_TEST_SEED").unwrap_or(1) * MODES.len() + mode.concat().len();
    let progress = RefCell::new((fastrand::Rng::with_seed(seed as u64), Tally::default()));
    while progress.borrow().1.mid_run < wanted {
        each_confinement(|project| {
            let (random, tally) = &mut *progress.borrow_mut();
            prepare(project);
            disturb(project, mode, length, random, tally);
            assert_eq!(Ending::of(project), expected);
        });
    }
    println!("{mode:?}: {:?}", progress.borrow().1);
}

#[test]
fn a_killed_run_ends_in_the_same_tree() {
    survives_kills(MODES[0]);
}

#[test]
fn a_killed_run_ends_in_the_same_tree_and_commits() {
    survives_kills(MODES[1]);
}

#[test]
fn a_killed_isolated_run_ends_in_the_same_commits() {
    survives_kills(MODES[2]);
}
