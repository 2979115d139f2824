//! The descriptions and meshes that a scenario names. They are copied into its text, so that a stored run needs no
//! other file.

use std::path::Path;

use phy_motion::description::{self, Description, MeshFile};
use phy_motion::mesh;
use phy_workspaces::mesh::Mesh;
use phy_workspaces::text::toml::{Source, Table};
use phy_workspaces::text::{self, MAX_FILE_BYTES, excerpt};
use phy_workspaces::{AtPath, Problem, expand_home};

use super::format::{File, Included};
use super::mesh_paths;

/// Of the copy of one mesh: at most, and at least.
const TRIANGLES: usize = 2000;
const FEWEST_TRIANGLES: usize = 200;
/// What all meshes of a description share.
const ROBOT_TRIANGLES: usize = 50_000;
const MAX_MESHES: usize = 256;
const MAX_NAMED: usize = 5;

/// Whether an object's `shape` names a file.
pub(super) fn is_mesh(shape: &str) -> bool {
    [".stl", ".obj"].iter().any(|extension| shape.to_lowercase().ends_with(extension))
}

fn copy<'a>(files: &'a [Included], of: Option<&str>, path: &str) -> Option<&'a str> {
    files.iter().find(|file| file.of.as_deref() == of && file.path == path).map(|file| file.text.as_str())
}

/// The copy of an object's mesh, in the file's own units.
pub(super) fn mesh(files: &[Included], path: &str) -> Option<Result<Mesh, Problem>> {
    Some(mesh::read_copy(path.as_ref(), copy(files, None, path)?).map(|pieces| mesh::whole(&pieces)))
}

/// The copy of a robot's description, with its meshes. Those that it lacks are named in `warnings`.
pub(super) fn description(
    files: &[Included],
    path: &str,
    warnings: &mut Vec<Problem>,
) -> Option<Result<Description, Problem>> {
    let (text, named) = (copy(files, None, path)?, |name: &str| copy(files, Some(path), name));
    let mut read = || {
        let mut description =
            Description::parse(path.as_ref(), text, &mut |name| Ok(named(name).map(str::to_owned)))?;
        let missing = description.load_meshes(|name| Some(mesh::read_copy(name.as_ref(), named(name)?)))?;
        warnings.extend(missing.iter().take(MAX_NAMED).map(lacking));
        let more = missing
            .get(MAX_NAMED)
            .map(|file| file.place.problem(format!("{} more meshes are missing", missing.len() - MAX_NAMED)));
        warnings.extend(more);
        Ok(description)
    };
    Some(read())
}

fn lacking(file: &MeshFile) -> Problem {
    let name: String = file.name.chars().rev().take(200).collect::<Vec<_>>().into_iter().rev().collect();
    let (what, remedy) = match mesh::is_readable(file.name.as_ref()) {
        true => ("missing", "put it beside the description or in its package, or set ROS_PACKAGE_PATH"),
        false => ("of a format that is not read", "convert it to STL, OBJ or DAE"),
    };
    file.place.problem(format!("the mesh `{name}` is {what}, so its link has a stand-in")).remedy(remedy)
}

/// The scenario with a `[[files]]` entry for each file that it lacks. Paths count from `folder`.
pub(super) fn included(written: String, folder: &Path) -> Result<String, Problem> {
    let data = text::unfenced(&written, "toml")?;
    let source = Source::parse(&data)?;
    let mut file: File = source.read(&[])?;
    // What the scenario names comes first, and then what that names.
    let (mut files, mut added) = (std::mem::take(&mut file.files), [String::new(), String::new()]);
    let mut add = |table: Table<'_>,
                   key: &str,
                   name: &str,
                   read: fn(&str, &Path) -> Result<Vec<Included>, Problem>| {
        if copy(&files, None, name).is_some() {
            return Ok(());
        }
        let copies = read(name, &folder.join(expand_home(name)))?;
        if copies.is_empty() {
            let cause = format!("there is no file `{}`", excerpt(name));
            return Err(table.problem(key, cause).remedy("a path counts from the scenario's folder"));
        }
        for Included { path, of, text } in &copies {
            let of = of.as_ref().map(|of| format!("of = {}\n", quoted(of))).unwrap_or_default();
            added[usize::from(!of.is_empty())] +=
                &format!("\n[[files]]\npath = {}\n{of}text = {}\n", quoted(path), quoted(text));
        }
        files.extend(copies);
        match (data.len() + added[0].len() + added[1].len()) as u64 >= MAX_FILE_BYTES {
            true => Err(table.problem(key, "the scenario and its files together pass the limit of 16 MiB")),
            false => Ok(()),
        }
    };
    for (index, robot) in
        file.robots.iter().enumerate().filter(|(_, robot)| description::is_path(&robot.model))
    {
        add(source.top().entry("robots", index), "model", &robot.model, of_description)?;
    }
    for (index, object) in file.objects.iter().enumerate() {
        if let Some(shape) = object.shape.as_ref().filter(|shape| is_mesh(shape)) {
            add(source.top().entry("objects", index), "shape", shape, of_mesh)?;
        }
    }
    let added = added.concat();
    Ok(if added.is_empty() { written } else { format!("{}\n{added}", data.trim_end()) })
}

