//! `main` comes from main.c.

#![no_main]
