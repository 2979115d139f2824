//! COLLADA: the geometry of a scene's nodes, in metres, with the diffuse colours.
//!
//! `mesh-loader` panics on a bad index here, and keeps one instance and one colour of each geometry.
//! `up_axis` is ignored, as ROS's tools ignore it.

use std::collections::HashMap;

use phy_model::Problem;
use phy_model::chemistry::Rgb;
use phy_model::mesh::Mesh;
use phy_model::spatial::{Mat4, Vec3};
use phy_model::text::{MAX_DEPTH, excerpt};
use roxmltree::{Document, Node};

use super::{Piece, color_of, require_count};

/// A node may be an instance of others, so a small file could stand for any number of them.
const MAX_VISITS: usize = 20_000;
const MAX_NUMBERS: usize = 100_000_000;

type Element<'a> = Node<'a, 'a>;

struct Reader<'a> {
    by_id: HashMap<&'a str, Element<'a>>,
    pieces: Vec<Piece>,
    visits: usize,
    numbers: usize,
    triangles: usize,
}

pub(super) fn pieces(bytes: &[u8]) -> Result<Vec<Piece>, Problem> {
    let text = String::from_utf8_lossy(bytes);
    let document = Document::parse(&text).map_err(|error| {
        Problem::new(format!("this is not well-formed XML: {}", excerpt(&error.to_string())))
            .at_line(error.pos().row as usize)
    })?;
    let top = document.root_element();
    let by_id = top.descendants().filter_map(|node| Some((node.attribute("id")?, node))).collect();
    let mut reader = Reader { by_id, pieces: Vec::new(), visits: 0, numbers: 0, triangles: 0 };
    let unit = children(top, "asset").flat_map(|asset| children(asset, "unit")).next();
    let metres = unit.and_then(|unit| unit.attribute("meter")?.trim().replace(',', ".").parse().ok());
    let shown = children(top, "scene").flat_map(|scene| children(scene, "instance_visual_scene")).next();
    let scene =
        shown.and_then(|shown| reader.target(shown, "url").ok()).or_else(|| first(top, "visual_scene"));
    let scene = scene.ok_or_else(|| problem(top, "there is no <visual_scene>"))?;
    reader.visit(scene, Mat4::from_scale(Vec3::splat(metres.unwrap_or(1.0))), 0)?;
    Ok(reader.pieces)
}

fn children<'a>(node: Element<'a>, tag: &'static str) -> impl Iterator<Item = Element<'a>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn first<'a>(node: Element<'a>, tag: &str) -> Option<Element<'a>> {
    node.descendants().find(|child| child.has_tag_name(tag))
}

fn problem(node: Element<'_>, cause: impl Into<String>) -> Problem {
    Problem::new(cause).at_line(node.document().text_pos_at(node.range().start).row as usize)
}

fn count(node: Element<'_>, name: &str) -> Option<usize> {
    node.attribute(name)?.trim().parse::<u16>().ok().map(usize::from)
}

