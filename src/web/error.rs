//! An error with its HTTP status.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::error::{Error, Kind};

pub type Answer<T> = Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    pub error: Error,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { status, error: Error::usage(message).hint(hint) }
    }

    /// For `map_err`, where bad input means that the thing does not exist.
    pub fn missing(error: Error) -> Self {
        Self::blaming(StatusCode::NOT_FOUND, error)
    }

    /// For `map_err`, where bad input means that the thing's state does not allow it.
    pub fn conflict(error: Error) -> Self {
        Self::blaming(StatusCode::CONFLICT, error)
    }

    /// Any fault but bad input is the server's.
    fn blaming(status: StatusCode, error: Error) -> Self {
        Self { status: if error.kind == Kind::Usage { status } else { StatusCode::INTERNAL_SERVER_ERROR }, error }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::blaming(StatusCode::BAD_REQUEST, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Error { message, hint, .. } = self.error;
        (self.status, Json(json!({"error": {"message": message, "hint": hint}}))).into_response()
    }
}
