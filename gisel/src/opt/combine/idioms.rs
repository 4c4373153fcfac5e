//! The rules of `rules/generic/idioms.rules`.

use crate::generated::rewrite::*;

include!(concat!(env!("OUT_DIR"), "/idioms.rs"));
