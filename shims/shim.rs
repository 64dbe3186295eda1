//! Linked as `nvcc` and the other tools in `<home>/bin`, and copied to each prefix's `bin/nvcc`.

use cudaup::{cli, launch};

fn main() -> std::process::ExitCode {
    if let Some(status) = cli::answer_probe() {
        return status;
    }
    cli::logger::init();
    let mut arguments = std::env::args_os();
    let mut called_as = std::path::PathBuf::from(arguments.next().unwrap_or_default());
    // Windows finds the shim under any spelling, and passes on the one that was typed.
    if cfg!(windows) {
        called_as.as_mut_os_str().make_ascii_lowercase();
    }
    cli::exit_with(launch::shim::run(&called_as, arguments.collect(), &|line| cli::note(line)))
}
