//! Becomes another program, as nearly as the platform allows.

use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

/// Returns only if the program cannot be started.
pub fn hand_over(mut command: Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let outcome = Err(std::os::unix::process::CommandExt::exec(&mut command));
    // `ExitCode` has eight bits, and a Windows status has 32.
    #[cfg(windows)]
    let outcome = windows::supervise(&mut command)
        .map(|status| std::process::exit(status.code().unwrap_or(1)));
    outcome.with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Windows has no `exec`, so this process stays and has to be invisible.
#[cfg(windows)]
mod windows {
    use std::ffi::OsStr;
    use std::io;
    use std::os::windows::ffi::OsStrExt;
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::ExitStatusExt;
    use std::path::Path;
    use std::process::{Command, ExitStatus};
    use std::ptr::null;

    use windows_sys::Win32::Foundation::HANDLE;
    use windows_sys::Win32::System::Console::{
        CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler,
    };
    use windows_sys::Win32::System::JobObjects::{
        AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
        JobObjectExtendedLimitInformation, SetInformationJobObject,
    };
    use windows_sys::Win32::System::Threading::{
        CreateProcessW, GetCurrentProcess, GetExitCodeProcess, INFINITE, PROCESS_INFORMATION,
        STARTF_USESTDHANDLES, STARTUPINFOW, WaitForSingleObject,
    };

    use crate::toolkit::REAL_NVCC;

    pub(super) fn supervise(command: &mut Command) -> io::Result<ExitStatus> {
        // A handler, because children would inherit the flag that ignores Ctrl-C.
        // SAFETY: the handler is a function, which lives as long as the process.
        unsafe { SetConsoleCtrlHandler(Some(leave_to_child), 1) };
        let job = Job::around_this_process();
        let program = Path::new(command.get_program());
        let status = if program.file_stem().is_some_and(|it| it == REAL_NVCC) {
            status_as(command, &program.with_file_name("nvcc.exe"))
        } else {
            command.status()
        };
        // What a finished command leaves running is meant to stay: a compiler cache, an editor.
        job.set_deadly(false);
        status
    }

    /// nvcc calls itself by the first word of its command line, and CMake knows it only as `nvcc`.
    /// `Command` cannot set that word on Windows.
    fn status_as(command: &Command, name: &Path) -> io::Result<ExitStatus> {
        let program: Vec<u16> = command.get_program().encode_wide().chain([0]).collect();
        let mut line: Vec<u16> =
            [name.as_os_str()].into_iter().chain(command.get_args()).flat_map(quoted).collect();
        line.pop();
        line.push(0);
        let [input, output, errors] = [
            io::stdin().as_raw_handle(),
            io::stdout().as_raw_handle(),
            io::stderr().as_raw_handle(),
        ];
        let start = STARTUPINFOW {
            cb: size_of::<STARTUPINFOW>().try_into().expect("a small structure"),
            dwFlags: STARTF_USESTDHANDLES,
            hStdInput: input,
            hStdOutput: output,
            hStdError: errors,
            ..STARTUPINFOW::default()
        };
        let (mut child, mut status) = (PROCESS_INFORMATION::default(), 1);
        // SAFETY: on Windows any thread may change variables. Both texts end in a zero, and the
        // structures outlive the calls. This process ends before the child's handles matter.
        unsafe {
            for (name, value) in command.get_envs() {
                match value {
                    Some(value) => std::env::set_var(name, value),
                    None => std::env::remove_var(name),
                }
            }
            if CreateProcessW(
                program.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                1,
                0,
                null(),
                null(),
                &raw const start,
                &raw mut child,
            ) == 0
            {
                return Err(io::Error::last_os_error());
            }
            WaitForSingleObject(child.hProcess, INFINITE);
            GetExitCodeProcess(child.hProcess, &raw mut status);
        }
        Ok(ExitStatus::from_raw(status))
    }

    /// One word of a command line as the C runtime reads it, and a space.
    fn quoted(word: &OsStr) -> Vec<u16> {
        let [quote, backslash, space] = [b'"', b'\\', b' '].map(u16::from);
        let (mut line, mut backslashes) = (vec![quote], 0);
        for unit in word.encode_wide() {
            if unit == quote {
                line.extend(std::iter::repeat_n(backslash, backslashes + 1));
            }
            backslashes = if unit == backslash { backslashes + 1 } else { 0 };
            line.push(unit);
        }
        line.extend(std::iter::repeat_n(backslash, backslashes).chain([quote, space]));
        line
    }

    /// The console sends these to the child too, which decides what they mean.
    extern "system" fn leave_to_child(event: u32) -> i32 {
        i32::from(matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT))
    }

    /// Its handle closes when this process ends, however that happens.
    struct Job(HANDLE);

    impl Job {
        /// Children are then born into the job, with no moment in which one could escape. Where a
        /// sandbox forbids jobs these calls fail, and the command runs all the same.
        fn around_this_process() -> Self {
            // SAFETY: null asks for a nameless job with default security.
            let job = Self(unsafe { CreateJobObjectW(null(), null()) });
            job.set_deadly(true);
            // SAFETY: an invalid handle only makes the call fail.
            unsafe { AssignProcessToJobObject(job.0, GetCurrentProcess()) };
            job
        }

        /// Whether the job's processes are killed when the handle closes.
        fn set_deadly(&self, is_deadly: bool) {
            let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
            limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK
                | if is_deadly { JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE } else { 0 };
            let size = size_of_val(&limits).try_into().expect("a small structure");
            // SAFETY: `limits` has the type and the size that this class of information takes.
            unsafe {
                SetInformationJobObject(
                    self.0,
                    JobObjectExtendedLimitInformation,
                    (&raw const limits).cast(),
                    size,
                )
            };
        }
    }
}
