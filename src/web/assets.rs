//! The page's files, compiled in. They hold nothing of the user's, and so need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use super::app::App;

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "actions.js",
    "agenda.js",
    "api.js",
    "base.css",
    "changes.css",
    "changes.js",
    "chat.css",
    "chat.js",
    "checklist.js",
    "comments.js",
    "conversation.js",
    "diff.js",
    "dom.js",
    "entries.js",
    "evidence.js",
    "icon.svg",
    "jobs.js",
    "main.js",
    "markdown.js",
    "objective.js",
    "questions.js",
    "remembered.js",
    "run.css",
    "run.js",
    "runs.css",
    "runs.js",
    "timeline.js",
    "tutor.js",
    "usage.js",
    "widgets.js",
];

pub fn routes() -> Router<App> {
    let page = ([(CONTENT_TYPE, "text/html; charset=utf-8")], include_str!("assets/index.html"));
    FILES.iter().fold(Router::new().route("/", get(page)), |router, &(name, content)| {
        let kind = match name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "image/svg+xml",
        };
        router.route(&format!("/assets/{name}"), get(([(CONTENT_TYPE, kind)], content)))
    })
}
