//! A worker that is stopped keeps its conversation and its edits, and goes on at its next turn.

use rustix::process::Signal;

use crate::support::*;

const WORKER: &str = "code_refactor";
const LIST: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";
const NO_RETRIES: [&str; 2] = ["--set", "model.retries=0"];

fn project() -> Project {
    let project = Project::large();
    project.write("list.txt", LIST);
    project
}

fn replace(old: &str, new: &str) -> Reply {
    tool_call("edit_file", json!({"path": "list.txt", "old_text": old, "new_text": new}))
}

fn ask() -> Reply {
    tool_call("ask_user", json!({"question": "Which currency?"}))
}

fn outage() -> Reply {
    Reply::raw(503, &[], "down")
}

fn done() -> Reply {
    "DONE".into()
}

fn start(project: &Project, replies: impl IntoIterator<Item = Reply>, more: &[&str]) -> Running {
    project.model.script(WORKER, replies);
    project.start_tasks(&[edit_task("list.txt")], &[&NO_RETRIES, more].concat())
}

/// Runs until the worker's question or an outage pauses it.
fn pause(project: &Project, replies: impl IntoIterator<Item = Reply>) {
    start(project, replies, &[]).wait().exits(3);
}

fn resume(project: &Project) -> Outcome {
    project.cli(&["resume", "--json"])
}

fn messages(project: &Project) -> Vec<Value> {
    let requests = project.model.requests().into_iter().filter(|request| request.role == WORKER);
    requests.map(|request| request.body["messages"].clone()).collect()
}

/// A command that counts its runs in a place that no rollback reaches, and the flags that let it.
fn counter(project: &Project) -> (String, [String; 2]) {
    let folder = project.beside("elsewhere");
    (format!("echo ran >> {}/count", folder.display()), ["--set".into(), format!("sandbox.write=[{folder:?}]")])
}

fn stored(project: &Project, query: &str) -> String {
    let database = rusqlite::Connection::open(project.beside("state/state.db")).unwrap();
    database.query_row(&format!("SELECT CAST(({query}) AS TEXT)"), [], |row| row.get(0)).unwrap()
}

#[test]
fn after_a_stop_a_kill_or_an_outage_the_very_same_request_is_sent_again() {
    for signal in [Some(Signal::INT), Some(Signal::KILL), None] {
        let project = project();
        let (count, flags) = counter(&project);
        let stop = if signal.is_some() { Reply::stall() } else { outage() };
        let replies = [replace("one", "ONE"), call_run(&format!("{count}; echo made > made.txt")), stop, done()];
        let running = start(&project, replies, &[&flags[0], &flags[1]]);
        project.model.wait_for_calls(WORKER, 3);
        signal.into_iter().for_each(|signal| running.signal(signal));
        if running.wait().code.is_some() {
            assert_eq!((project.files(), project.read("list.txt")), (vec!["list.txt".into()], LIST.into()));
        }

        assert_eq!(resume(&project).exits(0).events_named("task_started")[0]["continued"], true);
        assert_eq!([project.read("list.txt"), project.read("made.txt")], [&LIST.replace("one", "ONE"), "made\n"]);
        assert_eq!(project.read("../elsewhere/count"), "ran\n");
        let sent = messages(&project);
        assert_eq!((sent.len(), &sent[2]), (4, &sent[3]));
        assert_eq!(stored(&project, "SELECT count(*) FROM transcripts"), "0");
        project.cli(&["undo"]).exits(0);
        assert_eq!((project.files(), project.read("list.txt")), (vec!["list.txt".into()], LIST.into()));
    }
}

#[test]
fn a_spent_budget_keeps_the_work() {
    let project = project();
    let reads = (1..6).map(|line| tool_call("read_file", json!({"path": "list.txt", "start_line": line})));
    let replies = [replace("one", "ONE")].into_iter().chain(reads).chain([done()]);
    start(&project, replies, &["--set", "budget.task_tokens=6000"]).wait().exits(3);
    assert!(project.model.calls(WORKER) > 1);
    project.cli(&["resume", "--set", "budget.task_tokens=900000"]).exits(0);
    assert_eq!((project.model.calls(WORKER), project.read("list.txt")), (7, LIST.replace("one", "ONE")));
}

