use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    metadata["packages"].as_array().unwrap().clone()
}

#[test]
fn layers_depend_only_as_the_architecture_allows() {
    let (packages, mut arrows, mut binaries) = (packages(), BTreeSet::new(), Vec::new());
    for package in &packages {
        let name = package["name"].as_str().unwrap();
        let ours = package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|dependency| dependency["path"].is_string());
        arrows.extend(ours.map(|dependency| format!("{name} -> {}", dependency["name"].as_str().unwrap())));
        binaries.extend(
            package["targets"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|target| target["kind"][0] == "bin")
                .map(|_| name),
        );
    }
    let allowed = [
        ("phy-agent-core", &["phy-motion", "phy-workspaces"][..]),
        (
            "phy-console",
            &[
                "phy-agent-core",
                "phy-drivers",
                "phy-gateway",
                "phy-graphics",
                "phy-motion",
                "phy-perception",
                "phy-sim",
                "phy-watchdog",
                "phy-workspaces",
            ],
        ),
        (
            "phy-drivers",
            &["phy-hal", "phy-motion", "phy-perception", "phy-skills", "phy-watchdog", "phy-workspaces"],
        ),
        ("phy-gateway", &["phy-agent-core", "phy-workspaces"]),
        ("phy-hal", &["phy-model"]),
        // The robot program depends on no simulator and no device.
        ("phy-motion", &["phy-model"]),
        ("phy-perception", &["phy-model"]),
        ("phy-skills", &["phy-hal", "phy-model", "phy-motion", "phy-perception"]),
        ("phy-sim", &["phy-hal", "phy-motion", "phy-perception", "phy-skills", "phy-workspaces"]),
        ("phy-watchdog", &["phy-hal", "phy-perception", "phy-workspaces"]),
        ("phy-workspaces", &["phy-model"]),
    ];
    let allowed = allowed.iter().flat_map(|(from, all)| all.iter().map(move |to| format!("{from} -> {to}")));
    assert_eq!(arrows, allowed.collect());
    assert_eq!(binaries, ["phy-console"]);
}

/// The sources under a folder without their comments and their tests, by their paths from `root`.
fn sources(root: &Path, folder: &Path) -> Vec<(PathBuf, String)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match path.to_str().unwrap() {
        _ if path.is_dir() => sources(root, &path),
        name if !name.ends_with(".rs") || name.ends_with("tests.rs") => Vec::new(),
        _ => {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n");
            vec![(path.strip_prefix(root).unwrap().to_owned(), code)]
        }
    };
    paths.flat_map(read).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The first name of a path, or of each path of a group in braces.
fn heads(path: &str) -> Vec<&str> {
    let mut depth = 0;
    let mut starts = vec![0];
    for (place, letter) in path.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) => break,
            (1, ',') => starts.push(place),
            _ => {}
        }
    }
    starts.iter().filter_map(|start| words(path[*start..].split(';').next()?).next()).collect()
}

/// Which top-level modules of a crate each one names, also through what `lib.rs` exports.
fn imports(files: &[(PathBuf, String)]) -> BTreeMap<&str, BTreeSet<&str>> {
    fn module_of(path: &Path) -> &str {
        path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
    }
    let (root, inner): (Vec<_>, Vec<_>) =
        files.iter().partition(|(path, _)| ["lib", "main"].contains(&module_of(path)));
    let mut homes = BTreeMap::from_iter(inner.iter().map(|(path, _)| (module_of(path), module_of(path))));
    let modules = homes.clone();
    for export in root.iter().flat_map(|(_, code)| code.split("use ").skip(1)) {
        let mut names = words(export.split(';').next().unwrap()).filter(|it| !["self", "crate"].contains(it));
        if let Some(home) = names.next().and_then(|first| modules.get(first)) {
            homes.extend(names.filter(|name| !modules.contains_key(name)).map(|name| (name, *home)));
        }
    }
    let mut arrows = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, code) in inner {
        let up = "super::".repeat(path.iter().count() - usize::from(path.ends_with("mod.rs")));
        let named = code.split("crate::").skip(1).chain(code.split(&up).skip(1)).flat_map(heads);
        let others = named.filter_map(|name| homes.get(name)).filter(|home| **home != module_of(path));
        arrows.entry(module_of(path)).or_default().extend(others);
    }
    arrows
}

/// The arrows that lie on a cycle.
fn cycles(arrows: &BTreeMap<&str, BTreeSet<&str>>) -> Vec<String> {
    let leads = |from: &str, to: &str| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![from]);
        while let Some(module) = open.pop() {
            open.extend(arrows[module].iter().filter(|next| seen.insert(**next)));
        }
        seen.contains(to)
    };
    let all = arrows.iter().flat_map(|(from, all)| all.iter().map(move |to| (from, to)));
    all.filter(|(from, to)| leads(to, from)).map(|(from, to)| format!("{from} -> {to}")).collect()
}

#[test]
fn no_crate_has_a_cycle_between_its_top_level_modules_or_hides_a_public_name() {
    let packages = packages();
    let targets = packages.iter().flat_map(|package| package["targets"].as_array().unwrap());
    for library in targets.filter(|target| target["kind"][0] == "lib") {
        let root = Path::new(library["src_path"].as_str().unwrap()).parent().unwrap();
        let files = sources(root, root);
        assert_eq!(cycles(&imports(&files)), [""; 0], "in {}", root.display());
        for (path, code) in files {
            assert!(!code.contains("#[doc(hidden)]"), "{}", root.join(path).display());
        }
    }
}

#[test]
fn a_cycle_is_found_through_a_group_an_export_and_super() {
    let files = [
        ("lib.rs", "pub use b::{Thing, Other};"),
        ("a.rs", "use crate::{d::{c, x}, Thing};"),
        ("b/inner.rs", "use super::super::c::C; use super::d;"),
        ("c/mod.rs", "fn f() { super::a::g() }"),
        ("d.rs", ""),
    ];
    let files = files.map(|(path, code)| (PathBuf::from(path), code.to_owned()));
    assert_eq!(cycles(&imports(&files)), ["a -> b", "b -> c", "c -> a"]);
}

/// Its crate depends on the plain data alone, so these would be its only other ways to a world.
#[test]
fn perception_has_no_way_to_the_simulators_world() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("watchdog/perception/src");
    let files = sources(&root, &root);
    assert!(files.iter().any(|(path, _)| path.starts_with("depth")));
    for (path, code) in files {
        let ways =
            ["fs", "env", "net", "process", "thread_local", "OnceLock", "Mutex", "RwLock", "downcast_ref"];
        assert_eq!(words(&code).find(|word| ways.contains(word)), None, "{}", path.display());
    }
}
