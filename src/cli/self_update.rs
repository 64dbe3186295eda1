use anyhow::{Result, anyhow};

use super::output::{agrees, counted, note, say};
use super::{Context, advice};
use crate::env::Env;
use crate::files;
use crate::home::{Home, Settings};
use crate::model::Hint;
use crate::model::text::listed;
use crate::self_update::release::this_version;
use crate::self_update::{self, InstalledBy, Update};
use crate::toolkit::Kind;

/// Update or remove cudaup itself
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Replace cudaup with its newest release; toolkits stay installed
    Update,
    /// Renew the shims and each toolkit's launcher, after cargo or pip has upgraded cudaup
    Refresh,
    /// Remove cudaup, its toolkits and its line in shell profiles; linked toolkits stay
    Uninstall {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Copy this cudaup into the home: what the install scripts and `self update` run
    #[command(hide = true)]
    Install(Consent),
}

// The install scripts and `self update` pass these.
#[derive(clap::Args)]
struct Consent {
    /// Put cudaup on PATH without asking
    #[arg(short, long)]
    yes: bool,
    /// Leave PATH and shell profiles alone, even with -y
    #[arg(long)]
    no_modify_path: bool,
    /// Leave PATH alone, and do not mention it
    #[arg(long)]
    as_update: bool,
}

pub fn run(env: &Env, args: &Args) -> Result<()> {
    match &args.action {
        Action::Update => update(env),
        Action::Refresh => {
            refresh(env, Home::locate(env)?)?;
            say(format_args!("The shims and launchers are those of cudaup {}", this_version()));
            Ok(())
        }
        Action::Uninstall { yes } => uninstall(env, *yes),
        Action::Install(consent) => install(env, consent),
    }
}

fn install(env: &Env, consent: &Consent) -> Result<()> {
    let home = Home::locate(env)?;
    self_update::install(env, &home)?;
    say(format_args!("Installed cudaup {} in {}", this_version(), home.bin().display()));
    if !consent.as_update && (consent.no_modify_path || !put_on_path(env, &home, consent.yes)?) {
        advice::say_if_shims_are_off_path(env, &home);
    }
    refresh(env, home)
}

/// Returns whether the user agreed.
#[cfg(windows)]
fn put_on_path(_: &Env, home: &Home, yes: bool) -> Result<bool> {
    if !yes && !agrees("Add that folder to your PATH?")? {
        return Ok(false);
    }
    crate::self_update::user_path::add(&home.bin())?;
    say("Next: open a new terminal, which will have it on PATH");
    Ok(true)
}

/// Returns whether the user agreed.
#[cfg(not(windows))]
fn put_on_path(env: &Env, home: &Home, yes: bool) -> Result<bool> {
    let profiles = self_update::StartupFile::all(env, &home.bin())?;
    let names = listed(profiles.iter().map(|profile| profile.path.display()));
    if !yes && !agrees(&format!("Put it on PATH, by one line in {names}?"))? {
        return Ok(false);
    }
    for profile in &profiles {
        match self_update::add_to_profile(home, profile) {
            Ok(true) => say(format_args!("Added a line to {}", profile.path.display())),
            Ok(false) => {}
            Err(error) => {
                note(format_args!("{error}; add this line yourself:\n  {}", profile.line));
            }
        }
    }
    say("Next: open a new shell, which will have it on PATH");
    Ok(true)
}

fn refresh(env: &Env, home: Home) -> Result<()> {
    let kept = crate::install::refresh_programs(&Context::new(env, Settings::default(), home))?;
    if kept > 0 {
        return Err(anyhow!("could not renew the launcher of {}", counted(kept, "toolkit")).hint(
            "run `cudaup verify --repair` or install them anew, then `cudaup self refresh`",
        ));
    }
    Ok(())
}

fn update(env: &Env) -> Result<()> {
    let root = match InstalledBy::of_this_program(env)? {
        InstalledBy::Script(root) => root,
        InstalledBy::Manager(manager) => {
            return Err(anyhow!("{} installed this cudaup, so it has to update it", manager.name)
                .hint(format!("use `{}`, then run `cudaup self refresh`", manager.upgrade)));
        }
        InstalledBy::Unknown(folder) => {
            return Err(anyhow!(
                "the install script did not put this cudaup in {}",
                folder.display()
            )
            .hint("update it the way it was installed, then run `cudaup self refresh`"));
        }
    };
    let (update, this) = (Update::look_up(env, &root)?, this_version());
    if *update.version() > this {
        say(format_args!("Updating cudaup {this} to {}", update.version()));
        return update.apply();
    }
    say(format_args!("cudaup {this} is up to date"));
    // Finishes an update that was cut short.
    refresh(env, Home::at(&root)?)
}

fn uninstall(env: &Env, yes: bool) -> Result<()> {
    let (home, origin) = (Home::locate(env)?, InstalledBy::of_this_program(env)?);
    let root = home.root().display();
    // Asked while the folder is still there.

    let is_own = matches!(&origin, InstalledBy::Script(root) if files::is_same(root, home.root()));
    if home.exists() {
        let own = home.installed()?.iter().filter(|toolkit| toolkit.kind == Kind::Managed).count();
        let question = format!("Remove cudaup's home {root}, with {}?", counted(own, "toolkit"));
        if !yes && !agrees(&question)? {
            return Err(anyhow!("nothing was removed").hint("pass -y to remove without a question"));
        }
        let remains = self_update::uninstall(env, &home)?;
        for (path, line) in &remains.lines {
            note(format_args!("cannot change {}; remove this line:\n  {line}", path.display()));
        }
        say(format_args!("Removed cudaup's files from {root}"));
        if !remains.files.is_empty() {
            let paths = listed(remains.files.iter().map(|path| path.display()));
            note(format_args!("what cudaup did not write stays, in {paths}"));
        }
    } else {
        say(format_args!("There is no cudaup home at {root}"));
    }
    match origin {
        InstalledBy::Script(_) if is_own => {}
        InstalledBy::Script(other) => note(format_args!(
            "this cudaup belongs to the home {}; unset CUDAUP_HOME to remove that",
            other.display()
        )),
        InstalledBy::Manager(manager) => {
            say(format_args!("Next: `{}` removes the programs", manager.remove));
        }
        InstalledBy::Unknown(folder) => note(format_args!(
            "the programs in {} stay, as the install script did not put them there",
            folder.display()
        )),
    }
    Ok(())
}
