//! The names that a workspace's files can use, and what each stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use phy_hal::target::Frame;
use phy_workspaces::Workspace;
use phy_workspaces::runtime::{Config as _, Contract, Target, bare};

use super::config::{Config, Make};
use super::{Bridge, Perceiver, Policy, adapters, bridges, dummy, perception, policy};
use crate::Driver;
use crate::remote::{Remote, Setup};

pub(super) type Adapt = Arc<dyn Fn(Frame) -> Result<Frame, String> + Send + Sync>;
type Open = Arc<dyn Fn(&str, &Config) -> Result<Box<dyn Driver>, String> + Send + Sync>;

/// The default holds the built-in ones. A later name replaces an earlier one.
#[derive(Clone)]
pub struct Plugins {
    pub(super) targets: Named<Open>,
    pub(super) adapters: Named<Adapt>,
    pub(super) policies: Named<Make<dyn Policy>>,
    pub(super) bridges: Named<Make<dyn Bridge>>,
    pub(super) perceivers: Named<Make<dyn Perceiver>>,
}

#[derive(Clone)]
pub(super) struct Named<T>(BTreeMap<String, T>);

impl<T> Named<T> {
    /// With or without its scheme.
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(bare(name))
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }
}

impl Default for Plugins {
    fn default() -> Self {
        fn none<T>() -> Named<T> {
            Named(BTreeMap::new())
        }
        let empty =
            Self { targets: none(), adapters: none(), policies: none(), bridges: none(), perceivers: none() };
        adapters::PLAIN
            .iter()
            .fold(empty, |plugins, name| plugins.with_adapter(name, Ok))
            .with_adapter("libero_adapter", adapters::libero)
            .with_bridge("denormalization", bridges::denormalization)
            .with_bridge("clip", bridges::clip)
            .with_bridge("drop_rotation", bridges::drop_rotation)
            .with_target(dummy::RUNTIME, dummy::open)
            .with_perceiver("color_segmenter", perception::segmenter)
            .with_perceiver("open_vocabulary", perception::open_vocabulary)
            .with_perceiver("depth_segmenter", perception::depth_segmenter)
            .with_perceiver("object_3d_builder", perception::builder)
            .with_policy("reach_and_grasp", policy::reach_and_grasp)
    }
}

impl Plugins {
    /// For `target_runtime: NAME` in TARGETS.md. `open` is given the target's id, which its one robot must have.
    #[must_use]
    pub fn with_target(
        mut self,
        name: &str,
        open: impl Fn(&str, &Config) -> Result<Box<dyn Driver>, String> + Send + Sync + 'static,
    ) -> Self {
        self.targets.0.insert(name.to_owned(), Arc::new(open));
        self
    }

    /// For `target_adapter://NAME`, which turns a target's own observation into the keys that policies read.
    #[must_use]
    pub fn with_adapter(
        mut self,
        name: &str,
        adapt: impl Fn(Frame) -> Result<Frame, String> + Send + Sync + 'static,
    ) -> Self {
        self.adapters.0.insert(name.to_owned(), Arc::new(adapt));
        self
    }

    /// For `policy_client: NAME`, or the endpoint `local://NAME`. Each attempt gets a new one.
    #[must_use]
    pub fn with_policy(
        mut self,
        name: &str,
        make: impl Fn(&Config) -> Result<Box<dyn Policy>, String> + Send + Sync + 'static,
    ) -> Self {
        self.policies.0.insert(name.to_owned(), Arc::new(make));
        self
    }

    /// For `bridge://NAME`.
    #[must_use]
    pub fn with_bridge(
        mut self,
        name: &str,
        make: impl Fn(&Config) -> Result<Box<dyn Bridge>, String> + Send + Sync + 'static,
    ) -> Self {
        self.bridges.0.insert(name.to_owned(), Arc::new(make));
        self
    }

    /// For `type: NAME` in a perception config.
    #[must_use]
    pub fn with_perceiver(
        mut self,
        name: &str,
        make: impl Fn(&Config) -> Result<Box<dyn Perceiver>, String> + Send + Sync + 'static,
    ) -> Self {
        self.perceivers.0.insert(name.to_owned(), Arc::new(make));
        self
    }

    /// Whether a target of TARGETS.md needs a driver of its own.
    pub fn drives(&self, target: &Target) -> bool {
        target.is_enabled()
            && (target.is_proxied() || self.targets.get(&target.runtime.target_runtime).is_some())
    }

    /// The driver of a target that it `drives`.
    pub fn open_target(&self, workspace: &Workspace, target: &Target) -> Result<Box<dyn Driver>, String> {
        let Some(open) = self.targets.get(&target.runtime.target_runtime) else {
            let contract = target
                .runtime
                .runtime_contract_ref
                .as_ref()
                .and_then(|path| Contract::read(&workspace.shared().join(path)).ok());
            return Ok(Box::new(Remote::new(Setup::of_target(target, contract.as_ref())?)));
        };
        let driver = open(&target.id, &target.free_config)?;
        let is_named = matches!(&driver.profiles()[..], [only] if only.id == target.id);
        if is_named {
            Ok(driver)
        } else {
            Err(format!("its driver must serve just the robot `{}`", target.id))
        }
    }
}
