//! Learners and their exercises.