impl<'a> Reader<'a> {
    fn target(&self, node: Element<'a>, attribute: &str) -> Result<Element<'a>, Problem> {
        let url = node.attribute(attribute).unwrap_or_default();
        let found = self.by_id.get(url.trim_start_matches('#')).copied();
        found.ok_or_else(|| problem(node, format!("nothing has the id `{}`", excerpt(url))))
    }

    fn numbers<T: std::str::FromStr>(&mut self, node: Element<'a>) -> Result<Vec<T>, Problem> {
        let words = node.text().unwrap_or_default().split_ascii_whitespace();
        // Some exporters write the decimal mark of their locale.
        let parsed = words.map(|word| word.parse().or_else(|_| word.replace(',', ".").parse()).or(Err(word)));
        let numbers = parsed.collect::<Result<Vec<T>, &str>>();
        let numbers =
            numbers.map_err(|word| problem(node, format!("`{}` is not a number", excerpt(word))))?;
        self.numbers += numbers.len();
        if self.numbers > MAX_NUMBERS {
            return Err(problem(node, "the scene repeats its geometry too often"));
        }
        Ok(numbers)
    }

    fn visit(&mut self, node: Element<'a>, mut frame: Mat4, depth: usize) -> Result<(), Problem> {
        self.visits += 1;
        if depth > MAX_DEPTH || self.visits > MAX_VISITS {
            return Err(problem(node, format!("there are over {MAX_VISITS} nodes, or {MAX_DEPTH} levels")));
        }
        for child in node.children() {
            match child.tag_name().name() {
                "matrix" | "translate" | "rotate" | "scale" => frame *= self.transform(child)?,
                "node" => self.visit(child, frame, depth + 1)?,
                "instance_node" => self.visit(self.target(child, "url")?, frame, depth + 1)?,
                "instance_geometry" => self.instance(child, frame)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn transform(&mut self, node: Element<'a>) -> Result<Mat4, Problem> {
        Ok(match (node.tag_name().name(), &self.numbers::<f64>(node)?[..]) {
            ("matrix", rows) if rows.len() == 16 => Mat4::from_cols_slice(rows).transpose(),
            ("translate", &[x, y, z]) => Mat4::from_translation(Vec3::new(x, y, z)),
            ("scale", &[x, y, z]) => Mat4::from_scale(Vec3::new(x, y, z)),
            ("rotate", &[x, y, z, degrees]) => Vec3::new(x, y, z)
                .try_normalize()
                .map_or(Mat4::IDENTITY, |axis| Mat4::from_axis_angle(axis, degrees.to_radians())),
            (tag, _) => return Err(problem(node, format!("<{tag}> has the wrong count of numbers"))),
        })
    }

    fn instance(&mut self, instance: Element<'a>, frame: Mat4) -> Result<(), Problem> {
        let meshes = children(self.target(instance, "url")?, "mesh");
        for primitive in meshes.flat_map(|mesh| mesh.children()) {
            if ["triangles", "polylist", "polygons", "trifans", "tristrips"]
                .contains(&primitive.tag_name().name())
            {
                let mesh = self.primitive(primitive)?.mapped(|point| (frame * point.extend(1.0)).truncate());
                self.triangles += mesh.triangles.len();
                require_count(self.triangles)?;
                let color = self.color(instance, primitive.attribute("material"));
                self.pieces.push(Piece { color, mesh });
            }
        }
        Ok(())
    }

    fn primitive(&mut self, primitive: Element<'a>) -> Result<Mesh, Problem> {
        let input = |node: Element<'a>, semantic: &str| {
            let found = children(node, "input").find(|input| input.attribute("semantic") == Some(semantic));
            found.ok_or_else(|| problem(node, format!("there is no {semantic} input")))
        };
        let vertex = input(primitive, "VERTEX")?;
        let source = self.target(input(self.target(vertex, "source")?, "POSITION")?, "source")?;
        let array =
            first(source, "float_array").ok_or_else(|| problem(source, "there is no <float_array>"))?;
        let step =
            first(source, "accessor").and_then(|accessor| count(accessor, "stride")).unwrap_or(3).max(3);
        let positions = self.numbers::<f32>(array)?;
        let vertices: Vec<[f32; 3]> = positions.chunks_exact(step).map(|at| [at[0], at[1], at[2]]).collect();
        let stride =
            1 + children(primitive, "input").filter_map(|input| count(input, "offset")).max().unwrap_or(0);
        let sides =
            children(primitive, "vcount").next().map(|sides| self.numbers::<usize>(sides)).transpose()?;
        let mut triangles = Vec::new();
        for list in children(primitive, "p") {
            let all = self.numbers::<u32>(list)?;
            let corners: Vec<u32> =
                all.into_iter().skip(count(vertex, "offset").unwrap_or(0)).step_by(stride).collect();
            if corners.iter().any(|corner| *corner as usize >= vertices.len()) {
                return Err(problem(
                    list,
                    format!("an index is past the last of {} vertices", vertices.len()),
                ));
            }
            match (primitive.tag_name().name(), &sides) {
                ("triangles", _) => triangles.extend(corners.as_chunks::<3>().0),
                ("tristrips", _) => triangles.extend(corners.array_windows::<3>()),
                (_, None) => triangles.extend(fan(&corners)),
                (_, Some(sides)) => {
                    let mut rest = &corners[..];
                    let polygons = sides.iter().map_while(|sides| rest.split_off(..*sides));
                    triangles.extend(polygons.flat_map(fan));
                }
            }
            require_count(triangles.len())?;
        }
        Ok(Mesh::new(vertices, triangles))
    }

    /// A colour is only for show, so one that cannot be read is left out.
    fn color(&mut self, instance: Element<'a>, symbol: Option<&str>) -> Option<Rgb> {
        let mut bindings = instance.descendants().filter(|node| node.has_tag_name("instance_material"));
        let material =
            self.target(bindings.find(|bound| bound.attribute("symbol") == symbol)?, "target").ok()?;
        let effect = self.target(first(material, "instance_effect")?, "url").ok()?;
        let shares = self.numbers::<f64>(first(first(effect, "diffuse")?, "color")?).ok()?;
        shares.first_chunk().copied().map(color_of)
    }
}

fn fan(polygon: &[u32]) -> impl Iterator<Item = [u32; 3]> {
    polygon.array_windows().skip(1).map(|[second, third]| [polygon[0], *second, *third])
}
