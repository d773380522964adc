//! The JSON API that the daemon serves, and its guard.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::support::*;

/// A project whose model writes `out.txt`.
fn project() -> Project {
    let project = Project::new();
    project.model.always("planner", plan(&[write_task("out.txt")])).always("code_writer", fenced("out"));
    project
}

/// Returns the run's path.
#[track_caller]
fn start_run(web: &Web, request: Value) -> String {
    format!("/runs/{}", web.post("/runs", request).is(201).json()["run"].as_str().unwrap())
}

#[track_caller]
fn wait_for_status(web: &Web, run: &str, status: &str) -> Value {
    web.wait_until(run, |shown| shown["status"] == status)
}

#[track_caller]
fn act(web: &Web, run: &str, act: &str) -> Value {
    web.call("POST", &format!("{run}/{act}"), "application/json", b"").is(200).json()
}

#[test]
fn the_page_is_open_and_the_api_needs_the_token_and_its_own_host_and_origin() {
    let project = project();
    let web = Web::start(&project, &[]);
    let page = web.raw("GET", "/", &[], b"").is(200);
    let headers = ["default-src 'self'", "frame-ancestors 'none'", "nosniff", "no-referrer", "no-store"];
    assert_mentions(&page.head, &[&headers[..], &["text/html"]].concat());
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/assets")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let kinds = [(".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")];
        let response = web.raw("GET", &format!("/assets/{name}"), &[], b"");
        match kinds.iter().find(|(end, _)| name.ends_with(end)) {
            Some((_, kind)) => assert_mentions(&response.is(200).head, &[kind]),
            None => response.refuses(404, &["route"]),
        }
    }

    for target in ["/api/info", "/api/changes", "/api/nothing", "/api/info?token=", "/api/info?token=wrong"] {
        let response = web.raw("GET", target, &[("Authorization", "Bearer wrong")], b"");
        assert_mentions(&response.head, &headers);
        response.refuses(401, &["token", "loopwright web"]);
    }
    let info = format!("/api/info?token={}", web.token);
    for host in ["localhost:9000", "[::1]:9000", "127.0.0.1"] {
        let own = web.raw("GET", &info, &[("Host", host), ("Origin", &format!("http://{host}"))], b"");
        assert_eq!(own.is(200).json()["workspace"], json!(project.workspace()));
    }
    for target in ["/", &info] {
        for host in ["site.invalid", "localhost.site.invalid", "127.0.0.1:1@site.invalid", ""] {
            web.raw("GET", target, &[("Host", host)], b"").refuses(403, &["host"]);
        }
        for origin in ["http://site.invalid", "null", "http://127.0.0.1:1"] {
            web.raw("GET", target, &[("Origin", origin)], b"").refuses(403, &["origin"]);
        }
    }
}

#[test]
fn bad_requests_are_refused_in_one_form_and_queue_nothing() {
    let project = project();
    let web = Web::start(&project, &[]);
    let send = |method, path, body: &str| web.call(method, path, "application/json", body.as_bytes());
    send("POST", "/runs", "{").refuses(400, &["json"]);
    send("POST", "/runs", &"[".repeat(100_000)).refuses(400, &["json"]);
    send("POST", "/runs", &" ".repeat((1 << 20) + 1)).refuses(413, &["1 MiB"]);
    web.call("POST", "/runs", "text/plain", b"{}").refuses(415, &["application/json"]);
    web.post("/runs", json!({})).refuses(400, &["objective"]);
    web.post("/runs", json!({"objective": " "})).refuses(400, &["empty"]);
    web.post("/runs", json!({"objective": "Go", "allow_edit": ["*"]})).refuses(400, &["allow_edit"]);
    web.post("/runs", json!({"objective": "Go", "isolate": true})).refuses(400, &["git"]);
    for workspace in [json!(""), json!("."), json!("/\u{0}"), json!(project.beside("absent"))] {
        web.post("/runs", json!({"objective": "Go", "workspace": workspace})).refuses(400, &["folder"]);
    }
    send("GET", "/runs?limit=-1", "").refuses(400, &["limit"]);
    send("DELETE", "/runs", "").refuses(405, &["method"]);
    send("GET", "/nothing", "").refuses(404, &["route"]);
    for path in ["/runs/absent", "/runs/absent/diff", "/runs/absent/events", "/runs/..%2Fweb/events"] {
        send("GET", path, "").refuses(404, &["no run"]);
    }
    for path in ["/runs/absent/stop", "/runs/absent/resume", "/runs/absent/undo", "/runs/absent/tell"] {
        web.post(path, json!({"text": "Go"})).refuses(404, &["no run"]);
    }
    web.post("/questions/7/answer", json!({"text": "yes"})).refuses(404, &["no question 7"]);
    web.post("/questions/seven/answer", json!({"text": "yes"})).refuses(400, &["seven"]);
    assert_eq!(web.get("/runs")["runs"], json!([]));
}

