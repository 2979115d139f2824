//! From MuJoCo's MJCF to links and joints.
//!
//! `mjcf-rs` drops cameras and reads included files from the disk, where a stored scenario has none.

mod bodies;
mod couplings;
mod defaults;
mod geoms;
#[cfg(test)]
mod tests;

use std::path::Path;

use phy_model::Problem;
use phy_model::spatial::{Mat3, Pose3, Quat, Vec3};
use phy_model::text::{MAX_DEPTH, excerpt};

use self::defaults::Defaults;
use super::xml::{ANY, Element, OFFSET_M};
use super::{Description, Includes};

const MAX_INCLUDES: usize = 64;

/// What holds for the whole file.
struct Model<'a> {
    top: &'a Element,
    defaults: Defaults,
    radians_per_unit: f64,
}

pub(super) fn model(mut top: Element, includes: &mut Includes<'_>) -> Result<Description, Problem> {
    let folder = top.place.file.parent().map(Path::to_owned).unwrap_or_default();
    let mut splicer = Splicer { includes, folder: &folder, included: Vec::new() };
    splicer.splice(&mut top, Path::new(""), 1)?;
    let mut folders: Vec<_> = splicer.included.iter().filter_map(|name| Path::new(name).parent()).collect();
    folders.dedup();
    let mut model = Model { defaults: Defaults::of(&top)?, top: &top, radians_per_unit: 1.0 };
    if model.setting("angle") != Some("radian") {
        model.radians_per_unit = 1.0_f64.to_radians();
    }
    let mut description = bodies::tree(&model)?;
    couplings::apply(&model, &mut description)?;
    description.folders = folders.into_iter().map(Path::to_owned).collect();
    Ok(description)
}

struct Splicer<'a, 'b> {
    includes: &'a mut Includes<'b>,
    folder: &'a Path,
    included: Vec<String>,
}

impl Splicer<'_, '_> {
    /// Puts the content of each included file in the place of its `<include>`. `within` is the parent's folder.
    fn splice(&mut self, parent: &mut Element, within: &Path, depth: usize) -> Result<(), Problem> {
        if depth > MAX_DEPTH {
            return Err(parent.problem(format!("nested deeper than {MAX_DEPTH} levels")));
        }
        for mut child in std::mem::take(&mut parent.children) {
            if child.tag != "include" {
                self.splice(&mut child, within, depth + 1)?;
                parent.children.push(child);
                continue;
            }
            let (name, text) = self.read(&child, within)?;
            let mut file = Element::parse(&self.folder.join(&name), &text)?;
            self.splice(&mut file, Path::new(&name).parent().unwrap_or(within), depth + 1)?;
            parent.children.append(&mut file.children);
        }
        Ok(())
    }

    fn read(&mut self, include: &Element, within: &Path) -> Result<(String, String), Problem> {
        let written = include.word("file")?;
        for name in [written.to_owned(), within.join(written).to_string_lossy().into_owned()] {
            let Some(text) = (self.includes)(&name)? else { continue };
            if self.included.contains(&name) {
                return Err(include.problem(format!("`{}` is included twice", excerpt(written))));
            }
            if self.included.len() == MAX_INCLUDES {
                return Err(
                    include.problem(format!("there are more includes than the limit of {MAX_INCLUDES}"))
                );
            }
            self.included.push(name.clone());
            return Ok((name, text));
        }
        let problem = include.problem(format!("the included file `{}` is missing", excerpt(written)));
        Err(problem.remedy("its path counts from the main file's folder"))
    }
}

impl Model<'_> {
    /// Of `<compiler>`. A later one outranks an earlier.
    fn setting(&self, name: &str) -> Option<&str> {
        self.top.all("compiler").filter_map(|compiler| compiler.raw(name)).last()
    }

    /// The children of all sections of one name.
    fn entries(&self, section: &'static str) -> impl Iterator<Item = &Element> {
        self.top.all(section).flat_map(|section| &section.children)
    }

    fn pose(&self, element: &Element) -> Result<Pose3, Problem> {
        let translation = element.numbers("pos", OFFSET_M)?.map_or(Vec3::ZERO, Vec3::from);
        Ok(Pose3::from_parts(translation, self.rotation(element)?))
    }

    fn rotation(&self, element: &Element) -> Result<Quat, Problem> {
        let unit = |name: &str, way: Vec3| {
            way.try_normalize().ok_or_else(|| element.problem(format!("`{name}` has no direction")))
        };
        if let Some([x, y, z, angle]) = element.numbers("axisangle", ANY)? {
            return Ok(Quat::from_axis_angle(
                unit("axisangle", Vec3::new(x, y, z))?,
                angle * self.radians_per_unit,
            ));
        }
        if let Some([a, b, c, d, e, f]) = element.numbers("xyaxes", ANY)? {
            let x = unit("xyaxes", Vec3::new(a, b, c))?;
            let z = unit("xyaxes", x.cross(Vec3::new(d, e, f)))?;
            return Ok(Quat::from_mat3(&Mat3::from_cols(x, z.cross(x), z)));
        }
        if let Some(way) = element.numbers("zaxis", ANY)? {
            return Ok(z_toward(unit("zaxis", way.into())?));
        }
        match element.numbers("euler", ANY)? {
            Some(angles) => {
                self.euler(angles).ok_or_else(|| element.problem("`eulerseq` is not three of xyzXYZ"))
            }
            None => quaternion(element, "quat"),
        }
    }

    /// A small letter is an axis that turns with the frame, and a capital one that stays.
    fn euler(&self, angles: [f64; 3]) -> Option<Quat> {
        let letters: [u8; 3] = self.setting("eulerseq").unwrap_or("xyz").as_bytes().try_into().ok()?;
        letters.into_iter().zip(angles).try_fold(Quat::IDENTITY, |so_far, (letter, angle)| {
            let axis = Vec3::AXES[b"xyz".iter().position(|axis| axis.eq_ignore_ascii_case(&letter))?];
            let turn = Quat::from_axis_angle(axis, angle * self.radians_per_unit);
            Some(if letter.is_ascii_lowercase() { so_far * turn } else { turn * so_far })
        })
    }
}

/// The least turn that takes Z there. Straight down is half a turn about X.
fn z_toward(way: Vec3) -> Quat {
    let across = Vec3::Z.cross(way);
    Quat::from_axis_angle(across.normalize_or(Vec3::X), across.length().atan2(way.z))
}

fn quaternion(element: &Element, name: &str) -> Result<Quat, Problem> {
    let [w, x, y, z] = element.numbers(name, ANY)?.unwrap_or([1.0, 0.0, 0.0, 0.0]);
    let written = Quat::from_xyzw(x, y, z, w);
    match written.length() > 1e-9 {
        true => Ok(written.normalize()),
        false => Err(element.problem(format!("`{name}` is all zero")).remedy("no turn is 1 0 0 0")),
    }
}

/// A range, if `flag` or else its being there says that it holds.
fn limited(element: &Element, range: &str, flag: &str) -> Result<Option<[f64; 2]>, Problem> {
    let range = element.numbers(range, f64::MIN..=f64::MAX)?;
    Ok(range.filter(|ends| element.raw(flag) != Some("false") && *ends != [0.0; 2]))
}
