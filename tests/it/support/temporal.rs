//! A real Temporal server on loopback, which keeps its state in a file.

use std::net::TcpListener;

use super::{Outcome, Project, Running, skip_for_want_of, wait_for};

pub struct Temporal {
    port: String,
    process: Option<Running>,
}

impl Temporal {
    /// It names the server in the user's own settings. `None` where it is not installed.
    pub fn start(project: &Project) -> Option<Self> {
        if project.program("temporal").arg("--version").output().is_err() {
            skip_for_want_of("temporal");
            return None;
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
        project.write("../home/.config/loopwright/agent.toml", format!("[queue]\naddress = '127.0.0.1:{port}'\n"));
        let mut server = Self { port, process: None };
        server.restart(project);
        Some(server)
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self, project: &Project) {
        let mut command = project.program("temporal");
        command.args(["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", &self.port]);
        self.process = Some(project.spawn(command.arg("--db-filename").arg(project.beside("temporal.db"))));
        wait_for("Temporal to serve", || {
            std::thread::sleep(std::time::Duration::from_millis(200));
            (self.cli(project, &["workflow", "count"]).code == Some(0)).then_some(())
        });
    }

    /// Temporal's own command, with JSON output.
    pub fn cli(&self, project: &Project, args: &[&str]) -> Outcome {
        let address = format!("127.0.0.1:{}", self.port);
        project.finish(project.program("temporal").args(args).args(["--address", &address, "--output", "json"]))
    }

    /// Gives the status that the run's workflow has closed with.
    pub fn wait_for_end(&self, project: &Project, run: &str) -> String {
        self.cli(project, &["workflow", "result", "-w", run]);
        let described: serde_json::Value =
            serde_json::from_str(&self.cli(project, &["workflow", "describe", "-w", run]).stdout).unwrap();
        described["workflowExecutionInfo"]["status"].as_str().unwrap().to_owned()
    }
}
