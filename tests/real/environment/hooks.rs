//! The hook in interactive shells, which read a session from their input and show real prompts.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Stdio;

use testkit::{Ran, Sandbox};

use super::shell_command;
use crate::support::{has, tools};

type Variables = BTreeMap<String, String>;

const AWKWARD_HOME: &str = "it's a \"home\" $HOME $(echo) é";

struct Session {
    sandbox: Sandbox,
    shell: &'static str,
}

impl Session {
    /// 12.9 is the default. `a` pins 12.4 with an architecture, and `b` pins 13.2.
    fn new(shell: &'static str, home: &str) -> Option<Self> {
        if !has(&["python3", "micromamba", "script"]) {
            return None;
        }
        let mut sandbox = Sandbox::with_home(home, None);
        sandbox.add_compiler("", "12.2.0");
        for release in ["12.9.2", "12.4.1", "13.2.2"] {
            sandbox.publish(release);
            sandbox.ok(&format!("cudaup install {release}"));
        }
        // The hook names the programs' folder, so that gets the awkward path too.
        std::fs::copy(testkit::sandbox::programs().join("cudaup"), sandbox.home.join("bin/cudaup"))
            .unwrap();
        sandbox.extend_path(["/usr/local/cuda-9.0/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        sandbox.set("LD_LIBRARY_PATH", "/usr/local/cuda-9.0/lib64:/driver");
        sandbox.set("TERM", "dumb");
        sandbox.write("a/.cuda-version", "12.4\narch = 8.0\n");
        sandbox.write("b/.cuda-version", "13.2\n");
        sandbox.write("pins/12.9", "12.9\n");
        sandbox.write("pins/missing", "11.8\n");
        sandbox.write("pins/broken", "12.4\nnonsense: 1\n");
        sandbox.ok("python3 -m venv --without-pip venv");
        testkit::write(&sandbox.work.join("conda/conda-meta/history"), "");
        symlink(tools(&["conda"]).join("conda"), sandbox.tools.join("conda")).unwrap();
        Some(Self { sandbox, shell })
    }

    /// Types the lines. `look NAME` saves the variables, and `activate` is the shell's way into the venv.
    fn run(&self, lines: &[&str]) -> Option<String> {
        let shell = self.shell;
        let (hook, conda, activate) = match shell {
            "fish" => (
                "cudaup hook fish | source".into(),
                "conda shell.fish hook | source".into(),
                "source WORK/venv/bin/activate.fish",
            ),
            "tcsh" => (
                "eval \"`cudaup hook tcsh`\"".into(),
                "eval \"`conda shell.tcsh hook`\"".into(),
                "source WORK/venv/bin/activate.csh",
            ),
            "pwsh" => (
                "cudaup hook powershell | Out-String | Invoke-Expression".into(),
                "conda shell.powershell hook | Out-String | Invoke-Expression".into(),
                ". WORK/venv/bin/Activate.ps1",
            ),
            _ => (
                format!("eval \"$(cudaup hook {shell})\""),
                format!("eval \"$(conda shell.{shell} hook)\""),
                "source WORK/venv/bin/activate",
            ),
        };
        let work = self.sandbox.work.to_str().unwrap();
        let typed = lines.iter().chain(&["exit"]).map(|&line| match line {
            "hook" => String::clone(&hook),
            "conda-init" => String::clone(&conda),
            "activate" => activate.into(),
            _ => line.replace("look ", "dd status=none if=/proc/self/environ of=WORK/seen-"),
        });
        let input = typed.collect::<Vec<_>>().join("\n").replace("WORK", work) + "\n";

        let mut command = shell_command(&self.sandbox, shell)?;
        match shell {
            "bash" => command.args(["--norc", "-i"]),
            "zsh" => command.args(["--no-rcs", "-i"]),
            "tcsh" => command.env("LANG", "C.UTF-8").args(["-f", "-i"]),
            // fish shows prompts only on a terminal.
            "fish" => {
                command = self.sandbox.command("script");
                command.env("LANG", "C.UTF-8").args(["-qec", "fish --no-config", "/dev/null"])
            }
            _ => &mut command,
        };
        command.env("CONDA_AUTO_ACTIVATE", "false").env("CONDA_OFFLINE", "true");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
        // Kept open: at its end, `script` would hang up on the shell.
        let _input = child.stdin.take();
        let output = child.wait_with_output().unwrap();
        let transcript =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{transcript}");
        Some(transcript)
    }

    /// The variables at a `look`, less those that shells and Python's scripts keep for themselves.
    fn seen(&self, name: &str) -> Variables {
        let dump = std::fs::read_to_string(self.sandbox.work.join(format!("seen-{name}"))).unwrap();
        // In PowerShell, conda adds this folder at the first activation and leaves it there.
        let condabin = self.sandbox.tools.join("conda").canonicalize().unwrap();
        let condabin = condabin.ancestors().nth(2).unwrap().join("condabin");
        let dump = dump.replace(&format!("{}:", condabin.display()), "");
        let is_theirs = |name: &str| {
            name.starts_with(['_'])
                || name.starts_with("CONDA")
                || name.starts_with("VIRTUAL")
                || ["PWD", "OLDPWD", "PS1", "CUDAUP_HOOK_STATE"].contains(&name)
        };
        let pairs = dump.split('\0').filter_map(|entry| entry.split_once('='));
        pairs
            .filter(|(name, _)| !is_theirs(name))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    fn prefix(&self, request: &str) -> String {
        self.sandbox.prefix(request).display().to_string()
    }

    /// That toolkit alone was in force at the `look`.
    #[track_caller]
    fn was_in(&self, look: &str, request: &str) -> Variables {
        let (seen, prefix) = (self.seen(look), self.prefix(request));
        assert_eq!(seen["CUDA_HOME"], prefix, "{look}");
        assert_eq!(seen["LD_LIBRARY_PATH"], format!("{prefix}/lib64:/driver"), "{look}");
        let rest = seen["PATH"].strip_prefix(&format!("{prefix}/bin:"));
        assert!(
            rest.is_some_and(|rest| !rest.contains("/toolkits/") && !rest.contains("cuda-9.0")),
            "{look}: {seen:?}"
        );
        seen
    }
}

fn switches_and_restores(session: &Session) {
    let lines = [
        "look start",
        "hook",
        "hook",
        "look outside",
        "cd a",
        "look a",
        "cd ../b; look b",
        "cd ../a",
        "cp ../pins/12.9 .cuda-version",
        "look edited",
        "cp ../pins/missing .cuda-version",
        "look missing",
        "look missing",
        "cp ../pins/broken .cuda-version",
        "look broken",
        "cd ..",
        "look left",
    ];
    let Some(transcript) = session.run(&lines) else { return };
    let mut outside = session.seen("start");
    outside.extend(["CUDA_HOME", "CUDA_PATH"].map(|name| (name.into(), session.prefix("12.9"))));
    outside.insert("CUDACXX".into(), session.prefix("12.9") + "/bin/nvcc");
    assert_eq!(session.seen("outside"), outside, "{transcript}");
    assert_eq!(session.was_in("a", "12.4")["CUDAARCHS"], "80");
    assert_eq!(session.was_in("b", "13.2").get("CUDAARCHS"), None);
    session.was_in("edited", "12.9");
    for look in ["missing", "broken"] {
        let seen = format!("{:?}", session.seen(look));
        assert!(!seen.contains("/toolkits/") && !seen.contains("cuda-9.0"), "{look}: {seen}");
    }
    for message in ["run `cudaup install`", "joined by `=`"] {
        assert_eq!(transcript.matches(message).count(), 1, "{transcript}");
    }
    assert_eq!(session.seen("left"), outside);
}

/// `folder` is that of the environment, and `commands` set its tool up, activate and deactivate it.
fn lives_with(session: &Session, folder: &str, commands: [&str; 3]) {
    let [set_up, activate, deactivate] = commands;
    let lines = [
        &[set_up, "hook", "look start"][..],
        &[activate, "cd b", "look both", deactivate, "look toolkit", "cd ..", "look first-end"],
        &["cd b", activate, "look again", "cd ..", "look python", deactivate, "look second-end"],
    ];
    let Some(transcript) = session.run(&lines.concat()) else { return };
    let bin = format!("{}/{folder}/bin:", session.sandbox.work.display());
    for look in ["both", "again"] {
        assert!(session.was_in(look, "13.2")["PATH"].contains(&bin), "{transcript}");
    }
    assert!(!session.was_in("toolkit", "13.2")["PATH"].contains(&bin));
    let start = session.seen("start");
    assert_eq!(session.seen("python")["PATH"], format!("{bin}{}", start["PATH"]));
    for look in ["first-end", "second-end"] {
        assert_eq!(session.seen(look), start, "{folder}, {look}");
    }
}

fn works_in(shell: &'static str) {
    let Some(session) = Session::new(shell, AWKWARD_HOME) else { return };
    switches_and_restores(&session);
    lives_with(&session, "venv", ["", "activate", "deactivate"]);
    // conda's own activation breaks on any PATH with quotes or `$` in it.
    let Some(session) = Session::new(shell, "a home") else { return };
    lives_with(&session, "conda", ["conda-init", "conda activate WORK/conda", "conda deactivate"]);
}

#[test]
fn bash() {
    works_in("bash");
}

#[test]
fn zsh() {
    works_in("zsh");
}

#[test]
fn fish() {
    works_in("fish");
}

#[test]
fn tcsh() {
    let Some(session) = Session::new("tcsh", AWKWARD_HOME) else { return };
    switches_and_restores(&session);
    lives_with(&session, "venv", ["", "activate", "deactivate"]);
    let lines = [
        "alias precmd 'echo theirs:$status'",
        "hook",
        "sh -c 'exit 7'",
        "echo kept:$status",
        r#"eval "`cuda-env +12.4 --shell tcsh`"; look entered"#,
    ];
    let Some(transcript) = session.run(&lines) else { return };
    assert!(transcript.contains("theirs:7") && transcript.contains("kept:7"), "{transcript}");
    session.was_in("entered", "12.4");
}

#[test]
fn powershell() {
    works_in("pwsh");
}

#[test]
fn bash_keeps_the_status_and_other_tools_hooks() {
    let Some(session) = Session::new("bash", AWKWARD_HOME) else { return };
    let lines = [
        "set -u",
        "PROMPT_COMMAND='echo \"status:$?\"'",
        "cd() { builtin cd \"$@\" && echo \"theirs:$1\"; }",
        "hook",
        "(exit 7)",
        "cd b && look b",
        "cd nowhere || echo \"failed:$?\"",
    ];
    let Some(transcript) = session.run(&lines) else { return };
    for text in ["status:7", "theirs:b", "failed:1"] {
        assert!(transcript.contains(text), "{transcript}");
    }
    session.was_in("b", "13.2");
}

#[test]
fn the_direnv_recipe() {
    let Some(session) = Session::new("bash", AWKWARD_HOME).filter(|_| has(&["direnv"])) else {
        return;
    };
    session.sandbox.write("b/.envrc", "watch_file .cuda-version cuda.lock\neval \"$(cuda-env)\"\n");
    session.run(&[
        "direnv allow b",
        "eval \"$(direnv hook bash)\"",
        "cd b",
        "look b",
        "cd ..",
        "look left",
    ]);
    session.was_in("b", "13.2");
    assert_eq!(session.seen("left").get("CUDA_HOME"), None);
}

#[test]
fn the_bash_hook_passes_shellcheck() {
    if has(&["shellcheck"]) {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/shims/hooks/hook.bash");
        Ran::of(std::process::Command::new("shellcheck").arg(script)).ok();
    }
}
