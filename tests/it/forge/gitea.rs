//! A real Gitea on loopback, with one repository.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use super::site::{AGENT, OWNER, STRANGER, Site, until};
use crate::support::*;

pub struct Gitea {
    pub site: Site,
    _server: Running,
}

impl Gitea {
    /// `None` where it is not installed.
    pub fn start(project: &Project) -> Option<Self> {
        if project.program("gitea").arg("--version").output().is_err() {
            skip_for_want_of("gitea");
            return None;
        }
        let (home, port) =
            (project.beside("gitea"), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
        let settings = format!(
            "WORK_PATH = {}\nI_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\nGRACEFUL_HAMMER_TIME = 0\n\
             [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 30000\n\
             [security]\nINSTALL_LOCK = true\n[log]\nLEVEL = Error\n[cron.update_checker]\nENABLED = false\n",
            home.display()
        );
        project.write("../gitea/app.ini", settings);
        let gitea = |args: &[&str]| -> Command {
            let mut command = project.program("gitea");
            command
                .current_dir(&home)
                .env("HOME", &home)
                .env("USER", "git")
                .arg("-c")
                .arg(home.join("app.ini"))
                .args(args);
            command
        };
        project.finish(&mut gitea(&["migrate"])).exits(0);
        let create = |name: &str, more: &[&str]| {
            let mut command = gitea(&["admin", "user", "create", "--access-token", "--must-change-password=false"]);
            command.args([
                "--username",
                name,
                "--email",
                &format!("{name}@example.com"),
                "--password",
                "a long password",
            ]);
            let said = project.finish(command.args(more)).exits(0).stdout;
            said.split_whitespace().find(|word| word.len() == 40).expect("a token").to_owned()
        };
        let (root_token, agent_token, _) = (create(OWNER, &["--admin"]), create(AGENT, &[]), create(STRANGER, &[]));
        let server = project.spawn(&mut gitea(&["web"]));
        until("Gitea to listen", || TcpStream::connect(("127.0.0.1", port)).ok());

        let git_url = format!("http://{OWNER}:{root_token}@127.0.0.1:{port}/{OWNER}/it.git");
        let site = Site { port, is_github: false, root_token, agent_token, git_url };
        site.call(OWNER, "POST", "/user/repos", json!({"name": "it", "default_branch": "main", "private": true}));
        site.call(OWNER, "PUT", &format!("collaborators/{AGENT}"), json!({"permission": "write"}));
        site.call(OWNER, "PUT", &format!("collaborators/{STRANGER}"), json!({"permission": "read"}));
        site.call(OWNER, "POST", "labels", json!({"name": "loopwright", "color": "#00aabb"}));
        site.adopt(project);
        let repository = || site.call(OWNER, "GET", &format!("/repos/{OWNER}/it"), Value::Null);
        until("Gitea to notice the push", || (repository()["empty"] == false).then_some(()));
        Some(Self { site, _server: server })
    }
}
