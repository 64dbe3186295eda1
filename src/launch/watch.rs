//! Runs a command with its output shown, and keeps a copy of that.

use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result};

/// Returns its status, and both of its streams in a temporary file.
/// With `keeps_stdout_free`, both are shown on stderr.
pub fn watch(mut command: Command, keeps_stdout_free: bool) -> Result<(ExitStatus, std::fs::File)> {
    let log = Mutex::new(tempfile::tempfile().context("cannot make a temporary file")?);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child =
        child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (mut output, mut errors) =
        child.stdout.take().zip(child.stderr.take()).expect("both are pipes");
    let copy = |from: &mut dyn Read, to: &mut dyn Write| {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = to.write_all(&buffer[..length]).and_then(|()| to.flush());
            let _ = log.lock().expect("no copier panics").write_all(&buffer[..length]);
        }
    };
    let (mut stdout, mut stderr) = (std::io::stdout(), std::io::stderr());
    std::thread::scope(|scope| -> Result<()> {
        std::thread::Builder::new()
            .spawn_scoped(scope, || copy(&mut errors, &mut std::io::stderr()))?;
        copy(&mut output, if keeps_stdout_free { &mut stderr } else { &mut stdout });
        Ok(())
    })?;
    let mut log = log.into_inner().expect("no copier panics");
    log.rewind()?;
    Ok((child.wait()?, log))
}

/// The status as a shell gives it.
pub fn exit_code(status: ExitStatus) -> std::process::ExitCode {
    #[cfg(unix)]
    let code =
        status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|it| 128 + it));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|it| u8::try_from(it).ok()).unwrap_or(1).into()
}