#[test]
fn an_answer_is_the_result_of_its_call_and_the_calls_around_it_run_once() {
    let project = project();
    let (count, flags) = counter(&project);
    let calls = [("run", shell(&count)), ("ask_user", json!({"question": "Which?"})), ("run", shell("touch after"))];
    start(&project, [replace("one", "ONE"), Reply::tool_calls(&calls), done()], &[&flags[0], &flags[1]])
        .wait()
        .exits(3);
    project.answer("The krona");
    resume(&project).exits(0);
    let last = project.model.last(WORKER);
    assert_mentions(&last.observations()[2], &["The krona"]);
    assert_eq!(last.prompt().matches("The krona").count(), 1);
    assert_eq!((project.model.calls(WORKER), project.read("../elsewhere/count")), (3, "ran\n".into()));
    assert_eq!((project.files().len(), project.read("list.txt")), (2, LIST.replace("one", "ONE")));
}

#[test]
fn a_command_that_was_cut_short_runs_again_on_the_files_as_it_found_them() {
    let project = project();
    let command = "echo seven >> list.txt; test -e go || { touch begun; sleep 300; }";
    let running = start(&project, [replace("one", "ONE"), call_run(command), done()], &[]);
    project.wait_for_file("begun");
    running.signal(Signal::KILL);
    running.wait();
    project.write("go", "");
    resume(&project).exits(0);
    assert_eq!((project.model.calls(WORKER), project.read("list.txt")), (3, LIST.replace("one", "ONE") + "seven\n"));
}

#[test]
fn an_answer_whose_check_was_stopped_is_checked_again_and_not_asked_for_again() {
    let project = project();
    let check = "if grep -q TWO list.txt && ! test -e go; then touch begun; sleep 300; fi; grep -q TWO list.txt";
    let running = start(&project, [replace("one", "ONE"), edit("two", "TWO").into()], &["--check", check]);
    project.wait_for_file("begun");
    running.signal(Signal::INT);
    running.wait().exits(130);
    project.write("go", "");
    assert_eq!(resume(&project).exits(0).finished()["evidence"], "red_to_green");
    assert_eq!((project.model.calls(WORKER), project.read("list.txt")), (2, LIST.replace("one\ntwo", "ONE\nTWO")));
}

#[test]
fn rejected_tries_still_count_and_can_be_reapplied() {
    let project = project();
    let task = with(edit_task("list.txt"), "check", "grep -q ONE list.txt && grep -q TWO list.txt");
    let replies = [edit("one", "ONE").into(), outage(), tool_call("reapply", json!({})), done()];
    project.model.script(WORKER, replies);
    project.run_tasks(&[task], &[&NO_RETRIES[..], &["--set", "limits.attempts=2"]].concat()).exits(3);
    assert_eq!(resume(&project).exits(1).events_named("attempt_rejected")[0]["attempt"], 2);
    let sent = messages(&project);
    assert_eq!((sent.len(), &sent[1]), (4, &sent[2]));
    assert_mentions(&project.model.last(WORKER).observations()[0], &["back in list.txt"]);
}

#[test]
fn a_deletion_stays_meant() {
    let project = project();
    project.write("junk.txt", "junk\n");
    pause(&project, [tool_call("delete_file", json!({"path": "junk.txt"})), outage(), done()]);
    assert!(project.path("junk.txt").exists());
    assert!(resume(&project).exits(0).events_named("attempt_rejected").is_empty());
    assert_eq!(project.files(), ["list.txt"]);
}