/// Whether a scenario's text is an older one with only the copies of its descriptions' meshes added.
pub(super) fn adds_only_meshes(text: &str, older: &str) -> bool {
    let first = text.strip_prefix(older).and_then(|added| added.strip_prefix("\n[[files]]\npath = "));
    first.and_then(|entry| entry.lines().nth(1)).is_some_and(|key| key.starts_with("of = "))
}

/// Copies of the description that a scenario calls `name`, and of all that it names. None if there is no such file.
pub(super) fn of_description(name: &str, path: &Path) -> Result<Vec<Included>, Problem> {
    let Some(main) = text::read(path)? else { return Ok(Vec::new()) };
    let (folder, mut copies) = (path.parent().unwrap_or(path), Vec::new());
    let part = |path: &str, text| Included { path: path.to_owned(), of: Some(name.to_owned()), text };
    let description = Description::parse(path, &main, &mut |included| {
        let text = text::read(&folder.join(included))?;
        copies.extend(text.clone().map(|text| part(included, text)));
        Ok(text)
    })?;
    copies.insert(0, Included { path: name.to_owned(), of: None, text: main });
    let meshes = description.mesh_files();
    if let Some(excess) = meshes.get(MAX_MESHES) {
        return Err(excess.place.problem(format!("there are more meshes than the limit of {MAX_MESHES}")));
    }
    let triangles = (ROBOT_TRIANGLES / meshes.len().max(1)).clamp(FEWEST_TRIANGLES, TRIANGLES);
    for file in meshes.into_iter().filter(|file| mesh::is_readable(file.name.as_ref())) {
        if let Some(found) = mesh_paths::find(&file.name, folder, &description.folders) {
            copies.push(part(&file.name, reduced(&found, triangles)?));
        }
    }
    Ok(copies)
}

fn of_mesh(name: &str, path: &Path) -> Result<Vec<Included>, Problem> {
    // Opening a pipe would block, and a device may never end.
    let text = path.is_file().then(|| reduced(path, TRIANGLES)).transpose()?;
    Ok(text.into_iter().map(|text| Included { path: name.to_owned(), of: None, text }).collect())
}

/// A mesh file as OBJ text with few triangles.
fn reduced(path: &Path, triangles: usize) -> Result<String, Problem> {
    mesh::require_size(path.metadata().at_path("read", path)?.len())
        .map_err(|problem| problem.in_file(path))?;
    let bytes = std::fs::read(path).at_path("read", path)?;
    let pieces = mesh::read_pieces(path, &bytes, &|library| text::read_bytes(library).ok()?)?;
    Ok(mesh::reduced(&pieces, triangles))
}

/// A TOML string that keeps its lines, and in which nothing can be taken for a Markdown fence.
pub(super) fn quoted(text: &str) -> String {
    let is_block = text.contains('\n');
    let (mut body, mut quotes) = (String::new(), 0);
    for c in text.chars() {
        quotes = if c == '"' { quotes + 1 } else { 0 };
        match c {
            '"' if is_block && quotes < 3 => body.push(c),
            '\n' | '\t' => body.push(c),
            c if c.is_control() || "\"\\`~".contains(c) => body += &format!("\\u{:04x}", u32::from(c)),
            c => body.push(c),
        }
    }
    if is_block { format!("\"\"\"\n{body}\"\"\"") } else { format!("\"{body}\"") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_as_it_was(text in "(\"|\"\"\"|\\\\|\n|\r|\t|\u{7f}|\u{1b}|\n```toml\n|~~~|é|a| ){0,12}") {
            let written = format!("format = 1\nname = \"\"\ninstruction = {}\n", quoted(&text));
            let data = text::unfenced(&written, "toml").unwrap();
            prop_assert_eq!(Source::parse(&data).unwrap().read::<File>(&[]).unwrap().instruction, text);
        }
    }
}
