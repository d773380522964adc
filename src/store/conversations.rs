//! Saved conversations.