#[test]
fn what_the_user_changed_meanwhile_is_merged_and_no_rewrite_from_memory_undoes_it() {
    let project = project();
    let from_memory = tool_call("write_file", json!({"path": "list.txt", "content": LIST.replace("one", "ONE")}));
    pause(&project, [replace("one", "ONE"), outage(), from_memory, done()]);
    project.write("list.txt", LIST.replace("six", "mine"));
    resume(&project).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("one", "ONE").replace("six", "mine"));
    assert_mentions(&project.model.last(WORKER).prompt(), &["Someone else changed list.txt", "read all of it"]);
    project.cli(&["undo"]).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("six", "mine"));
}

#[test]
fn a_whole_file_that_is_written_from_the_old_prompt_is_merged() {
    let project = project();
    pause(&project, [tool_call("list_files", json!({})), outage(), fenced(&LIST.replace("three", "THREE")).into()]);
    project.write("list.txt", LIST.replace("six", "mine"));
    resume(&project).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("three", "THREE").replace("six", "mine"));
}

#[test]
fn where_edits_overlap_the_users_stands_and_the_model_is_shown_its_own() {
    let project = project();
    let others = call_run("echo made > made.txt; echo theirs > new.txt; mkdir deep; touch deep/a");
    pause(&project, [replace("one", "ONE"), others, outage(), edit("mine", "mine too").into()]);
    project.write("list.txt", LIST.replace("one", "mine")).write("new.txt", "mine\n").write("deep", "a file\n");
    project
        .model
        .script(WORKER, [tool_call("read_file", json!({"path": "list.txt"})), edit("mine", "mine too").into()]);
    let outcome = resume(&project).exits(0).mentions(&["changed while the run waited"]);
    assert!(outcome.events_named("attempt_rejected").is_empty());
    assert_eq!(project.read("list.txt"), LIST.replace("one", "mine too"));
    assert_eq!(["new.txt", "deep", "made.txt"].map(|name| project.read(name)), ["mine\n", "a file\n", "made\n"]);
    assert_mentions(&project.model.last(WORKER).prompt(), &["no longer in the files", "+ONE", "+theirs"]);
}

#[test]
fn other_tasks_do_not_see_the_edits_that_wait() {
    let project = project();
    project.model.script(WORKER, [replace("one", "ONE"), ask(), done()]);
    project.model.always("code_writer", file("list.txt", &edit("six", "SIX")));
    let other = with(independent(write_task("other.txt")), "check", "! grep -q ONE list.txt");
    project.run_tasks(&[edit_task("list.txt"), other], &[]).exits(3);
    assert_eq!((project.task_statuses()[1].as_str(), project.read("list.txt")), ("done", LIST.replace("six", "SIX")));
    project.answer("Any");
    resume(&project).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("six", "SIX").replace("one", "ONE"));
}

#[test]
fn what_was_undone_meanwhile_is_done_anew() {
    let project = project();
    project
        .model
        .script(WORKER, [edit("six", "SIX").into(), replace("one", "ONE"), outage(), edit("six", "6").into(), done()]);
    let second = with(edit_task("list.txt"), "description", "Go on");
    project.run_tasks(&[edit_task("list.txt"), second], &NO_RETRIES).exits(3);
    project.cli(&["undo"]).exits(0);
    resume(&project).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("one", "ONE").replace("six", "6"));
}

#[test]
fn the_edits_outlast_the_pruning_of_other_runs() {
    let project = project();
    project.write("agent.toml", "[retention]\ndays = 0\nruns = 1\n");
    let paused = start(&project, [replace("one", "ONE"), outage(), done()], &[]).wait().exits(3).finished();
    project.model.always("code_writer", fenced("text"));
    for name in ["a.txt", "b.txt", "c.txt"] {
        project.run_tasks(&[write_task(name)], &[]).exits(0);
    }
    project.cli(&["resume", paused["run"].as_str().unwrap()]).exits(0);
    assert_eq!(project.read("list.txt"), LIST.replace("one", "ONE"));
}

