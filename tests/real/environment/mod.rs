//! Real build tools and shells under `cuda-env` and the hook.

mod binding;
mod build_systems;
mod clusters;
mod hooks;
mod link;
pub mod python;
mod quoting;
mod switching;

use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::{Ran, Sandbox};

use crate::support;

const SERIES: [&str; 2] = ["12.4", "13.5"];

/// A project with `projects/` in its working folder, pinned to one series in the `build` profile,
/// in an environment that is left over from another toolkit.
struct Project {
    sandbox: Sandbox,
    series: &'static str,
    prefix: PathBuf,
}

impl Project {
    fn new(series: &'static str) -> Option<Self> {
        let other = if series.starts_with("13") { "12.4" } else { "13.2" };
        let pins = [series, other].map(|series| format!("{series}; profile = build"));
        let mut sandbox = support::sandbox(&[&pins[0], &pins[1]])?;
        for series in [other, series] {
            sandbox.ok(&format!("cudaup install {series} --profile build"));
        }
        sandbox.write(".cuda-version", format!("{series}\narch = 8.0\n"));
        let projects =
            Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real/environment/projects");
        for name in testkit::files_below(&projects) {
            sandbox.write(&name, std::fs::read(projects.join(&name)).unwrap());
        }

        let stale = sandbox.prefix(other);
        put_first(&mut sandbox, &stale.join("bin"));
        for (name, folder) in
            [("CPATH", "include"), ("LIBRARY_PATH", "lib64"), ("LD_LIBRARY_PATH", "lib64")]
        {
            sandbox.set(name, stale.join(folder));
        }
        sandbox.set("CUDA_HOME", &stale);
        sandbox.set("CUDA_PATH", &stale);
        sandbox.set("CXXFLAGS", format!("-I{}/include", stale.display()));
        sandbox.set("LDFLAGS", format!("-L{}/lib64", stale.display()));
        watch_linker(&mut sandbox);
        Some(Self { prefix: sandbox.prefix(series), sandbox, series })
    }

    /// Runs a command line under `cuda-env`.
    #[track_caller]
    fn ok(&self, line: &str) -> Ran {
        self.sandbox.ok(&format!("cuda-env {line}"))
    }

    /// Checks a program from `kernel.cu`, which was the last to be linked.
    #[track_caller]
    fn check_kernel(&self, program: &str) {
        self.check(program, &format!("compiler {0} headers {0} runtime", self.series));
    }

    /// Checks a program from `host.c` in the same way.
    #[track_caller]
    fn check_host(&self, program: &str) {
        self.check(program, &format!("headers {} runtime", self.series));
    }

    #[track_caller]
    fn check(&self, program: &str, start: &str) {
        let ran = self.ok(program);
        let reports = |runtime| ran.stdout.contains(&format!("{start} {runtime}"));
        assert!(
            reports(self.series) || self.series.starts_with("13") && reports("unknown"),
            "{ran}"
        );
        self.check_linked_runtime();
    }

    /// 13.x tells its runtime's version only where there is a driver, but the linker knows the file.
    #[track_caller]
    fn check_linked_runtime(&self) {
        let log = self.sandbox.root().join(LINKED);
        let inputs = std::fs::read_to_string(&log).unwrap();
        let runtimes: Vec<_> = inputs
            .lines()
            .filter_map(|line| line.strip_suffix(':').filter(|path| path.contains("/libcudart")))
            .map(|path| std::fs::canonicalize(path).unwrap())
            .collect();
        assert!(
            !runtimes.is_empty() && runtimes.iter().all(|it| it.starts_with(&self.prefix)),
            "{inputs}"
        );
        std::fs::remove_file(log).unwrap();
    }
}

/// Where the sandbox's linker lists the files that went into the last link.
const LINKED: &str = "linked.d";

fn watch_linker(sandbox: &mut Sandbox) {
    let log = sandbox.root().join(LINKED);
    sandbox.add_script(
        "ld",
        &format!("exec /usr/bin/ld \"$@\" '--dependency-file={}'", log.display()),
    );
    sandbox.set("COMPILER_PATH", sandbox.tools.clone());
}

fn put_first(sandbox: &mut Sandbox, folder: &Path) {
    let rest = std::env::split_paths(&sandbox.variables["PATH"]);
    sandbox.set("PATH", std::env::join_paths([folder.to_owned()].into_iter().chain(rest)).unwrap());
}

/// A cached virtual environment of Debian's Python with these wheels. Without `--no-deps` among them,
/// those that they depend on come too.
pub fn wheels(name: &str, specs: &[&str]) -> Option<PathBuf> {
    const PYTHON: &str = "/usr/bin/python3";
    if !support::prerequisite(PYTHON, Path::new(PYTHON).exists()) {
        return None;
    }
    let key = &testkit::sha256(specs.join(" ").as_bytes())[..8];
    let folder = testkit::cache().join("wheels").join(format!("{name}-{key}"));
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("complete").exists() {
        Ran::of(Command::new(PYTHON).args(["-m", "venv", "--without-pip"]).arg(&folder)).ok();
        let mut pip = Command::new(PYTHON);
        pip.args(["-m", "pip", "--python"]).arg(folder.join("bin/python"));
        pip.args(["install", "--quiet", "--no-compile", "--no-cache-dir"]);
        Ran::of(pip.arg("--only-binary=:all:").args(specs)).ok();
        // cuDNN loads its engines only to compute, and they take a gigabyte.
        Ran::of(Command::new("find").arg(&folder).args(["-name", "libcudnn_*", "-delete"])).ok();
        testkit::write(&folder.join("complete"), "");
    }
    Some(folder)
}

/// The command that runs a script file in a shell, without the user's start-up files.
fn shell_command(sandbox: &Sandbox, shell: &str) -> Option<Command> {
    if !support::has(&[if shell == "pwsh" { "micromamba" } else { shell }]) {
        return None;
    }
    let mut command = sandbox.command(match shell {
        "pwsh" => support::tools(&["powershell"]).join("pwsh"),
        _ => support::on_path(shell)?,
    });
    if shell == "pwsh" {
        command.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
        command.args(["-NoLogo", "-NoProfile"]);
    }
    command.env("LANG", "C.UTF-8");
    Some(command)
}
