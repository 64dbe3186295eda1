//! The user's PATH in the Windows registry.

#[cfg(windows)]
pub use self::registry::{add, remove};

/// Edits of the value as UTF-16, so that whatever else is in it stays as it is.
#[cfg(any(windows, test))]
mod entries {
    const SEPARATOR: u16 = b';' as u16;

    /// `None` if the folder is there already.
    pub(super) fn with(path: &[u16], folder: &[u16]) -> Option<Vec<u16>> {
        let rest = (!path.is_empty()).then_some(path);
        let parts: Vec<_> = std::iter::once(folder).chain(rest).collect();
        without(path, folder).is_none().then(|| parts.join(&SEPARATOR))
    }

    /// `None` if the folder is not there.
    pub(super) fn without(path: &[u16], folder: &[u16]) -> Option<Vec<u16>> {
        let (found, others): (Vec<_>, Vec<_>) =
            path.split(|&unit| unit == SEPARATOR).partition(|entry| plain(entry) == plain(folder));
        (!found.is_empty()).then(|| others.join(&SEPARATOR))
    }

    fn plain(entry: &[u16]) -> String {
        let text = String::from_utf16_lossy(entry).to_lowercase().replace('/', "\\");
        text.trim_matches('"').trim_end_matches('\\').to_owned()
    }
}

#[cfg(windows)]
mod registry {
    use std::os::windows::ffi::OsStrExt;
    use std::path::Path;

    use anyhow::{Context, Result, anyhow, ensure};
    use windows_registry::{CURRENT_USER, Key, Type};
    use windows_sys::Win32::UI::WindowsAndMessaging::{
        HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
    };

    use super::entries;
    use crate::model::Hint;

    const VALUE: &str = "Path";

    /// Puts `folder` first on the user's PATH. Says whether that changed anything.
    pub fn add(folder: &Path) -> Result<bool> {
        if folder.as_os_str().as_encoded_bytes().contains(&b';') {
            return Err(anyhow!("{} cannot be on PATH: it has a semicolon", folder.display())
                .hint("set CUDAUP_HOME to another folder"));
        }
        change(folder, entries::with)
    }

    /// Takes `folder` off the user's PATH. Says whether it was there.
    pub fn remove(folder: &Path) -> Result<bool> {
        change(folder, entries::without)
    }

    fn change(folder: &Path, edit: fn(&[u16], &[u16]) -> Option<Vec<u16>>) -> Result<bool> {
        let folder: Vec<u16> = folder.as_os_str().encode_wide().collect();
        let attempt =
            || edit_value(&CURRENT_USER.create("Environment")?, |path| edit(path, &folder));
        let changed = attempt()
            .context(r"cannot change Path in HKEY_CURRENT_USER\Environment")
            .hint("change it in Settings, under `Edit environment variables for your account`")?;
        if changed {
            announce();
        }
        Ok(changed)
    }

    /// Never expands `%NAME%`, keeps the value's type, and writes nothing if it cannot be read.
    pub(super) fn edit_value(
        key: &Key,
        edit: impl FnOnce(&[u16]) -> Option<Vec<u16>>,
    ) -> Result<bool> {
        const NOT_FOUND: i32 = 0x8007_0002_u32.cast_signed();
        let (kind, mut path) = match key.get_value(VALUE) {
            Ok(value) => (value.ty(), value.as_wide().to_vec()),
            Err(error) if error.code().0 == NOT_FOUND => (Type::ExpandString, Vec::new()),
            Err(error) => return Err(error.into()),
        };
        ensure!(matches!(kind, Type::String | Type::ExpandString), "the value is not text");
        while path.pop_if(|unit| *unit == 0).is_some() {}
        match edit(&path) {
            None => return Ok(false),
            Some(edited) if edited.is_empty() => key.remove_value(VALUE)?,
            Some(edited) => {
                let bytes: Vec<u8> =
                    edited.into_iter().chain([0]).flat_map(u16::to_le_bytes).collect();
                key.set_bytes(VALUE, kind, &bytes)?;
            }
        }
        Ok(true)
    }

    /// Explorer then gives the new PATH to the programs that it starts.
    fn announce() {
        const PATIENCE_MS: u32 = 5000;
        // SAFETY: the text is static and ends in a zero, and the answer may be ignored.
        unsafe {
            SendMessageTimeoutW(
                HWND_BROADCAST,
                WM_SETTINGCHANGE,
                0,
                windows_sys::w!("Environment") as isize,
                SMTO_ABORTIFHUNG,
                PATIENCE_MS,
                std::ptr::null_mut(),
            )
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wide(text: &str) -> Vec<u16> {
        text.encode_utf16().collect()
    }

    #[test]
    fn removing_restores_what_adding_found() {
        let folder = wide(r"C:\Zoë\bin");
        let unpaired_surrogate = vec![0xd800];
        for path in [wide(""), wide(";"), wide(r#"%A%\x;;"C:\a;b";"#), unpaired_surrogate] {
            let added = entries::with(&path, &folder).unwrap();
            assert!(added.starts_with(&folder));
            assert_eq!(entries::with(&added, &folder), None);
            assert_eq!(entries::without(&added, &folder).unwrap(), path);
        }
        assert_eq!(entries::without(&wide(r#"a;"c:/ZOË/bin\";b"#), &folder), Some(wide("a;b")));
        assert_eq!(entries::without(&wide(r"C:\Zoë\bin2"), &folder), None);
    }

    #[cfg(windows)]
    #[test]
    fn the_value_keeps_its_type_and_one_that_is_not_text_is_left_alone() {
        use windows_registry::{CURRENT_USER, Type};
        let name = format!(r"Software\cudaup-test-{}", std::process::id());
        let key = CURRENT_USER.create(&name).unwrap();
        let add = || registry::edit_value(&key, |path| entries::with(path, &wide("new")));
        let remove = || registry::edit_value(&key, |path| entries::without(path, &wide("new")));

        assert!(add().unwrap());
        assert_eq!(key.get_type("Path").unwrap(), Type::ExpandString);
        assert!(remove().unwrap() && key.get_type("Path").is_err());

        let long = r"%SystemRoot%\x;".repeat(200);
        for kind in [Type::String, Type::ExpandString] {
            let mut value = windows_registry::Value::from(&*long);
            value.set_ty(kind);
            key.set_value("PATH", &value).unwrap();
            assert!(add().unwrap() && !add().unwrap());
            assert_eq!(key.get_string("Path").unwrap(), format!("new;{long}"));
            assert!(remove().unwrap() && !remove().unwrap());
            assert_eq!(key.get_value("Path").unwrap(), value);
        }

        key.set_u32("Path", 7).unwrap();
        assert!(add().is_err());
        assert_eq!(key.get_u32("Path").unwrap(), 7);
        CURRENT_USER.remove_tree(name).unwrap();
    }
}
