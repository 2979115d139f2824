use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

#[test]
fn layers_depend_only_as_the_architecture_allows() {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version", "1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let (mut arrows, mut binaries) = (BTreeSet::new(), Vec::new());
    for package in metadata["packages"].as_array().unwrap() {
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
        ("phy-agent-core", &["phy-workspaces"][..]),
        (
            "phy-console",
            &["phy-agent-core", "phy-drivers", "phy-gateway", "phy-sim", "phy-watchdog", "phy-workspaces"],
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
        ("phy-watchdog", &["phy-hal", "phy-workspaces"]),
        ("phy-workspaces", &["phy-model"]),
    ];
    let allowed = allowed.iter().flat_map(|(from, all)| all.iter().map(move |to| format!("{from} -> {to}")));
    assert_eq!(arrows, allowed.collect());
    assert_eq!(binaries, ["phy-console"]);
}
