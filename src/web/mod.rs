//! The page and its JSON API, which the daemon serves on the loopback address. `docs/api.md` lists the routes.
//!
//! A handler takes axum's own extractors and returns `Answer<Json<_>>`: `guard` redacts every JSON answer, and gives
//! every refusal the one form. It does its work in `App::blocking`, and streams through `stream::polling`.

mod access;
mod app;
mod assets;
mod conversations;
mod error;
mod feeds;
mod guard;
mod jobs;
mod markdown;
mod questions;
mod review;
mod runs;
mod stream;

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::{Router, serve};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use access::Address;
use app::App;
use error::Refusal;

use crate::conversation::Conversations;
use crate::daemon::Handle;
use crate::error::{Error, IoContext, Result};

/// A route that takes more adds a `DefaultBodyLimit` of its own.
const MAX_BODY_BYTES: usize = 1 << 20;

/// It serves until it is dropped.
pub struct Server {
    pub address: Address,
    _published: File,
    _stop: DropGuard,
    conversations: Arc<Conversations>,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.conversations.stop_all();
    }
}

impl Server {
    /// The caller holds the daemon's lock.
    pub fn start(daemon: Handle, cancel: &CancellationToken) -> Result<Self> {
        let port = daemon.settings().config.web.port;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|cause| {
            Error::usage(format!("cannot listen on port {port}: {cause}"))
                .hint("set another `port` under [web], and start the daemon again")
        })?;
        let port = listener.local_addr().cannot("find the port")?.port();
        let stop = cancel.child_token();
        let app = App::new(daemon, stop.clone())?;
        let address = Address { port, token: app.token.clone() };
        let conversations = app.conversations.clone();
        let published = address.publish(app.store.folder())?;

        let runtime = crate::net::runtime().cannot("start the server")?;
        let adopted = async { listener.set_nonblocking(true).and_then(|()| listener.try_into()) };
        let listener: tokio::net::TcpListener = runtime.block_on(adopted).cannot("start the server")?;
        let serving = stop.clone().run_until_cancelled_owned(serve(listener, router(app)).into_future());
        // Nobody waits for this thread, so no client can hold up the daemon's end.
        std::thread::Builder::new().spawn(move || runtime.block_on(serving)).cannot("start the server")?;
        Ok(Self { address, _published: published, _stop: stop.drop_guard(), conversations })
    }
}

fn router(app: App) -> Router {
    let api = Router::new()
        .merge(runs::routes())
        .merge(questions::routes())
        .merge(review::routes())
        .merge(jobs::routes())
        .merge(conversations::routes())
        .merge(feeds::routes())
        .fallback(unknown_route)
        .layer(from_fn_with_state(app.clone(), guard::require_token));
    Router::new()
        .merge(assets::routes())
        .nest("/api", api)
        .fallback(unknown_route)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(app.clone(), guard::screen))
        .with_state(app)
}

async fn unknown_route() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such route", "docs/api.md lists the routes")
}