#[test]
fn an_instruction_reaches_a_worker_that_is_under_way() {
    let project = project();
    pause(&project, [replace("one", "ONE"), outage(), replace("two", "TWO"), done()]);
    project.cli(&["tell", "Leave the last line alone"]).exits(0);
    resume(&project).exits(0);
    assert_eq!(project.model.last(WORKER).prompt().matches("Leave the last line alone").count(), 1);
}

#[test]
fn reasoning_and_its_signature_outlast_a_resume() {
    let project = project();
    let details = json!([{"type": "reasoning.text", "index": 0, "text": "hmm", "signature": "signed"}]);
    let call = json!({"index": 0, "id": "1", "function": {"name": "list_files", "arguments": "{}"}});
    let choice = json!({"delta": {"reasoning_details": details, "tool_calls": [call]}, "finish_reason": "tool_calls"});
    let stream = format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [choice]}));
    pause(&project, [Reply::raw(200, &[("Content-Type", "text/event-stream")], &stream), outage(), done()]);
    project.model.always(WORKER, edit("one", "ONE"));
    resume(&project).exits(0);
    assert_eq!(messages(&project)[2][2]["reasoning_details"], details);
}

#[test]
fn only_masked_text_is_stored_and_no_mask_is_run_or_written() {
    const SECRET: &str = "canary-7731-Zq8xLw";
    let project = project();
    project.init_repository();
    project.write(".env", format!("API_TOKEN={SECRET}\n")).write("list.txt", format!("token {SECRET}\n{LIST}"));
    let calls = [("ask_user", json!({"question": "Which?"})), ("run", shell(&format!("touch {SECRET}")))];
    let copy = file("copy.txt", &fenced("token [REDACTED]"));
    pause(&project, [replace("one", "ONE"), Reply::tool_calls(&calls), copy.into(), edit("two", "TWO").into()]);
    let transcript = stored(&project, "SELECT group_concat(entry) FROM transcripts");
    assert!(transcript.contains("token [REDACTED]") && !transcript.contains(SECRET));
    project.answer("Any");
    assert_mentions(&resume(&project).exits(0).rejection(), &["stands for a secret"]);
    assert_mentions(&project.model.last(WORKER).observations()[2], &["masked"]);
    assert!(!project.path("copy.txt").exists() && !project.path(SECRET).exists());
    assert_mentions(&project.read("list.txt"), &[SECRET]);
}

#[test]
fn twice_the_turns_store_no_more_than_twice_the_bytes_and_every_prompt_can_be_shown() {
    let bytes = |turns: usize| {
        let project = project();
        let write = |turn| json!({"path": format!("{turn}.txt"), "content": format!("line {turn}\n").repeat(100)});
        pause(&project, (0..turns).map(|turn| tool_call("write_file", write(turn))).chain([outage()]));
        let shown = project.cli(&["show", "--calls", "--json"]).exits(0).json();
        let length = |messages: &Value| messages.as_array().unwrap().len();
        let lengths: Vec<_> = shown["calls"].as_array().unwrap().iter().map(|call| length(&call["messages"])).collect();
        assert_eq!(lengths, messages(&project)[..turns].iter().map(length).collect::<Vec<_>>());
        let sum =
            "(SELECT sum(length(entry || contents)) FROM transcripts) + (SELECT sum(length(messages)) FROM calls)";
        stored(&project, sum).parse::<usize>().unwrap()
    };
    assert!(bytes(24) < bytes(12) * 2);
}

#[test]
fn the_planner_goes_on_too() {
    let project = project();
    let read = tool_call("read_file", json!({"path": "list.txt"}));
    project.model.script("planner", [read, ask(), plan(&[edit_task("list.txt")]).into()]);
    project.model.always(WORKER, edit("one", "ONE"));
    project.run("Update the list", &[]).exits(3);
    project.answer("The krona");
    resume(&project).exits(0);
    let seen = project.model.last("planner").observations();
    assert_eq!((project.model.calls("planner"), seen.len()), (3, 2));
    assert_mentions(&seen.concat(), &["three", "The krona"]);
}
