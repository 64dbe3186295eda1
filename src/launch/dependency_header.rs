//! A header without code that shows build tools and ccache what else an object depends on.
//!
//! Both learn of files from the line markers in the preprocessor's output.

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::pins::CallContext;
use crate::environment::Changes;
use crate::home::cache;
use crate::model::Hint;
use crate::select::Selection;

/// ccache knows a shim by its file, which is the same for every toolkit. Once it has been shown a
/// file that it cannot read, it preprocesses each time, and that output does differ.
const UNREADABLE_FILE: &str = "#line 1 \"/nonexistent/cudaup\"\n";

/// Has that effect on a compile, whose list of dependencies must name no missing file.
const TIME_MACRO: &str = "/* __TIME__ */\n";

/// The flags that include the header, if the call needs one. Its folder goes on CPATH.
pub(super) fn flags(
    site: &CallContext,
    selection: Option<&Selection>,
    is_shim: bool,
    changes: &mut Changes,
) -> Result<Vec<OsString>> {
    let (call, is_cached) = (site.call, site.call.is_from_ccache);
    let mut text = String::new();
    if is_cached && is_shim {
        text += if call.has("-E") { UNREADABLE_FILE } else { TIME_MACRO };
        // It does not see the flags that the launcher adds either.
        let list = changes
            .get("TORCH_CUDA_ARCH_LIST")
            .filter(|_| call.has("-E"))
            .map(|it| cache::key(it.as_encoded_bytes()));
        text.extend(list.map(|key| UNREADABLE_FILE.replace("cudaup", &key)));
    }
    // Otherwise a changed pin leaves a build with no work to do. CMake's builds cope if the file goes.
    let pin = selection.and_then(Selection::project).filter(|_| site.build.is_some());
    let pin = pin.map(crate::project::Project::pin_file);
    // nvcc copies the name into a makefile, and escapes only spaces.
    let is_plain =
        |name: &&str| name.chars().all(|c| c.is_alphanumeric() || " /._-+,@".contains(c));
    if let Some(name) = pin.as_ref().and_then(|pin| pin.to_str()).filter(is_plain) {
        text.extend(["#line 1 \"", name, "\"\n"]);
    }
    if text.is_empty() || call.sources().next().is_none() {
        return Ok(Vec::new());
    }

    let folder = site.home.cache().join(cache::INCLUDE);
    let name = format!("cudaup-{}.h", cache::key(text.as_bytes()));
    match site.home.remember(&folder.join(&name), text.as_bytes()) {
        Ok(()) => changes.prepend("CPATH", folder).map(|()| vec!["-include".into(), name.into()]),
        Err(error) if is_cached && is_shim && call.has("-E") => Err(error)
            .context("cannot keep ccache from mixing up toolkits")
            .hint("run the build under `cuda-env`"),
        Err(_) => Ok(Vec::new()),
    }
}
