//! The page and its JSON API.

mod markdown;
