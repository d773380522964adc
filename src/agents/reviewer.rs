//! The reviewer judges a diff.
