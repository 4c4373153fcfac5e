//! A GlobalISel-style instruction selector framework.
