//! A file in an inbox becomes a run, once.

use super::*;

#[test]
fn a_letter_runs_once_even_across_a_restart_and_gets_its_report() {
    let project = project("[[inbox]]\nname = 'mail'\nfolder = '../mail'");
    let daemon = start(&project, &[]);
    project.write("../mail/picture.png", "no letter").write("../mail/first.md", "Write the first file");
    project.wait_for_file("../mail/first.report.md");
    assert_mentions(&project.read("../mail/first.report.md"), &[runs(&project)[0]["run"].as_str().unwrap(), "done"]);
    stop(daemon);

    project.write("../mail/second.txt", "Write the second file");
    project.model.always("planner", plan(&[write_task("other.txt")]));
    let _daemon = start(&project, &[]);
    project.wait_for_file("../mail/second.report.md");
    assert_eq!(statuses(&project), ["done", "done"]);
}

#[test]
fn a_run_cannot_write_itself_a_letter() {
    let project = project("[[inbox]]\nname = 'mail'\nfolder = 'mail'");
    project.model.script("planner", [plan(&[write_task("mail/own.md")]), plan(&[write_task("out.txt")])]);
    let _daemon = start(&project, &[]);
    project.write("mail/first.md", "Write a note").wait_for_file("mail/first.report.md");
    project.write("mail/second.md", "Write the file").wait_for_file("mail/second.report.md");
    assert!(!project.path("mail/own.md").exists());
    assert_eq!(statuses(&project), ["failed", "done"]);
}
