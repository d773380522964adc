//! What every request must pass, and what every answer gets.

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::app::App;
use super::error::{Answer, Refusal};
use crate::error::Error;
use crate::text::{clip, pattern};

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; frame-ancestors 'none'; frame-src 'none'; object-src 'none'; base-uri 'none'; form-action 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn screen(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = match refuse_strangers(request.headers()) {
        Ok(()) => finish(&app, next.run(request).await).await.into_response(),
        Err(refusal) => refusal.into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Another site can reach this port through the user's browser, under its own name or from its own page.
fn refuse_strangers(headers: &HeaderMap) -> Answer<()> {
    let refuse =
        |message| Err(Refusal::new(StatusCode::FORBIDDEN, message, "open the link that `loopwright web` prints"));
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default().to_lowercase();
    // Any port will do, so that a tunnel may use another.
    if !pattern!(r"^(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?$").is_match(&host) {
        return refuse("the Host header must name 127.0.0.1, localhost or [::1]");
    }
    if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != format!("http://{host}")) {
        return refuse("the request comes from a page of another origin");
    }
    Ok(())
}

pub async fn require_token(State(app): State<App>, request: Request, next: Next) -> Response {
    let authorization = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = authorization.and_then(|value| value.split_once(' '));
    let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    let in_query = request.uri().query().unwrap_or_default().split('&').find_map(|pair| pair.strip_prefix("token="));
    if bearer.into_iter().chain(in_query).any(|given| app.token.matches(given)) {
        return next.run(request).await;
    }
    let hint = "`loopwright web` prints it; send it as `Authorization: Bearer TOKEN`";
    let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong", hint);
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

/// Gives axum's own refusals the form of ours, and redacts all JSON.
async fn finish(app: &App, response: Response) -> Answer<Response> {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
    if !is_json && response.status().is_success() {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.map_err(|cause| Error::failed(cause.to_string()).hint("try again"))?;
    if !is_json {
        return Err(explain(head.status, &app.secrets().redact(&String::from_utf8_lossy(&body))));
    }
    let redacted = app.blocking(move |app| {
        let json: Value = serde_json::from_slice(&body).map_err(|cause| Error::failed(cause.to_string()))?;
        Ok(app.secrets().redact_within(json).to_string())
    });
    head.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(head, Body::from(redacted.await?)))
}

fn explain(status: StatusCode, said: &str) -> Refusal {
    let hint = "docs/api.md tells what each route takes";
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Refusal::new(status, "the body is too large", "send less; JSON may take 1 MiB")
        }
        StatusCode::METHOD_NOT_ALLOWED => Refusal::new(status, "the route does not take this method", hint),
        StatusCode::UNPROCESSABLE_ENTITY => Refusal::new(StatusCode::BAD_REQUEST, clip(said, 500), hint),
        _ => Refusal::new(status, clip(said, 500), hint),
    }
}
