//! The descriptions and meshes that a scenario names. They are copied into its text, so that a stored run needs no
//! other file.

use std::path::Path;

use phy_motion::{mesh, urdf};
use phy_workspaces::mesh::Mesh;
use phy_workspaces::text::toml::{Source, Table};
use phy_workspaces::text::{self, MAX_FILE_BYTES, excerpt};
use phy_workspaces::{AtPath, Problem, expand_home};

use super::format::{File, Included};

/// Of the copy of one mesh.
const TRIANGLES: usize = 2000;

/// Whether an object's `shape` names a file.
pub(super) fn is_mesh(shape: &str) -> bool {
    [".stl", ".obj"].iter().any(|extension| shape.to_lowercase().ends_with(extension))
}

/// The copy of an object's mesh, in the file's own units.
#[allow(dead_code)]
pub(super) fn mesh(files: &[Included], path: &str) -> Option<Result<Mesh, Problem>> {
    let file = files.iter().find(|file| file.path == path)?;
    Some(mesh::read_copy(path.as_ref(), &file.text).map(|pieces| mesh::whole(&pieces)))
}

/// The scenario with a `[[files]]` entry for each file that it lacks. Paths count from `folder`.
pub(super) fn included(written: String, folder: &Path) -> Result<String, Problem> {
    let data = text::unfenced(&written, "toml")?;
    let source = Source::parse(&data)?;
    let file: File = source.read(&[])?;
    let known = file.files.iter().map(|file| file.path.clone()).collect();
    let mut copies = Copies {
        known,
        added: String::new(),
        room: MAX_FILE_BYTES as usize - data.len().min(MAX_FILE_BYTES as usize),
    };
    for (index, robot) in file.robots.iter().enumerate().filter(|(_, robot)| urdf::is_path(&robot.model)) {
        copies.add(source.top().entry("robots", index), "model", &robot.model, || {
            let path = folder.join(expand_home(&robot.model));
            let content = text::read(&path)?;
            content
                .iter()
                .try_for_each(|content| urdf::require_size(content))
                .map_err(|problem| problem.in_file(&path))?;
            Ok(content)
        })?;
    }
    for (index, object) in file.objects.iter().enumerate() {
        if let Some(shape) = object.shape.as_ref().filter(|shape| is_mesh(shape)) {
            copies.add(source.top().entry("objects", index), "shape", shape, || {
                reduced(&folder.join(expand_home(shape)))
            })?;
        }
    }
    Ok(if copies.added.is_empty() { written } else { format!("{}\n{}", data.trim_end(), copies.added) })
}

struct Copies {
    known: Vec<String>,
    added: String,
    /// In bytes.
    room: usize,
}

impl Copies {
    /// `read` gives `None` if the file that `key` names is not there.
    fn add(
        &mut self,
        table: Table<'_>,
        key: &str,
        path: &str,
        read: impl FnOnce() -> Result<Option<String>, Problem>,
    ) -> Result<(), Problem> {
        if self.known.iter().any(|known| known == path) {
            return Ok(());
        }
        let content = read()?.ok_or_else(|| {
            let cause = format!("there is no file `{}`", excerpt(path));
            table.problem(key, cause).remedy("a path counts from the scenario's folder")
        })?;
        self.added += &format!("\n[[files]]\npath = {}\ntext = {}\n", quoted(path), quoted(&content));
        self.known.push(path.to_owned());
        if self.added.len() >= self.room {
            return Err(table.problem(key, "the scenario and its files together pass the limit of 16 MiB"));
        }
        Ok(())
    }
}

/// A mesh file as OBJ text with few triangles, or `None` if there is no such file.
fn reduced(path: &Path) -> Result<Option<String>, Problem> {
    // Opening a pipe would block, and a device may never end.
    let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else { return Ok(None) };
    mesh::require_size(metadata.len()).map_err(|problem| problem.in_file(path))?;
    let bytes = std::fs::read(path).at_path("read", path)?;
    let pieces = mesh::read_pieces(path, &bytes, &|library| text::read_bytes(library).ok()?)?;
    Ok(Some(mesh::reduced(&pieces, TRIANGLES)))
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
