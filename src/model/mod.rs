//! The vocabulary of every other module. Nothing here performs I/O.

pub(crate) mod artifact;
pub mod checksum;
pub mod compatibility;
pub(crate) mod component;
mod family;
pub(crate) mod framework;
pub(crate) mod hint;
pub(crate) mod path;
pub(crate) mod platform;
pub(crate) mod profile;
pub(crate) mod request;
pub mod text;
pub(crate) mod version;

pub use artifact::{Artifact, Source};
pub use checksum::Checksum;
pub use component::ComponentSpec;
pub use component::{Component, Part};
pub use family::{ADDON_VARIABLES, Family, FamilyKind};
pub use hint::Hint;
pub use path::InnerPath;
pub use platform::Platform;
pub use profile::Profile;
pub use request::Request;
pub use version::{Version, VersionRange};

/// Stores a type as the text that its `Display` and `FromStr` agree on.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
