//! Tests on NVIDIA's real files, which compile, link and run: `cargo test --test real`.
//!
//! They need micromamba and g++. A missing prerequisite skips a test, except with `CI=true`.

#![cfg(target_os = "linux")]

mod basics;
mod debian;
mod diagnose;
mod environment;
mod installers;
mod launcher;
mod machines;
mod manual;
mod shipping;
mod stand_ins;
mod support;
mod wheels;
