//! The critic judges a plan.
