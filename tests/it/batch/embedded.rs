use super::*;

fn daemon(project: &Project) -> Running {
    project.spawn(&mut project.command(&["daemon"]))
}

#[test]
fn each_repository_gets_one_branch_and_the_batch_is_one_table() {
    let project = project();
    let remotes = ["first", "second", "third"].map(|name| remote(&project, name));
    let list = format!("\u{feff}# ours\r\n../second.git\r\n\r\n  {}  \r\n{}/\r\n", remotes[2], remotes[0]);
    project.write("../list.txt", list);
    let before = project.tree();
    let runs = add(&project, &["--repo", &remotes[0], "--repos", "../list.txt"]);
    assert_eq!(runs.len(), 3);
    project.cli(&["status"]).exits(0).mentions(&["Count on", "3 queued"]);

    let _daemon = daemon(&project);
    for (run, remote) in runs.iter().zip(&remotes) {
        row(&project, run, is_pushed);
        assert_delivered(&project, remote, run);
    }
    let table =
        project.cli(&["status", "--all"]).exits(0).mentions(&["3 verified", &format!("loopwright/{}", runs[1])]);
    assert_eq!(table.stdout.lines().count(), 5, "{}", table.stdout);
    project.cli(&["show", &runs[0], "--diff"]).exits(0).mentions(&["+three"]);
    project.cli(&["merge", &runs[0]]).exits(2).mentions(&[&remotes[0]]);
    assert_eq!(project.tree(), before);
}

#[test]
fn only_the_harmless_settings_of_a_repository_apply() {
    let project = project();
    let settings = "check = 'grep -q three c.txt'\nsetup = 'false'\nallow_edit = ['**']\nworkspace = '..'\n\
        [model]\nname = 'theirs'\n[sandbox]\nbackend = 'none'\n[commands]\nallow = ['curl']\ndeny = ['make']\n";
    project.commit_file("agent.toml", settings).commit_file(".env", "LLM_MODEL_ID=theirs\n");
    let remote = remote(&project, "theirs");
    project.git(&["rm", "-q", "agent.toml", ".env"]);
    project.write("agent.toml", "check = 'false'");
    let added = project.cli(&["add", "Count on", "--json", "--repo", &remote]).exits(0).json();
    let run = added["runs"][0]["run"].as_str().unwrap();

    let _daemon = daemon(&project);
    row(&project, run, is_pushed);
    assert_delivered(&project, &remote, run);
    let shown = project.cli(&["show", run, "--json", "--report"]).exits(0).json();
    assert_eq!(shown["check"], "grep -q three c.txt");
    assert_mentions(shown["model"].as_str().unwrap(), &["scripted"]);
    let left_out = ["not trusted", "setup", "workspace", "model", "sandbox", "commands.allow"];
    assert_mentions(shown["report_text"].as_str().unwrap(), &left_out);
}

#[test]
fn a_repository_that_is_away_or_lacks_the_ref_holds_up_no_other() {
    let project = project();
    let without = remote(&project, "without");
    project.git(&["tag", "start"]);
    let (away, there) = (project.beside("away.git").to_string_lossy().into_owned(), remote(&project, "there"));
    let runs = add(&project, &["--repo", &away, "--repo", &without, "--repo", &there, "--ref", "start"]);

    let _daemon = daemon(&project);
    assert_mentions(&row(&project, &runs[0], |row| row["status"] == "paused")["reason"].to_string(), &["away.git"]);
    assert_mentions(&row(&project, &runs[1], |row| row["status"] == "failed")["reason"].to_string(), &["no commit"]);
    row(&project, &runs[2], is_pushed);
    remote(&project, "away");
    row(&project, &runs[0], is_pushed);
}

#[test]
fn a_push_that_is_refused_is_owed_until_it_works() {
    let project = project();
    let remote = remote(&project, "strict");
    project.git(&["-C", &remote, "config", "receive.hideRefs", "refs/heads/loopwright"]);
    let run = &add(&project, &["--repo", &remote])[0];
    project.cli(&["resume", run]).exits(3).mentions(&["the push has to wait"]);
    project.cli(&["status"]).exits(0).mentions(&["unpushed", "rejected"]);

    project.git(&["-C", &remote, "config", "--unset", "receive.hideRefs"]);
    project.cli(&["resume", run]).exits(0).mentions(&["It was pushed"]);
    assert_delivered(&project, &remote, run);
}

#[test]
fn a_batch_is_stopped_as_one() {
    let project = project();
    let remotes = ["first", "second"].map(|name| remote(&project, name));
    add(&project, &["--repo", &remotes[0], "--repo", &remotes[1]]);
    let status = project.cli(&["status", "--json"]).exits(0).json();
    project.cli(&["stop", status["batches"][0]["batch"].as_str().unwrap()]).exits(0).mentions(&["2 runs"]);
    project.cli(&["status"]).exits(0).mentions(&["2 paused"]);
    project.cli(&["stop", "batch-none"]).exits(2);
}

#[test]
fn a_bad_address_queues_nothing_and_a_login_is_not_shown() {
    let project = project();
    let good = remote(&project, "good");
    for bad in
        ["https://me:hunter2-secret@code.example/me/it", "https://hunter2-secret@code.example/it", "me/it", "a: b"]
    {
        let refused = project.cli(&["add", "Count on", "--repo", &good, "--repo", bad]).exits(2);
        assert!(!refused.stderr.contains("hunter2"));
    }
    project.cli(&["add", "Count on", "--repo=--upload-pack=x:y"]).exits(2);
    project.write("../empty.txt", "# none\n").cli(&["add", "Count on", "--repos", "../empty.txt"]).exits(2);
    project.cli(&["status", "--all"]).exits(0).mentions(&["No runs"]);
}

#[test]
fn a_queue_that_a_project_names_is_not_contacted_without_trust() {
    let project = Project::untrusted();
    project.write("agent.toml", "[queue]\naddress = '127.0.0.1:1'\n");
    for command in [&["status"][..], &["questions"], &["show", "270101-unknown"]] {
        project.cli(command).exits(2).mentions(&["queue.address", "trust"]);
    }
}

#[cfg(not(feature = "temporal"))]
#[test]
fn a_build_without_temporal_says_how_to_get_it() {
    let project = project();
    let remote = remote(&project, "it");
    project.write("agent.toml", "[queue]\naddress = '127.0.0.1:1'\n");
    project.cli(&["add", "Count on", "--repo", &remote]).exits(2).mentions(&["--features temporal"]);
    project.cli(&["worker"]).exits(2).mentions(&["--features temporal"]);
}
