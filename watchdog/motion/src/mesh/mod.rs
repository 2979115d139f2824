//! Mesh files, and what makes a mesh cheap to draw and to collide with.

mod collada;
mod decimation;
mod hull;
mod solids;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt::Write;
use std::io;
use std::path::Path;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::mesh::Mesh;
use phy_model::text::excerpt;

pub use self::decimation::decimated;
use self::decimation::welded;
pub use self::hull::{hull, hull_of};
pub use self::solids::ball_points;
pub(crate) use self::solids::{filled, slabs, surface_of};

pub const MAX_BYTES: u64 = 64 << 20;
const MAX_TRIANGLES: usize = 1_000_000;
/// In the file's own units, which may be micrometres.
const FARTHEST: f32 = 1e8;
/// A file with more keeps none.
const MAX_COLORS: usize = 16;
/// What a reduced copy leaves of its smallest piece.
const FEWEST_TRIANGLES: usize = 32;
/// A reduced copy has no material library, so it names each group after its colour.
const COLOR_GROUP: &str = "rgb_";

/// The triangles of one colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub color: Option<Rgb>,
    pub mesh: Mesh,
}

/// An STL, OBJ or DAE file, told apart by its extension, without its colours.
pub fn read(path: &Path, bytes: &[u8]) -> Result<Mesh, Problem> {
    Ok(whole(&read_pieces(path, bytes, &|_| None)?))
}

/// `material_library` gives the file that an OBJ takes its colours from.
pub fn read_pieces(
    path: &Path,
    bytes: &[u8],
    material_library: &dyn Fn(&Path) -> Option<Vec<u8>>,
) -> Result<Vec<Piece>, Problem> {
    let read = || {
        require_size(bytes.len() as u64)?;
        let library = |path: &Path| material_library(path).ok_or_else(|| io::ErrorKind::NotFound.into());
        let pieces = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "stl" => loaded("STL", mesh_loader::stl::from_slice(&unmistakable(bytes)))?,
            "obj" => loaded("OBJ", mesh_loader::obj::from_slice(bytes, Some(path), library))?,
            "dae" => collada::pieces(bytes)?,
            other => {
                let problem = Problem::new(format!("`.{}` meshes are not read", excerpt(other)));
                return Err(problem.remedy("convert it to STL, OBJ or DAE"));
            }
        };
        by_color(pieces)
    };
    read().map_err(|problem| problem.in_file(path))
}

/// Whether the extension is of a format that is read.
pub fn is_readable(path: &Path) -> bool {
    ["stl", "obj", "dae"]
        .iter()
        .any(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known)))
}

/// A copy that [`reduced`] wrote, or any other OBJ. `path` is what it is a copy of.
pub fn read_copy(path: &Path, text: &str) -> Result<Vec<Piece>, Problem> {
    read_pieces(Path::new("copy.obj"), text.as_bytes(), &|_| None).map_err(|problem| problem.in_file(path))
}

pub fn whole(pieces: &[Piece]) -> Mesh {
    welded(&Mesh::merged(pieces.iter().map(|piece| &piece.mesh)))
}

pub fn require_size(bytes: u64) -> Result<(), Problem> {
    match bytes > MAX_BYTES {
        true => Err(Problem::new("the mesh is larger than the limit of 64 MiB").remedy("decimate it")),
        false => Ok(()),
    }
}

fn require_count(triangles: usize) -> Result<(), Problem> {
    match triangles > MAX_TRIANGLES {
        true => {
            Err(Problem::new("the mesh has more triangles than the limit of 1,000,000").remedy("decimate it"))
        }
        false => Ok(()),
    }
}