#[test]
fn the_token_is_private_survives_a_restart_and_stays_out_of_the_log() {
    let project = project();
    project.cli(&["web"]).exits(1).mentions(&["no daemon", "loopwright daemon"]);
    let web = Web::start(&project, &[]);
    assert_eq!(project.cli(&["web"]).exits(0).stdout, format!("http://127.0.0.1:{}/?token={}\n", web.port, web.token));
    assert!(!project.cli(&["daemon"]).exits(2).stderr.contains("token"));
    assert_eq!(project.beside("state/web.token").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let _open = web.follow("/changes", &[]);
    web.daemon.signal(Signal::TERM);
    assert_mentions(&web.daemon.wait().exits(0).stderr, &[&web.link]);
    assert!(!project.read("../state/daemon.log").contains(&web.token));
    let again = Web::start(&project, &[]);
    assert_eq!(again.token, web.token);
    drop(again);
    project.cli(&["web"]).exits(1);
    project.write("../state/web.token", "");
    assert_eq!(Web::start(&project, &[]).token.len(), 64);
}

#[test]
fn schedules_run_though_the_port_is_taken_or_the_page_is_off() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("web.port={}", taken.local_addr().unwrap().port());
    for (setting, warnings) in [(&*port, 1), ("web.enabled=false", 0)] {
        let project = project();
        project.write("agent.toml", "[[schedule]]\nname = 'often'\ncron = '* * * * * *'\nobjective = 'Write'");
        let daemon = project.spawn(&mut project.command(&["daemon", "--set", "web.enabled=true", "--set", setting]));
        project.wait_for_file("out.txt");
        project.cli(&["web"]).exits(1);
        daemon.signal(Signal::TERM);
        assert_eq!(daemon.wait().exits(0).stderr.matches("cannot listen on port").count(), warnings);
    }
}

#[test]
fn a_run_is_started_followed_shown_and_undone() {
    let project = project();
    let web = Web::start(&project, &[]);
    let run = start_run(&web, json!({"objective": "Write the file", "check": "test -f out.txt"}));
    let is_last = |data: &Value| data["event"] == "run_finished";
    let mut events = web.follow(&format!("{run}/events"), &[]).until(|sent| is_last(&sent.data));
    events.retain(|sent| sent.name.is_empty());
    assert_eq!(events[0].data["event"], "run_started");
    assert!(events.iter().all(|sent| sent.data["at"].is_string()) && events.is_sorted_by_key(|sent| sent.id));
    let third = events[2].id.unwrap().to_string();
    for (query, headers) in [(&*third, &[][..]), ("0", &[("Last-Event-ID", &*third)])] {
        let rest = web.follow(&format!("{run}/events?after={query}"), headers).until(|sent| is_last(&sent.data));
        assert_eq!((rest[0].id, rest.len()), (events[3].id, events.len() - 3));
    }

    web.wait_until(&run, |shown| shown["in_queue"] == false);
    let mut shown = web.get(&run);
    shown.as_object_mut().unwrap().remove("in_queue");
    assert_eq!(shown, project.show());
    assert_eq!(shown["verdict"], "`test -f out.txt` failed before and passes now.");
    assert_eq!(web.get("/runs?limit=5")["runs"], project.cli(&["status", "--all", "--json"]).json()["runs"]);
    assert_mentions(web.get(&format!("{run}/diff"))["diff"].as_str().unwrap(), &["+out"]);
    for (act, body) in [("stop", json!({})), ("resume", json!({})), ("tell", json!({"text": "More"}))] {
        web.post(&format!("{run}/{act}"), body).refuses(409, &["run"]);
    }
    assert_eq!(act(&web, &run, "undo")["files"], json!(["out.txt"]));
    assert!(!project.path("out.txt").exists());
    assert_eq!(act(&web, &run, "undo")["undone"], false);
    assert_eq!(project.read("out.txt"), "out\n");
}

#[test]
fn a_streaming_reply_is_seen_without_its_secrets_and_the_run_is_told_stopped_and_resumed() {
    let project = Project::new();
    project.write("../elsewhere/.env", "PW=canary-4471\n").write("agent.toml", "check = 'false'");
    project.model.always("planner", plan(&[write_task("out.txt")]));
    project.model.script("code_writer", [Reply::stall_after("Using canary-4471 and canary-44"), fenced("out").into()]);
    let web = Web::start(&project, &[]);
    let run = start_run(&web, json!({"objective": "Use canary-4471", "workspace": project.beside("elsewhere")}));
    let mut feed = web.follow(&format!("{run}/events"), &[]);
    let live =
        feed.until(|sent| sent.name == "live" && sent.data["text"].as_str().is_some_and(|text| !text.is_empty()));
    assert_eq!(live.last().unwrap().data, json!({"role": "code_writer", "text": "Using [REDACTED] and "}));

    web.post(&format!("{run}/resume"), json!({})).refuses(409, &["running"]);
    web.post(&format!("{run}/tell"), json!({"text": " "})).refuses(400, &["empty"]);
    web.post(&format!("{run}/tell"), json!({"text": "x".repeat(8001)})).refuses(413, &["8 kB"]);
    web.post(&format!("{run}/tell"), json!({"text": "Be brief with canary-4471"})).is(200);
    assert_eq!(act(&web, &run, "stop")["status"], "paused");
    feed.until(|sent| sent.name == "live" && sent.data.is_null());
    assert_eq!(project.beside("state/live").read_dir().unwrap().count(), 0);

    act(&web, &run, "resume");
    let shown = wait_for_status(&web, &run, "done");
    assert_eq!((&shown["objective"], &shown["check"]), (&json!("Use [REDACTED]"), &Value::Null));
    assert_mentions(&project.model.last("code_writer").prompt(), &["Be brief with [REDACTED]"]);
    assert_eq!(project.read("../elsewhere/out.txt"), "out\n");
}

