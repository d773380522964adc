//! The saved conversations behind the page's chat.

use rustix::process::Signal;

use crate::support::*;

fn project() -> Project {
    let project = Project::large();
    project.write("notes.txt", "the rate is seven\n");
    project.model.always("planner", plan(&[write_task("out.txt")])).always("code_writer", fenced("new"));
    project
}

/// Returns its path.
#[track_caller]
fn begin(web: &Web, kind: &str) -> String {
    format!("/conversations/{}", web.post("/conversations", json!({"kind": kind})).is(201).json()["id"])
}

fn send(web: &Web, path: &str, text: &str) -> Response {
    web.post(&format!("{path}/messages"), json!({"text": text}))
}

#[track_caller]
fn at_rest(web: &Web, path: &str) -> Value {
    web.wait_until(path, |shown| shown["busy"] == false)
}

#[track_caller]
fn ask(web: &Web, path: &str, text: &str) -> Value {
    send(web, path, text).is(202);
    at_rest(web, path)
}

fn texts(shown: &Value) -> Vec<&str> {
    shown["messages"].as_array().unwrap().iter().map(|message| message["text"].as_str().unwrap()).collect()
}

fn is_on_disk(project: &Project, words: &str) -> bool {
    let files = ["state.db", "state.db-wal", "daemon.log"].map(|name| project.beside("state").join(name));
    files.iter().flat_map(std::fs::read).any(|bytes| String::from_utf8_lossy(&bytes).contains(words))
}

#[test]
fn a_chat_calls_tools_is_redacted_and_is_remembered_across_a_restart() {
    let project = project();
    project.write(".env", "PW=canary-4471\n");
    project.model.script("chat", [call_run("cat notes.txt; touch stray"), "**Seven.**".into(), "Yes.".into()]);
    let (web, before) = (Web::start(&project, &[]), project.tree());
    let (chat, unused) = (begin(&web, "chat"), begin(&web, "tutor"));
    let shown = ask(&web, &chat, "Rate of canary-4471?");
    assert_eq!(texts(&shown), ["Rate of [REDACTED]?", "**Seven.**"]);
    assert_eq!([&shown["error"], &shown["learner"]], [&Value::Null; 2]);
    let answer = &shown["messages"][1];
    assert_eq!([&answer["number"], &answer["speaker"]], [&json!(2), &json!("assistant")]);
    assert_mentions(&answer["blocks"].to_string(), &["strong", "\"Seven.\""]);
    assert_mentions(&project.model.last("chat").observations()[0], &["rate is seven"]);
    assert_eq!((project.tree(), is_on_disk(&project, "canary-4471")), (before, false));

    web.daemon.signal(Signal::TERM);
    web.daemon.wait().exits(0);
    let web = Web::start(&project, &[]);
    assert_eq!(texts(&ask(&web, &chat, "Sure?"))[2..], ["Sure?", "Yes."]);
    assert_mentions(&project.model.last("chat").prompt(), &["Rate of", "**Seven.**", "Sure?"]);
    let listed = web.get("/conversations");
    assert_eq!([&listed[0]["title"], &listed[1]["title"], &listed[1]["kind"]], ["Rate of [REDACTED]?", "", "tutor"]);
    assert_eq!(web.get(&unused)["learner"]["name"], "learner");
    assert_eq!(project.cli(&["status", "--json"]).json()["runs"], json!([]));
}

#[test]
fn a_turn_streams_can_be_stopped_and_only_so_many_go_at_once() {
    let project = project();
    project.model.always("chat", Reply::stall_after("So far so good "));
    let web = Web::start(&project, &[]);
    let chats = [(); 4].map(|()| begin(&web, "chat"));
    let mut feed = web.follow(&format!("{}/events", chats[0]), &[]);
    chats[..3].iter().for_each(|chat| drop(send(&web, chat, "Hello").is(202)));
    send(&web, &chats[0], "Again").refuses(409, &["still", "stop"]);
    send(&web, &chats[3], "Hello").refuses(429, &["3 other"]);
    feed.until(|sent| sent.name == "live" && sent.data["text"] == "So far so good ");
    let shown = web.get(&chats[0]);
    assert_eq!([&shown["busy"], &shown["error"]], [&json!(true), &Value::Null]);

    let mut changes = web.follow("/changes", &[]);
    changes.until(|_| true);
    web.post(&format!("{}/stop", chats[0]), json!({})).is(202);
    changes.until(|_| true);
    feed.until(|sent| sent.data.is_null());
    let shown = at_rest(&web, &chats[0]);
    assert_eq!(texts(&shown), ["Hello", "So far so good\n\n*Stopped here.*"]);
    assert_mentions(&shown["error"].to_string(), &["stopped"]);

    web.daemon.signal(Signal::TERM);
    web.daemon.wait().exits(0);
    project.run_tasks(&[write_task("out.txt")], &[]).exits(0);
}

#[test]
fn a_message_outlives_a_failed_turn_and_a_killed_daemon() {
    let project = project();
    project.model.script("chat", [Reply::raw(402, &[], "no credit"), Reply::stall(), "Here.".into()]);
    let web = Web::start(&project, &[]);
    let chat = begin(&web, "chat");
    assert_mentions(&ask(&web, &chat, "First")["error"].to_string(), &["credit", "send your message again"]);
    send(&web, &chat, "Second").is(202);
    project.model.wait_for_calls("chat", 2);
    web.daemon.signal(Signal::KILL);
    web.daemon.wait();

    let web = Web::start(&project, &[]);
    assert_mentions(&web.get(&chat)["error"].to_string(), &["daemon stopped"]);
    let shown = ask(&web, &chat, "Third");
    assert_eq!((texts(&shown), &shown["error"]), (vec!["First", "Second", "Third", "Here."], &Value::Null));
    let prompt = project.model.last("chat").prompt();
    assert_eq!(["First", "Second", "Third"].map(|word| prompt.contains(word)), [false, false, true]);
}

