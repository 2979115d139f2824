//! Where the meshes that a description names are found.

use std::path::{Path, PathBuf};

/// A package may have been copied under another name, so its files are sought this many folders up without it.
const RENAMED_LEVELS: usize = 3;

/// `folder` is the description's, and `others` are those of the files that it includes, from there.
pub(super) fn find(name: &str, folder: &Path, others: &[PathBuf]) -> Option<PathBuf> {
    let roots = |variable: &str, inner: &str| {
        let paths = std::env::var_os(variable).unwrap_or_default();
        std::env::split_paths(&paths)
            .filter(|root| root.is_absolute())
            .map(|root| root.join(inner))
            .collect::<Vec<_>>()
    };
    let installed = [roots("ROS_PACKAGE_PATH", ""), roots("AMENT_PREFIX_PATH", "share")].concat();
    let folder = std::path::absolute(Path::new(".").join(folder)).ok()?;
    candidates(&name.replace('\\', "/"), &folder, others, &installed).into_iter().find(|path| path.is_file())
}

fn candidates(name: &str, folder: &Path, others: &[PathBuf], installed: &[PathBuf]) -> Vec<PathBuf> {
    let name = name.strip_prefix("file://").unwrap_or(name);
    let by_scheme =
        ["package://", "model://"].iter().find_map(|scheme| name.strip_prefix(scheme)?.split_once('/'));
    let by_xacro = || name.strip_prefix("$(find ")?.split_once(")/");
    let above = || {
        std::iter::successors(Some(folder.to_owned()), |folder| {
            Some(folder.canonicalize().ok()?.parent()?.to_owned())
        })
    };
    let Some((package, inside)) = by_scheme.or_else(by_xacro) else {
        let folders = [folder.to_owned()].into_iter().chain(others.iter().map(|other| folder.join(other)));
        return folders.chain(above().nth(1)).map(|folder| folder.join(name)).collect();
    };
    let beside = above().flat_map(|root| [root.join(package), root.join("share").join(package)]);
    let elsewhere = installed.iter().flat_map(|root| {
        [Some(root.join(package)), root.ends_with(package).then(|| root.clone())].into_iter().flatten()
    });
    beside.chain(elsewhere).chain(above().take(RENAMED_LEVELS)).map(|root| root.join(inside)).collect()
}