#[test]
fn a_run_from_a_terminal_gains_no_approval_by_resuming_and_goes_on_when_answered() {
    let project = project();
    project.cli(&["run", "Write the file"]).exits(3);
    project.write("../daemon.toml", "[questions]\nplan = { default = 'yes' }");
    let web = Web::start(&project, &["--config", "../daemon.toml"]);
    let question = web.get("/questions")[0].take();
    let run = format!("/runs/{}", question["run"].as_str().unwrap());
    let mut feed = web.follow(&format!("{run}/events"), &[]);
    feed.until(|sent| sent.data["event"] == "run_finished");
    act(&web, &run, "resume");
    let resumed = feed.until(|sent| sent.data["event"] == "run_finished").pop().unwrap();
    assert_eq!(resumed.data["status"], "paused");
    assert_eq!(web.get("/questions"), json!([question]));
    assert!(!project.path("out.txt").exists());

    let answer = format!("/questions/{}/answer", question["id"]);
    assert_eq!(web.post(&answer, json!({"text": "all"})).is(200).json()["answer"], "all");
    web.post(&answer, json!({"text": "no"})).refuses(409, &["not open"]);
    wait_for_status(&web, &run, "done");
    assert_eq!(project.read("out.txt"), "out\n");
}

#[test]
fn a_long_run_is_sent_whole_and_shown_without_reading_its_events() {
    let project = project();
    let id = project.run("Write the file", &[]).exits(0).finished()["run"].take();
    let add = r#"WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 10000)
        INSERT INTO events (run, at, event) SELECT ?1, '', json_object('event', 'unknown', 'n', n) FROM counter"#;
    rusqlite::Connection::open(project.beside("state/state.db")).unwrap().execute(add, [id.as_str()]).unwrap();
    let (web, run) = (Web::start(&project, &[]), format!("/runs/{}", id.as_str().unwrap()));
    // It would fail on these events if it parsed them.
    assert_eq!(web.get(&run)["status"], "done");
    let events = web.follow(&format!("{run}/events"), &[]).until(|sent| sent.data["n"] == 10_000);
    assert!(events.iter().filter_map(|sent| sent.data["n"].as_u64()).eq(1..=10_000));
}

#[test]
fn streams_are_limited_in_number_and_a_closed_one_frees_its_place() {
    let project = project();
    let web = Web::start(&project, &[]);
    let ask = || web.call("HEAD", "/changes", "text/plain", b"").status;
    let mut open: Vec<_> = (0..64).map(|_| web.follow("/changes", &[])).collect();
    assert_eq!(ask(), 429);
    open.pop();
    wait_for("a free place", || (ask() == 200).then_some(()));
}

#[test]
fn changes_tell_of_new_settings_and_of_a_killed_run() {
    let project = Project::new();
    project.write(".env", "PW=canary-4471\n").write("agent.toml", "");
    project.model.always("code_writer", Reply::stall());
    let terminal = project.start_tasks(&[write_task("out.txt")], &[]);
    let web = Web::start(&project, &[]);
    let listed = web.wait_until("/runs", |listed| listed["runs"][0]["status"] == "running");
    let run = format!("/runs/{}", listed["runs"][0]["run"].as_str().unwrap());
    let mut events = web.follow(&format!("{run}/events"), &[]);
    events.until(|sent| sent.data["role"] == "code_writer" && sent.name == "live");
    let mut changes = web.follow("/changes", &[]);
    assert_eq!(changes.until(|sent| sent.name == "changed")[0].data, json!({}));

    drop(terminal);
    changes.until(|_| web.get(&run)["status"] == "paused");
    events.until(|sent| sent.name == "live" && sent.data.is_null());

    let schedule = "name = 'yearly'\ncron = '0 9 1 1 *'\ntimezone = 'Asia/Tokyo'\nobjective = 'Try canary-4471'";
    project.write("agent.toml", format!("[[schedule]]\n{schedule}"));
    changes.until(|_| web.get("/schedules") != json!([]));
    let listed = web.get("/schedules")[0].take();
    assert_eq!((&listed["objective"], &listed["timezone"]), (&json!("Try [REDACTED]"), &json!("Asia/Tokyo")));
    let next = listed["next"].as_array().unwrap();
    assert!(next.len() == 3 && next.iter().all(|time| time.as_str().unwrap().ends_with("-01-01T00:00:00Z")));
}
