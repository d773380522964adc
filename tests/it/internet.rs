//! Fetching and searching, against servers on loopback that each test starts.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use crate::support::*;

/// Gives every request the same answer. With an empty one it waits until the client hangs up.
struct Site {
    port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    fn start(head: &str, body: impl AsRef<[u8]>) -> Self {
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let (seen, stalls) = (requests.clone(), head.is_empty());
        let answer = [format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").as_bytes(), body.as_ref()].concat();
        let address = serve_http(move |request, stream| {
            seen.lock().unwrap().push(request.head);
            if stalls { stream.read_to_end(&mut Vec::new()).map(drop) } else { stream.write_all(&answer) }
        });
        Self { port: address.port(), requests }
    }

    fn of(kind: &str, body: impl AsRef<[u8]>) -> Self {
        Self::start(&format!("200 OK\r\nContent-Type: {kind}"), body)
    }

    fn redirecting(to: &str) -> Self {
        Self::start(&format!("302 Found\r\nLocation: {to}"), "")
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    fn url(&self) -> String {
        format!("http://{}/", self.address())
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn fetch(url: impl Into<String>) -> (&'static str, Value) {
    ("fetch_url", json!({"url": url.into()}))
}

fn prepare(project: &Project, settings: &str, calls: &[(&str, Value)]) -> Command {
    project.write("agent.toml", format!("[research]\nfetch = true\n{settings}\n"));
    project.model.script("code_writer", [Reply::tool_calls(calls), fenced("new").into()]);
    project.command(&["run", "--checklist", &project.checklist(&[write_task("out.txt")]), "--yes"])
}

/// What the worker is told of each call.
fn told(settings: &str, calls: &[(&str, Value)]) -> Vec<String> {
    let project = Project::large();
    project.finish(&mut prepare(&project, settings, calls)).exits(0);
    project.model.last("code_writer").observations()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn an_unlisted_server_is_not_reached_by_address_name_or_redirect() {
    let hidden = Site::of("text/plain", "inner");
    let by_name = format!("http://localhost:{}/", hidden.port);
    let doors = [&hidden.url(), &by_name].map(|to| Site::redirecting(to));
    let calls = [hidden.url(), by_name, doors[0].url(), doors[1].url()].map(fetch);
    for refusal in told(&format!("allow_private = {:?}", doors.each_ref().map(Site::address)), &calls) {
        assert_mentions(&refusal, &["refused", "allow_private"]);
    }
    assert!(hidden.requests().is_empty() && doors.iter().all(|door| door.requests().len() == 1));
}

#[test]
fn a_secret_at_the_cut_of_a_title_or_snippet_leaves_no_part() {
    // Each is cut within the last secret, and shrinks into view once the first is redacted.
    let (first, last) = (format!("sk-{}", "a".repeat(182)), format!("sk-{}", "b".repeat(40)));
    let (title, snippet) = (format!("{first} {last}"), format!("{first}{} {last}", "a".repeat(200)));
    let page = Site::of("text/html", format!("<title>{title}</title><p>Text"));
    let results = json!({"results": [{"url": page.url(), "title": title, "content": snippet}]});
    let service = Site::of("application/json", results.to_string());
    let settings = format!("search_url = '{}'\nallow_private = ['{}']", service.url(), page.address());
    for seen in told(&settings, &[fetch(page.url()), ("web_search", json!({"query": "keys"}))]) {
        assert!(seen.contains("[REDACTED] [REDACTED]") && !seen.contains("sk-"), "{seen}");
    }
}

#[test]
fn a_listed_page_is_read_as_text_and_never_through_a_proxy() {
    let html = b"<title>Menu</title><nav>Home</nav><p>caf\xe9<script>go()</script>";
    let (page, proxy) =
        (Site::of("text/html; charset=latin1\r\nContent-Encoding: gzip", gzip(html)), Site::of("a/b", ""));
    let door = Site::redirecting(&format!("http://localhost:{}/menu", page.port));
    let listed = format!("allow_private = ['localhost:{}', '{}']", page.port, door.address());
    let project = Project::large();
    let mut command = prepare(&project, &listed, &[fetch(door.url())]);
    project.finish(command.env("http_proxy", proxy.url()).env("ALL_PROXY", proxy.url())).exits(0);
    let text = &project.model.last("code_writer").observations()[0];
    assert_mentions(text, &["Menu", "café", "/menu"]);
    assert!(!text.contains("Home") && !text.contains("go()") && proxy.requests().is_empty());
}

#[test]
fn each_limit_is_kept_and_named() {
    let large = vec![b'x'; (1 << 20) + 1];
    let cases = [
        (Site::of("text/plain", &large), "max_mb"),
        (Site::of("text/plain\r\nContent-Encoding: gzip", gzip(&large)), "max_mb"),
        (Site::of("image/png", "x"), "image/png"),
        (Site::redirecting("/again"), "5 redirects"),
        (Site::redirecting("file:///nothing"), "only http"),
        (Site::start("404 Not Found", "x"), "404"),
    ];
    let calls = cases.each_ref().map(|(site, _)| fetch(site.url()));
    let listed = cases.each_ref().map(|(site, _)| site.address());
    for (problem, (_, words)) in told(&format!("max_mb = 1\nallow_private = {listed:?}"), &calls).iter().zip(&cases) {
        assert_mentions(problem, &["Error", words]);
    }
}

#[test]
fn a_silent_server_is_left_at_the_time_limit_or_on_an_interrupt() {
    let (silent, project) = (Site::start("", ""), Project::large());
    let settings = |limit| format!("allow_private = ['{}']\ntimeout = '{limit}'", silent.address());
    let running = project.spawn(&mut prepare(&project, &settings("1h"), &[fetch(silent.url())]));
    wait_for("the request", || silent.requests().pop());
    running.signal(Signal::INT);
    running.wait().exits(130);
    assert_mentions(&told(&settings("200ms"), &[fetch(silent.url())])[0], &["research.timeout"]);
}

#[test]
fn the_search_service_is_listed_for_searching_only() {
    let results = json!({"results": [{"url": "javascript:x"}, {"url": "https://a.test/", "content": "Tides\nrise"}]});
    let service = Site::of("application/json", results.to_string());
    let calls = [("web_search", json!({"query": "a&format=csv"})), fetch(service.url())];
    let told = told(&format!("search_url = '{}find/?language=de'", service.url()), &calls);
    assert_mentions(&told[0], &["https://a.test/", "Tides rise"]);
    assert!(!told[0].contains("javascript") && told[1].contains("refused"));
    assert_eq!(service.requests().len(), 1);
    assert_mentions(&service.requests()[0], &["GET /find/search?language=de&q=a%26format%3Dcsv&format=json "]);
}

#[test]
fn a_search_that_fails_says_why() {
    let down = json!({"results": [], "unresponsive_engines": [["wiki", "timeout"]]});
    for (service, words) in [
        (Site::start("403 Forbidden", ""), "search.formats"),
        (Site::of("text/html", "<p>Hello"), "search_url"),
        (Site::of("application/json", down.to_string()), "engines failed"),
    ] {
        let told = told(&format!("search_url = '{}'", service.url()), &[("web_search", json!({"query": "tides"}))]);
        assert_mentions(&told[0], &[words]);
    }
}

#[test]
fn a_bad_setting_exits_2() {
    for (setting, words) in [("allow_private = ['*']", "10.0.0.0/8"), ("search_url = 'ftp://a.test'", "https://")] {
        let project = Project::new();
        project.write("agent.toml", format!("[research]\n{setting}\n"));
        project.cli(&["config", "check"]).exits(2).mentions(&[words]);
    }
}
