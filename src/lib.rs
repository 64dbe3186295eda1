//! The library behind `cudaup`, `cuda-env` and the shims. It is not an API for other programs.
//!
//! `docs/architecture.md` lists the modules, in the order in which they may use each other.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

pub mod catalog;
pub mod cli;
pub mod context;
pub mod diagnose;
mod download;
pub mod env;
pub mod environment;
pub mod fetch;
pub mod files;
pub mod home;
pub mod host;
pub mod install;
mod launch;
pub mod mirror;
pub mod model;
mod prefix;
pub mod project;
mod resources;
pub mod select;
pub mod self_update;
pub mod shell;
mod store;
pub mod toolkit;
pub mod unpack;
