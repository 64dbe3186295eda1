//! The toolkits of a home: those that cudaup installed, and those that it adopted.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::{Kind, Receipt, Toolkit, ToolkitId, Variant};
use crate::files;
use crate::home::Home;
use crate::model::{Hint, Request};

impl Home {
    pub fn prefix(&self, id: &ToolkitId) -> PathBuf {
        self.toolkits().join(id.folder_name())
    }

    /// Installed toolkits, oldest first. The user's own hide shared ones of the same name.
    pub fn installed(&self) -> Result<Vec<Toolkit>> {
        let mut toolkits = self.candidates()?;
        toolkits.retain(|toolkit| Receipt::path(&toolkit.prefix).exists());
        toolkits.dedup_by(|a, b| a.id == b.id);
        Ok(toolkits)
    }

    /// The newest installed toolkit that matches, or the adopted one of that name.
    pub fn find(&self, request: &Request, variant: &Variant) -> Result<Option<Toolkit>> {
        if let Request::Linked(name) = request {
            return self.find_link(name);
        }
        let mut matching = self.candidates()?;
        matching
            .retain(|toolkit| request.matches(toolkit.release()) && toolkit.id.variant == *variant);
        // A stable sort keeps the user's own before the shared one.
        matching.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(matching.into_iter().find(|toolkit| Receipt::path(&toolkit.prefix).exists()))
    }

    /// The newest installed match that is no variant, or the linked toolkit of that name.
    pub fn find_plain(&self, request: &Request) -> Result<Option<Toolkit>> {
        self.find(request, &Variant::Plain)
    }

    /// The toolkit whose folder is `prefix`, if cudaup installed or adopted it.
    pub fn toolkit_at(&self, prefix: &Path) -> Option<Toolkit> {
        let installed = Toolkit::installed_at(self, prefix).ok()?.map(|(toolkit, _)| toolkit);
        installed.or_else(|| {
            let (name, _) = self.linked().ok()?.into_iter().find(|(_, linked)| linked == prefix)?;
            Toolkit::linked(&name, prefix)
        })
    }

    /// The names of adopted toolkits and their folders, which may have gone since.
    pub fn linked(&self) -> Result<Vec<(String, PathBuf)>> {
        let mut links = Vec::new();
        for home in self.with_shared() {
            for (name, file) in files::entries(&home.links())? {
                if links.iter().all(|(known, _)| *known != name) {
                    links.extend(link_in(&name, &file).map(|prefix| (name, prefix)));
                }
            }
        }
        Ok(links)
    }

    /// Adopts the toolkit at `prefix` without changing it.
    pub fn link(&self, name: &str, prefix: &Path) -> Result<()> {
        let text = prefix
            .to_str()
            .with_context(|| format!("{} is not valid Unicode", prefix.display()))
            .hint("make a symbolic link to that folder, and give the link's path")?;
        self.create()?;
        fs_err::create_dir_all(self.links())?;
        let file = self.links().join(name);
        if file.symlink_metadata().is_ok() && link_in(name, &file).is_none() {
            files::set_aside(&file)?;
        }
        self.write(&file, format!("{text}\n").as_bytes())
    }

    /// Forgets a linked toolkit, and leaves its files alone.
    pub fn unlink(&self, name: &str) -> Result<()> {
        let link = self.links().join(name);
        if link_in(name, &link).is_none() {
            return Err(anyhow!("`{name}` is linked in the shared home, which is read-only")
                .hint("ask whoever keeps that home"));
        }
        Ok(files::remove_file(&link)?)
    }

    fn find_link(&self, name: &str) -> Result<Option<Toolkit>> {
        let Some((name, prefix)) = self.linked()?.into_iter().find(|(known, _)| known == name)
        else {
            return Ok(None);
        };
        // Read each time, since /usr/local/cuda changes under a link with every upgrade.
        Toolkit::linked(&name, &prefix)
            .map(Some)
            .with_context(|| {
                format!(
                    "`{name}` is linked to {}, which no longer holds a CUDA toolkit",
                    prefix.display()
                )
            })
            .hint(format!(
                "run `cudaup link {name} PATH` with its new place, or `cudaup uninstall {name}`"
            ))
    }

    /// Folders named like a toolkit, oldest first. They may lack a receipt.
    fn candidates(&self) -> Result<Vec<Toolkit>> {
        let mut toolkits = Vec::new();
        for (home, kind) in self.with_shared().zip([Kind::Managed, Kind::Shared]) {
            for (name, prefix) in files::entries(&home.toolkits())? {
                let id = ToolkitId::from_folder_name(&name);
                toolkits.extend(id.map(|id| Toolkit { id, prefix, kind: kind.clone() }));
            }
        }
        toolkits.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(toolkits)
    }
}

/// The folder that a file in `links` names, if it is one that [`Home::link`] wrote.
pub fn link_in(name: &str, file: &Path) -> Option<PathBuf> {
    let text = files::read_small_text(file).ok()??;
    let prefix = Path::new(text.strip_suffix('\n')?.trim_end_matches('\r'));
    let is_named = matches!(name.parse(), Ok(Request::Linked(linked)) if linked == name);
    (is_named && prefix.is_absolute()).then(|| prefix.to_owned())
}
