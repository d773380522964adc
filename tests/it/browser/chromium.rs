//! Chromium, driven through chromedriver.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use fantoccini::actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction};
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tokio::runtime::Runtime;

use crate::support::*;

pub const ENTER: &str = "\u{e007}";

pub struct Chromium {
    client: Client,
    runtime: Runtime,
    _driver: Driver,
}

struct Driver {
    process: Child,
    home: tempfile::TempDir,
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}

impl Chromium {
    /// `None` where it is not installed, which only CI takes as a failure.
    pub fn start() -> Option<Self> {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("HOME", home.path()).env("TMPDIR", home.path()).process_group(0);
        let Ok(process) = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn() else {
            skip_for_want_of("chromium and chromium-driver");
            return None;
        };
        let mut driver = Driver { process, home };
        let mut lines = BufReader::new(driver.process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();

        let profile = format!("--user-data-dir={}", driver.home.path().join("profile").display());
        let mut flags =
            vec!["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900", &profile];
        flags.extend(["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]);
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities([("goog:chromeOptions".to_owned(), json!({"args": flags}))].into_iter().collect());
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(builder.connect(&format!("http://127.0.0.1:{port}"))).unwrap();
        Some(Self { client, runtime, _driver: driver })
    }

    pub fn open(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    pub fn eval(&self, expression: &str) -> Value {
        self.runtime.block_on(self.client.execute(&format!("return {expression}"), Vec::new())).unwrap()
    }

    pub fn count(&self, selector: &str) -> u64 {
        self.eval(&format!("document.querySelectorAll({selector:?}).length")).as_u64().unwrap()
    }

    /// Waits until some such element shows these words.
    #[track_caller]
    pub fn sees(&self, selector: &str, words: &str) {
        let shows =
            format!("[...document.querySelectorAll({selector:?})].some(it => it.innerText.includes({words:?}))");
        eventually(&format!("{words:?} in {selector}"), || self.eval(&shows) == true);
    }

    /// Clicks the link, button or card whose text holds this label.
    #[track_caller]
    pub fn click(&self, label: &str) {
        let controls = "self::a or self::summary or self::button[not(@disabled or @hidden)]";
        let path = format!("//*[{controls}][contains(., {label:?}) or @aria-label={label:?}]");
        let click = async || self.client.find(Locator::XPath(&path)).await?.click().await;
        // Unlike a person, a test may come to another button on the same spot within a second.
        self.eval("document.body.dispatchEvent(new MouseEvent('click', {detail: 1, clientX: -99, bubbles: true}))");
        eventually(&format!("{label:?} to take a click"), || self.runtime.block_on(click()).is_ok());
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, keys: &str) {
        let send = async || self.client.find(Locator::Css(selector)).await?.send_keys(keys).await;
        eventually(&format!("{selector} to take keys"), || self.runtime.block_on(send()).is_ok());
    }

    /// The middle of the first such element.
    pub fn place_of(&self, selector: &str) -> (f64, f64) {
        let frame = self.eval(&format!("document.querySelector({selector:?}).getBoundingClientRect()"));
        let middle = |start: &str, size: &str| frame[start].as_f64().unwrap() + frame[size].as_f64().unwrap() / 2.0;
        (middle("x", "width"), middle("y", "height"))
    }

    /// Clicks one spot twice, whatever is there by then.
    pub fn click_twice(&self, (x, y): (f64, f64), gap: std::time::Duration) {
        let click =
            [PointerAction::Down { button: MOUSE_BUTTON_LEFT }, PointerAction::Up { button: MOUSE_BUTTON_LEFT }];
        let steps = [
            &[PointerAction::MoveTo { duration: None, x, y }][..],
            &click,
            &[PointerAction::Pause { duration: gap }],
            &click,
        ];
        let mouse = steps.concat().into_iter().fold(MouseActions::new("mouse".into()), MouseActions::then);
        self.runtime.block_on(self.client.perform_actions(mouse)).unwrap();
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.runtime.block_on(self.client.set_window_size(width, height)).unwrap();
    }

    /// The earlier ones stay open.
    pub fn open_window(&self, url: &str) {
        let window = self.runtime.block_on(self.client.new_window(false)).unwrap();
        self.runtime.block_on(self.client.switch_to_window(window.handle)).unwrap();
        self.open(url);
    }

    #[track_caller]
    pub fn holds(&self, condition: &str) {
        eventually(condition, || self.eval(condition) == true);
    }

    pub fn confirm(&self) {
        self.runtime.block_on(self.client.accept_alert()).unwrap();
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = self.runtime.block_on(self.client.execute("return document.body.innerText", Vec::new()));
            eprintln!("the page shows: {shown:?}");
        }
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    wait_for(what, || {
        // Each poll costs three processes some work, which the daemon needs.
        holds().then_some(()).or_else(|| {
            std::thread::sleep(std::time::Duration::from_millis(100));
            None
        })
    });
}