#[test]
fn a_chat_queues_runs_and_only_reads_while_one_holds_the_workspace() {
    let (project, hold) = (project(), Hold::default());
    project.write("agent.toml", "[[tools]]\nname = 'deploy'\ndescription = 'Deploys'\ncommand = 'touch deployed'\n");
    project.model.always("code_writer", hold.before(fenced("new")));
    let start = tool_call("start_run", json!({"objective": "Write it again"}));
    let read = tool_call("read_file", json!({"path": "notes.txt"}));
    project.model.script("chat", [call_run("touch stray"), read, "Seven.".into(), start, "Starting.".into()]);
    let web = Web::start(&project, &[]);
    let chat = begin(&web, "chat");
    let run_of = |shown: Value, place: usize| format!("/runs/{}", shown["messages"][place]["run"].as_str().unwrap());
    let run = run_of(ask(&web, &chat, "/run Write out.txt"), 1);
    hold.meanwhile(|| {
        assert_eq!(texts(&ask(&web, &chat, "Which rate?"))[3], "Seven.");
        let request = project.model.last("chat");
        assert_eq!(request.offered_tools(), ["read_file", "list_files", "search", "find_code", "outline", "start_run"]);
        assert_mentions(&request.prompt(), &["is running", "there is no tool \"run\"", "rate is seven"]);
        assert_eq!(web.get(&run)["status"], "running");
    });
    web.wait_until(&run, |shown| shown["status"] == "done");
    assert_eq!(project.files(), ["agent.toml", "notes.txt", "out.txt"]);
    assert_eq!(web.get(&run_of(ask(&web, &chat, "Once more"), 5))["objective"], "Write it again");
    assert_mentions(&ask(&web, &chat, "/run")["error"].to_string(), &["no run was queued", "empty"]);
}

#[test]
fn deleting_stops_the_turn_and_leaves_none_of_the_text() {
    let project = project();
    let search = tool_call("search", json!({"pattern": "walrus-pattern"}));
    project.model.script("chat", ["Kept.".into(), search, "walrus-answer".into(), Reply::stall()]);
    let web = Web::start(&project, &[]);
    let (other, chat) = (begin(&web, "chat"), begin(&web, "chat"));
    ask(&web, &other, "Keep me");
    ask(&web, &chat, &"walrus-question ".repeat(1000));
    send(&web, &chat, "walrus-again").is(202);
    project.model.wait_for_calls("chat", 4);
    assert!(is_on_disk(&project, "walrus"));
    web.call("DELETE", &chat, "application/json", b"").is(204);
    assert!(!is_on_disk(&project, "walrus"));
    web.call("GET", &chat, "application/json", b"").refuses(404, &["no conversation"]);
    assert_eq!(texts(&web.get(&other)), ["Keep me", "Kept."]);
    assert_ne!(begin(&web, "chat"), chat);
}

#[test]
fn deleting_a_lesson_erases_the_tutors_prompts() {
    let project = project();
    project.model.always("exercise_writer", "No exercise comes to mind.");
    let web = Web::start(&project, &[]);
    let lesson = begin(&web, "tutor");
    web.post(&format!("{lesson}/messages"), json!({"text": "walruses", "action": "exercise"})).is(202);
    assert_eq!(texts(&at_rest(&web, &lesson))[0], "A new exercise, please: walruses");
    assert!(is_on_disk(&project, "comes to mind"));
    web.call("DELETE", &lesson, "application/json", b"").is(204);
    assert!(!is_on_disk(&project, "comes to mind"));
}

#[test]
fn bad_input_is_refused_and_saves_nothing() {
    let project = project();
    let web = Web::start(&project, &[]);
    web.post("/conversations", json!({"kind": "quiz"})).refuses(400, &["tutor"]);
    web.post("/conversations", json!({"kind": "tutor", "learner": " "})).refuses(400, &["name"]);
    let (chat, lesson) = (begin(&web, "chat"), begin(&web, "tutor"));
    send(&web, "/conversations/99", "Hello").refuses(404, &["99"]);
    send(&web, &chat, " \n").refuses(400, &["empty"]);
    send(&web, &chat, &"x".repeat(32_001)).refuses(400, &["32 kB"]);
    web.post(&format!("{chat}/messages"), json!({"action": "hint"})).refuses(400, &["lesson"]);

    let hand_in = format!("{lesson}/hand-in");
    let files = |path: &str, base64: &str| json!({"files": [{"path": path, "base64": base64}]});
    web.call("POST", &hand_in, "application/zip", b"no zip").refuses(400, &["zip"]);
    web.call("POST", &hand_in, "text/plain", b"x").refuses(415, &["application/zip"]);
    web.post(&hand_in, files("../a.py", "eA==")).refuses(400, &["leaves the folder"]);
    web.post(&hand_in, files("a.py", "?")).refuses(400, &["a.py", "base64"]);
    web.post(&format!("{chat}/hand-in"), files("a.py", "eA==")).refuses(400, &["lesson"]);
    assert_eq!([&web.get(&chat)["messages"], &web.get(&lesson)["messages"]], [&json!([]); 2]);

    // More than any other route takes.
    web.post(&hand_in, files("work/a.py", &"eHh4".repeat(300_000))).is(202);
    assert_eq!(texts(&at_rest(&web, &lesson))[0], "I hand in 1 file: a.py");
    web.post(&format!("{lesson}/messages"), json!({"text": "", "action": "hint"})).is(202);
    assert!(texts(&at_rest(&web, &lesson)).contains(&"A hint, please."));
}