/// OBJ text of about `max_triangles`, in the same units.
pub fn reduced(pieces: &[Piece], max_triangles: usize) -> String {
    let area = |piece: &Piece| piece.mesh.faces().map(|[a, b, c]| (b - a).cross(c - a).length()).sum::<f64>();
    // By the root of its area, so that a small piece such as a logo keeps its outline.
    let weights: Vec<f64> = pieces.iter().map(|piece| area(piece).sqrt()).collect();
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let is_small = pieces.iter().map(|piece| piece.mesh.triangles.len()).sum::<usize>() <= max_triangles;
    let [least, most] = phy_model::spatial::bounds_of(pieces.iter().flat_map(|piece| piece.mesh.bounds()));
    let decimals = (4.5 - least.distance(most).log10()).clamp(0.0, 12.0) as usize;
    let (mut text, mut first) = (String::new(), 1);
    for (Piece { color, mesh }, weight) in pieces.iter().zip(weights) {
        let share = if is_small { max_triangles } else { (max_triangles as f64 * weight / total) as usize };
        let mesh = decimated(mesh, share.max(FEWEST_TRIANGLES));
        // Writing to a string cannot fail.
        let _ = match color {
            Some([red, green, blue]) => writeln!(text, "g {COLOR_GROUP}{red:02x}{green:02x}{blue:02x}"),
            None => writeln!(text, "g plain"),
        };
        for [x, y, z] in &mesh.vertices {
            let _ = writeln!(text, "v {x:.decimals$} {y:.decimals$} {z:.decimals$}");
        }
        for [a, b, c] in &mesh.triangles {
            let _ = writeln!(text, "f {} {} {}", a + first, b + first, c + first);
        }
        first += mesh.vertices.len() as u32;
    }
    text
}

pub(crate) fn color_of(shares: [f64; 3]) -> Rgb {
    shares.map(|share| (share * 255.0).round() as u8)
}

/// A binary STL may begin with the word that marks a text one. Only its length tells, so its header is blanked.
fn unmistakable(stl: &[u8]) -> Cow<'_, [u8]> {
    let count =
        stl.get(80..).and_then(<[u8]>::first_chunk).map(|count| u64::from(u32::from_le_bytes(*count)));
    match count.is_some_and(|count| stl.len() as u64 == 84 + 50 * count)
        && stl.trim_ascii_start().starts_with(b"solid")
    {
        true => [&[0; 80], &stl[80..]].concat().into(),
        false => stl.into(),
    }
}

fn loaded(format: &str, scene: io::Result<mesh_loader::Scene>) -> Result<Vec<Piece>, Problem> {
    let scene = scene.map_err(|error| {
        let cause = error.to_string().replace(char::is_control, " ");
        Problem::new(format!("this is not a sound {format} file: {cause}")).remedy("export it again")
    })?;
    let piece = |(mesh, material): (mesh_loader::Mesh, mesh_loader::Material)| {
        let named = mesh.name.strip_prefix(COLOR_GROUP).and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let named = named.map(u32::to_be_bytes).map(|[_, red, green, blue]| [red, green, blue]);
        let diffuse = material.color.diffuse.map(|[red, green, blue, _]| [red, green, blue].map(f64::from));
        Piece { color: diffuse.map(color_of).or(named), mesh: Mesh::new(mesh.vertices, mesh.faces) }
    };
    Ok(scene.meshes.into_iter().zip(scene.materials).map(piece).collect())
}

fn by_color(mut pieces: Vec<Piece>) -> Result<Vec<Piece>, Problem> {
    require_count(pieces.iter().map(|piece| piece.mesh.triangles.len()).sum())?;
    let mut coordinates = pieces.iter().flat_map(|piece| piece.mesh.vertices.as_flattened());
    if !coordinates.all(|coordinate| coordinate.abs() < FARTHEST) {
        return Err(Problem::new("a vertex of the mesh is not finite, or further out than 1e8"));
    }
    pieces.sort_by_key(|piece| piece.color);
    if pieces.chunk_by(|a, b| a.color == b.color).count() > MAX_COLORS {
        pieces.iter_mut().for_each(|piece| piece.color = None);
    }
    let alike = pieces.chunk_by(|a, b| a.color == b.color);
    let merged = alike.map(|alike| Piece { color: alike[0].color, mesh: whole(alike) });
    let merged: Vec<Piece> = merged.filter(|piece| !piece.mesh.triangles.is_empty()).collect();
    if merged.is_empty() { Err(Problem::new("the mesh has no triangles")) } else { Ok(merged) }
}
