use super::*;

#[test]
fn it_opens_with_what_waits_then_what_is_ready_then_what_failed() {
    let project = repository(Profile::Large);
    project.model.always("code_writer", tool_call("ask_user", json!({"question": "Which colour?"})));
    project.run_tasks(&[write_task("c.txt")], &["--isolate"]).exits(3);
    let ready = project.isolated_run("b.txt", "b", &[]);
    let failed = id_of(&project.run_tasks(&[with(write_task("d.txt"), "check", "false")], &ONE_ATTEMPT).exits(1));

    let status = project.cli(&["status"]).exits(0).stdout;
    let (merge, follow) = (format!("loopwright merge {ready}"), format!("loopwright run --continue={failed}"));
    let parts =
        ["Waiting for you", "Which colour?", "loopwright answer 1", "Ready", &merge, "Failed", &follow, "All runs"];
    assert!(parts.map(|part| status.find(part).expect(part)).is_sorted(), "{status}");

    project.run_tasks(&[write_task("d.txt")], &["--continue"]).exits(0);
    assert!(listed(&project, "failed").is_empty());
}
