//! Checks gisel selection rules and compiles them to Rust.
