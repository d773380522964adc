//! The daemon's log and its service file.

use std::fs;

use crate::support::*;

#[test]
fn the_log_rotates_and_can_be_json() {
    let project = Project::new();
    project.write("agent.toml", "[log]\nmax_kb = 1\nkeep = 1\n");
    project.write("../state/daemon.log", "x".repeat(1020)).write("../state/daemon.log.1", "oldest");
    let daemon = project.spawn(project.command(&["daemon", "--json"]).env("LOOPWRIGHT_LOG", "info"));
    let log = || fs::read_to_string(project.beside("state/daemon.log")).ok();
    wait_for("the first line", || log().filter(|log| log.contains("ready")));
    daemon.signal(rustix::process::Signal::TERM);
    let said = daemon.wait().exits(0).stderr;
    assert!(said.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["time"].is_string()));
    assert_eq!([log().unwrap(), project.read("../state/daemon.log.1")], [said, "x".repeat(1020)]);
    assert!(!project.beside("state/daemon.log.2").exists());
}

#[test]
fn service_files_quote_paths_and_hold_no_secret() {
    let (project, name) = (Project::new(), r#"a "b" 5% <&>.toml"#);
    project.write(name, "");
    let print = |manager| {
        let mut command = project.bare_command(&["daemon", "--print-service", manager, "--config", name]);
        let text = project.finish(&mut command).exits(0).stdout;
        assert!(!text.contains("key-from-openai"));
        text
    };
    assert_mentions(&print("systemd"), &[r#"/a \"b\" 5%% <&>.toml""#, "KillMode=mixed", "LOOPWRIGHT_HOME="]);
    project.write("list", print("launchd"));
    let script = "import plistlib; print(plistlib.load(open('list', 'rb'))['ProgramArguments'][2])";
    let read = project.finish(project.program("python3").args(["-c", script])).exits(0).stdout;
    assert_eq!(read.trim_end(), format!("--config={}", project.path(name).display()));
    project.cli(&["daemon", "--print-service"]).exits(2).mentions(&["--set"]);
}
