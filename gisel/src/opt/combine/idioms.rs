//! The rules of `rules/generic/idioms.rules`.

use crate::rewrite::prelude::*;

include!(concat!(env!("OUT_DIR"), "/idioms.rs"));
