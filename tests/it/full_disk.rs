//! A full disk pauses the run with every file whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

const IN_NAMESPACE: &str = "LOOPWRIGHT_TEST_IN_NAMESPACE";

/// Runs the calling test again in a mount namespace of its own, which needs no privilege.
fn with_own_mounts(test: impl FnOnce()) {
    if std::env::var_os(IN_NAMESPACE).is_some() {
        return test();
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap()).env(IN_NAMESPACE, "1");
    let output = again.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|stream| String::from_utf8_lossy(stream));
    assert!(stdout.contains("ok. 1 passed"), "{stdout}{stderr}");
}

struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", "size=8m", "tmpfs"]).arg(&folder).status();
        assert!(mounted.unwrap().success());
        Self(folder)
    }

    /// Takes all but `spare` bytes, until the file, which has no name, is dropped.
    fn fill(&self, spare: u64) -> File {
        let mut ballast = tempfile::tempfile_in(&self.0).unwrap();
        while ballast.write_all(&[0; 4096]).is_ok() {}
        ballast.set_len(ballast.metadata().unwrap().len() - spare).unwrap();
        ballast
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// About 60 kB that do not compress well.
fn long_text() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    (0..3000).map(|_| format!("{:020}\n", random.u64(..))).collect()
}

/// Fills the disk of `folder` while the model thinks about the second of three tasks, which lengthens `b.txt`.
fn pauses_then_resumes(folder: &str, spare: u64, task: Value, reply: impl Into<Reply>) {
    let project = Project::new();
    let disk = SmallDisk::mount(project.beside(folder));
    project.write("b.txt", "old\n").write("long.txt", long_text());
    let hold = Hold::default();
    project.model.always("code_writer", fenced("text")).always(task["agent"].as_str().unwrap(), hold.before(reply));
    let running = project.start_tasks(&[write_task("a.txt"), task, write_task("c.txt")], &[]);
    let ballast = hold.meanwhile(|| disk.fill(spare));

    let paused = running.wait().exits(3).mentions(&["space"]);
    assert_eq!(paused.finished()["status"], "paused");
    assert_eq!(project.files(), ["a.txt", "b.txt", "long.txt"]);
    assert!(["old\n".to_owned(), long_text()].contains(&project.read("b.txt")), "b.txt is neither old nor new");

    drop(ballast);
    project.cli(&["resume"]).exits(0);
    assert_eq!(project.files(), ["a.txt", "b.txt", "c.txt", "long.txt"]);
    assert!(project.read("b.txt") == long_text(), "b.txt is not the new text");
    assert_eq!(project.model.calls("code_writer"), 2);
}

fn lengthening_edit() -> String {
    edit("old", long_text().trim_end())
}

#[test]
fn a_workspace_that_fills_during_an_edit_pauses_the_run() {
    with_own_mounts(|| {
        for spare in [0, 16 << 10] {
            pauses_then_resumes("project", spare, edit_task("b.txt"), lengthening_edit());
        }
    });
}

#[test]
fn a_workspace_that_fills_during_a_command_pauses_the_run() {
    with_own_mounts(|| {
        for spare in [0, 16 << 10] {
            for script in ["cat long.txt > new.txt && mv new.txt b.txt", "cat long.txt > b.txt"] {
                pauses_then_resumes("project", spare, command_task(), shell(script));
            }
        }
    });
}

#[test]
fn a_state_folder_that_fills_pauses_the_run() {
    with_own_mounts(|| {
        // Each amount lets the run get a few writes further.
        for spare in (0..8).map(|step| step * (16 << 10)) {
            pauses_then_resumes("state", spare, edit_task("b.txt"), lengthening_edit());
            pauses_then_resumes("state", spare, command_task(), shell("cat long.txt > b.txt"));
        }
    });
}
