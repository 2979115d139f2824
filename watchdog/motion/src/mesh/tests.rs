use std::f64::consts::{PI, TAU};

use phy_model::spatial::Vec3;
use proptest::prelude::*;

use super::*;
use crate::examples::seeded;

const OBJ: &str =
    "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 0\nv 0 0 3\nusemtl red\nf 1 2 3 4\nf -1 1 2\n";
const STL: &str = "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 2 3\nendloop\nendfacet\nendsolid a\n";
const DAE: &str = r##"<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit meter="0.5"/></asset>
<library_effects><effect id="e"><phong><diffuse><color>1 0 0 1</color></diffuse></phong></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
<source id="s"><float_array> 0 0 0 2 0 0 2 2 0 0 2 0 </float_array></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<polylist material="paint"><input semantic="NORMAL" offset="0"/><input semantic="VERTEX" source="#v" offset="1"/>
<vcount> 4 </vcount><p> 9 0 9 1 9 2 9 3 </p></polylist>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w">
<node id="n"><instance_geometry url="#g"><instance_material symbol="paint" target="#m"/></instance_geometry></node>
<node><matrix> 1 0 0 0 0 1 0 2 0 0 1 4 0 0 0 1 </matrix><node><rotate> 1 0 0 45 </rotate><rotate> 1 0 0 45 </rotate>
<instance_node url="#n"/></node></node>
</visual_scene></library_visual_scenes></COLLADA>"##;

fn binary_stl(triangles: usize) -> Vec<u8> {
    let numbers = [0.0_f32, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 3.0];
    let facet = [numbers.map(f32::to_le_bytes).as_flattened(), &[0; 2]].concat();
    // SolidWorks begins its binary files with the word that marks a text file.
    [format!("{:80}", "solid part\n").as_bytes(), &(triangles as u32).to_le_bytes(), &facet.repeat(triangles)]
        .concat()
}

fn ball(rings: u32) -> Mesh {
    let point = |index: u32| {
        let [down, round] = [index / rings, index % rings].map(|step| f64::from(step) / f64::from(rings));
        let (down, round) = (down * PI, round * TAU);
        Vec3::new(down.sin() * round.cos(), down.sin() * round.sin(), down.cos()).as_vec3().to_array()
    };
    let quad = |at: u32| {
        let next = at - at % rings + (at + 1) % rings;
        [[at, at + rings, next], [next, at + rings, next + rings]]
    };
    Mesh::new((0..rings * (rings + 1)).map(point).collect(), (0..rings * rings).flat_map(quad).collect())
}

fn volume(mesh: &Mesh) -> f64 {
    mesh.faces().map(|[a, b, c]| a.dot(b.cross(c)) / 6.0).sum()
}

#[test]
fn each_format_gives_its_triangles_and_colours_and_so_does_its_copy() {
    let library = |_: &Path| Some(b"newmtl red\nKd 1 0 0\n".to_vec());
    let red = Some([255, 0, 0]);
    for (name, bytes, triangles, color, most) in [
        ("a.obj", OBJ.as_bytes(), 3, red, [1.0, 2.0, 3.0]),
        ("a.STL", STL.as_bytes(), 1, None, [1.0, 2.0, 3.0]),
        ("a.stl", &binary_stl(1), 1, None, [1.0, 2.0, 3.0]),
        ("a.dae", DAE.as_bytes(), 4, red, [1.0, 1.0, 3.0]),
    ] {
        let pieces = read_pieces(Path::new(name), bytes, &library).unwrap();
        for pieces in [read_copy(Path::new(name), &reduced(&pieces, 100)).unwrap(), pieces] {
            let [Piece { color: read, mesh }] = &pieces[..] else { panic!("{name}: {pieces:?}") };
            assert_eq!((mesh.triangles.len(), *read), (triangles, color), "{name}");
            assert!(mesh.bounds()[1].abs_diff_eq(most.into(), 1e-5), "{name}: {:?}", mesh.bounds());
        }
    }
}

#[test]
fn what_is_broken_or_too_large_is_refused_by_name() {
    let endless = DAE.replace("<node id=\"n\">", "<node id=\"n\"><instance_node url=\"#n\"/>");
    for (name, bytes, cause) in [
        ("a.ply", b"ply".to_vec(), "`.ply` meshes are not read"),
        ("a.obj", b"v 0 0 0\n".to_vec(), "no triangles"),
        ("a.obj", OBJ.replace("f -1", "f 9").into(), "not a sound OBJ"),
        ("a.obj", OBJ.replace("v 1 2", "v 1e30 2").into(), "further out"),
        ("a.stl", binary_stl(2)[..150].to_vec(), "not a sound STL"),
        ("a.stl", binary_stl(MAX_TRIANGLES + 1), "limit of 1,000,000"),
        ("a.stl", vec![0; MAX_BYTES as usize + 1], "limit of 64 MiB"),
        ("a.dae", DAE.replace("9 3 </p>", "9 4 </p>").into(), "a.dae:9: an index is past"),
        ("a.dae", endless.into(), "64 levels"),
    ] {
        let problem = read(Path::new(name), &bytes).unwrap_err().to_string();
        assert!(problem.starts_with(name) && problem.contains(cause), "{problem}");
    }
}

#[test]
fn a_decimated_ball_and_its_hull_keep_most_of_its_volume() {
    let ball = ball(80);
    let (few, hull) = (decimated(&ball, 500), hull(&ball, 64));
    assert!((450..=500).contains(&few.triangles.len()) && hull.vertices.len() == 64, "{few:?} {hull:?}");
    let shares = [few, hull].map(|mesh| volume(&mesh) / volume(&ball));
    assert!((0.95..1.0).contains(&shares[0]) && (0.85..1.0).contains(&shares[1]), "{shares:?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_hull_is_closed_and_holds_all_its_points_even_if_they_are_flat(
        points in prop::collection::vec([0..4_u8, 0..4, 0..4], 1..40), flat in 0..4_usize,
    ) {
        let scale = [Vec3::ONE, Vec3::new(1.0, 1.0, 0.0), Vec3::X, Vec3::ZERO][flat];
        let points: Vec<Vec3> = points.iter().map(|point| Vec3::from(point.map(f64::from)) * scale).collect();
        let hull = hull_of(points.clone(), 256);
        prop_assert_eq!(hull.triangles.len(), 2 * hull.vertices.len() - 4);
        prop_assert!(volume(&hull.mapped(|point| point - points[0])) > 0.0);
        for [a, b, c] in hull.faces() {
            let normal = (b - a).cross(c - a).normalize_or_zero();
            prop_assert!(points.iter().all(|point| normal.dot(point - a) < 0.01));
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_can_be_reduced(
        format in 0..3_usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), "|0|-1|7|4294967295|1e39|nan|f|<|\n|é"), 1..4),
    ) {
        let (name, text) = [("a.obj", OBJ), ("a.stl", STL), ("a.dae", DAE)][format];
        let mut words: Vec<&str> = text.split(' ').collect();
        for (at, word) in &edits {
            let at = at.index(words.len());
            words[at] = word;
        }
        match read(Path::new(name), words.join(" ").as_bytes()) {
            Ok(mesh) => prop_assert!(decimated(&mesh, 1).triangles.len() <= 1 && hull(&mesh, 8).vertices.len() >= 4),
            Err(problem) => prop_assert_eq!(problem.path.as_deref(), Some(Path::new(name))),
        }
    }
}
