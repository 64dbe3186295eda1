//! What an installed toolkit has, and what it could have.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Installer, managed_receipt};
use crate::home::Toolkit;
use crate::model::{Component, ComponentSpec, Family, Part};

impl Installer<'_> {
    /// Every name that `toolkit` has or can be given, add-ons that fit it included.
    pub fn possible_components(&self, toolkit: &Toolkit) -> Result<BTreeSet<Component>> {
        let addons = Family::addons().map(|family| Component::whole(&family.name));
        let available =
            self.job_for(toolkit, addons.clone().map(ComponentSpec::from).collect())?.available;
        let mut components = available.components();
        components
            .extend(addons.filter(|it| available.fitting_builds(it.family()).next().is_some()));
        components.extend(managed_receipt(toolkit)?.components().into_iter().cloned());
        // A library's own name stands for its run-time part and headers together.
        let runtimes = components.iter().filter(|component| component.part() == Part::Runtime);
        let libraries: Vec<_> = runtimes.map(|part| Component::whole(part.family())).collect();
        components.extend(libraries);
        Ok(components)
    }
}
