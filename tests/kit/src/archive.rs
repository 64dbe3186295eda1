//! Builds small archives in each format.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

#[derive(Clone)]
pub enum Item {
    File(Vec<u8>),
    Program(Vec<u8>),
    Link(String),
    /// Only tar has these.
    HardLink(String),
}

/// The contents of an archive, in order.
#[derive(Clone, Default)]
#[must_use]
pub struct Files(pub Vec<(String, Item)>);

impl Files {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn file(self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.with(path, Item::File(contents.into()))
    }

    pub fn program(self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.with(path, Item::Program(contents.into()))
    }

    pub fn link(self, path: &str, target: &str) -> Self {
        self.with(path, Item::Link(target.into()))
    }

    pub fn with(mut self, path: &str, item: Item) -> Self {
        self.0.push((path.into(), item));
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The same files inside `folder`.
    pub fn under(self, folder: &str) -> Self {
        Self(self.0.into_iter().map(|(path, item)| (format!("{folder}/{path}"), item)).collect())
    }

    pub fn tar(&self) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, item) in &self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_mode(if matches!(item, Item::File(_)) { 0o644 } else { 0o755 });
            header.set_size(0);
            match item {
                Item::File(bytes) | Item::Program(bytes) => {
                    header.set_size(bytes.len() as u64);
                    tar.append_data(&mut header, path, &bytes[..]).unwrap();
                }
                Item::Link(target) | Item::HardLink(target) => {
                    let is_hard = matches!(item, Item::HardLink(_));
                    header.set_entry_type(if is_hard {
                        tar::EntryType::Link
                    } else {
                        tar::EntryType::Symlink
                    });
                    tar.append_link(&mut header, path, target).unwrap();
                }
            }
        }
        tar.into_inner().unwrap()
    }

    pub fn tar_gz(&self) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&self.tar()).unwrap();
        encoder.finish().unwrap()
    }

    pub fn tar_bz2(&self) -> Vec<u8> {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(&self.tar()).unwrap();
        encoder.finish().unwrap()
    }

    pub fn tar_xz(&self) -> Vec<u8> {
        liblzma::encode_all(&self.tar()[..], 0).unwrap()
    }

    pub fn tar_zst(&self) -> Vec<u8> {
        zstd::encode_all(&self.tar()[..], 1).unwrap()
    }

    pub fn zip(&self) -> Vec<u8> {
        self.zip_with(SimpleFileOptions::default().compression_level(Some(1)))
    }

    /// A `.conda` package with a licence among its metadata.
    pub fn conda(&self) -> Vec<u8> {
        let info = Self::new().file("info/index.json", "{}").file("info/licenses/LICENSE", "terms");
        Self::new()
            .file("metadata.json", r#"{"conda_pkg_format_version": 2}"#)
            .file("pkg-package.tar.zst", self.tar_zst())
            .file("info-package.tar.zst", info.tar_zst())
            .zip_with(
                SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
    }

    fn zip_with(&self, options: SimpleFileOptions) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, item) in &self.0 {
            match item {
                Item::File(bytes) | Item::Program(bytes) => {
                    zip.start_file(
                        path,
                        options.unix_permissions(if matches!(item, Item::File(_)) {
                            0o644
                        } else {
                            0o755
                        }),
                    )
                    .unwrap();
                    zip.write_all(bytes).unwrap();
                }
                Item::Link(target) => zip.add_symlink(path, target, options).unwrap(),
                Item::HardLink(_) => panic!("a zip has no hard links"),
            }
        }
        zip.finish().unwrap().into_inner()
    }
}

/// Bytes that do not compress, the same for the same seed.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut bytes = vec![0; length.next_multiple_of(8)];
    for word in bytes.as_chunks_mut().0 {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        *word = state.to_le_bytes();
    }
    bytes.truncate(length);
    bytes
}
