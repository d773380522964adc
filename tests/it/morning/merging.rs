use super::*;

#[test]
fn a_merge_is_checked_and_made_with_the_users_identity_hooks_and_signature() {
    for (flags, parents) in [(&["merge"][..], 2), (&["merge", "--squash"], 1)] {
        let project = repository(Profile::Small);
        project.isolated_run("b.txt", "b", &["--check", "test -f b.txt"]);
        project.write("a.txt", "uncommitted\n").write("untracked.txt", "mine\n");
        project.install("sign", "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED");
        project.git(&["config", "gpg.program", "sign"]);
        project.git(&["config", "commit.gpgsign", "true"]);
        for hook in ["pre-commit", "commit-msg", "post-merge"] {
            project.add_hook(hook, &format!("echo {hook} >> ../hooks"));
        }
        project.cli(flags).exits(0).mentions(&["into main", "`test -f b.txt` passes"]);

        let commit = project.git(&["cat-file", "commit", "HEAD"]);
        assert_mentions(&commit, &["author Owner", "gpgsig SIGNED", "Write b.txt"]);
        assert_eq!(commit.matches("\nparent ").count(), parents);
        assert_eq!(project.read("../hooks"), "pre-commit\ncommit-msg\npost-merge\n");
        assert_eq!(project.git(&["status", "--short"]), " M a.txt\n?? untracked.txt");
        assert_eq!((project.read("b.txt").as_str(), copies(&project)), ("b\n", 0));
        assert_eq!(project.show()["fate"]["kind"], "merged");
        project.cli(flags).exits(2).mentions(&["was merged"]);
    }
}

#[test]
fn nothing_changes_when_a_hook_refuses_or_the_users_work_is_in_the_way() {
    let project = repository(Profile::Small);
    project.isolated_run("b.txt", "b", &[]);
    let state = || (project.git(&["rev-parse", "HEAD"]), project.git(&["status", "--short"]), project.read("a.txt"));
    let refused = |code, words| {
        let before = state();
        project.cli(&["merge"]).exits(code).mentions(&[words]);
        assert!(state() == before && !project.path(".git/MERGE_HEAD").exists());
    };
    project.write("a.txt", "mine\n").add_hook("pre-commit", "echo tidied >> b.txt; echo not today; exit 1");
    refused(1, "not today");
    project.write("b.txt", "my own\n");
    refused(2, "uncommitted b.txt");
    project.write(".git/info/exclude", "b.txt");
    refused(2, "uncommitted b.txt");
    assert_eq!(project.read("b.txt"), "my own\n");
    project.git(&["add", "a.txt"]);
    refused(2, "staged");
}

#[test]
fn a_conflict_changes_nothing_and_a_run_resolves_it() {
    let project = repository(Profile::Large);
    project.model.always("code_refactor", edit("one", "theirs"));
    project.run_tasks(&[edit_task("a.txt")], &["--isolate", "--check", "grep theirs a.txt"]).exits(0);
    let (branch, head) = (project.branch(), project.commit_file("a.txt", "ours\n").git(&["rev-parse", "HEAD"]));
    let refused = project.cli(&["merge", "--json"]).exits(1).mentions(&["--resolve"]).json();
    assert_eq!((&refused["conflicts"], project.git(&["rev-parse", "HEAD"])), (&json!(["a.txt"]), head));

    let tip = project.git(&["rev-parse", &branch]);
    project.model.always("code_refactor", edit("ours", "mine"));
    project.cli(&["merge", "--resolve"]).exits(1);
    assert_eq!(project.git(&["rev-parse", &branch]), tip);
    project.cli(&["discard"]).exits(0);

    project.model.always("code_refactor", fenced("ours\ntheirs"));
    project.cli(&["merge", "--resolve"]).exits(0);
    assert_eq!(project.read("a.txt"), "ours\n");
    project.cli(&["merge"]).exits(0);
    assert_eq!(project.read("a.txt"), "ours\ntheirs\n");
    assert_eq!(project.git(&["log", "--oneline", "-m", "-G^<<<<<<<"]), "");
}

#[test]
fn a_check_that_fails_only_on_the_two_together_changes_nothing_and_a_run_mends_it() {
    let project = repository(Profile::Small);
    project.isolated_run("b.txt", "one", &["--check", "cmp a.txt b.txt"]);
    project.commit_file("a.txt", "two\n").cli(&["merge"]).exits(1).mentions(&["differ", "--resolve"]);
    assert!(!project.path("b.txt").exists());

    project.model.always("planner", plan(&[edit_task("b.txt")])).always("code_refactor", edit("one", "two"));
    assert_eq!(project.cli(&["merge", "--resolve", "--json"]).exits(0).finished()["verified"], true);
    project.cli(&["merge", "--squash"]).exits(0);
    assert_eq!(project.git(&["show", "HEAD:b.txt"]), "two");
}

#[test]
fn work_that_is_also_in_the_checkout_is_merged_with_the_checkouts_environment() {
    let project = repository(Profile::Small);
    project.write("env/tool", "").model.always("code_writer", fenced("b"));
    project.run_tasks(&[write_task("b.txt")], &["--commit", "--check", "ls env/tool b.txt"]).exits(0);
    project.cli(&["merge"]).exits(0);
    assert_eq!((project.git(&["status", "--short"]), project.git(&["show", "HEAD:b.txt"])), ("".into(), "b".into()));
}

#[test]
fn a_run_without_a_branch_says_so() {
    let project = repository(Profile::Small);
    project.model.always("code_writer", fenced("b"));
    project.run_tasks(&[write_task("b.txt")], &[]).exits(0);
    project.cli(&["merge"]).exits(2).mentions(&["no branch", "--isolate"]);
}
