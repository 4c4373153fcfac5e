//! The gisel command.
