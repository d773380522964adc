//! How each package manager adds, locks and audits.
