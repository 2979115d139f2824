//! One robot at a cluttered table or shelf.

use phy_sim::Scenario;
use phy_workspaces::files::environment::ListedObject;
use phy_workspaces::geometry::Point;

use super::Draw;

/// A model, the furniture that it stands at, and that one's distance, depth and height.
const STATIONS: [(&str, &str, [f64; 3]); 3] = [
    ("dual_arm", "table", [0.65, 0.6, 0.9]),
    ("humanoid", "table", [0.7, 0.6, 0.9]),
    ("quadruped", "shelf", [0.72, 0.4, 0.55]),
];

pub fn furnish(seed: u64, draw: &mut Draw) -> (&'static str, Scenario) {
    let Some(&(model, kind, [x, depth, height])) = STATIONS.get(seed as usize % 4) else {
        return ("desk_arm", desk(draw));
    };
    let mut text = format!(
        "format = 1\nname = 'trial'\ninstruction = 'Look.'\n[room]\nsize = [6.0, 6.0]\n\
         [[robots]]\nid = 'robot'\nmodel = '{model}'\npose = [0.0, 0.0, 0.0]\n\
         [[goals]]\nid = 'seen'\nkind = 'inspected'\nobject = 'stand'\n\
         [[objects]]\nid = 'stand'\nkind = '{kind}'\npose = [{x}, 0.0, 3.1416]\nsize = [{depth}, 1.0, {height}]\n"
    );
    let (side, tall) = (draw.one_of(&[-0.68, 0.68]).unwrap(), draw.between(0.8, 1.6));
    let mut extras =
        vec![format!("id = 'pillar'\nkind = 'block'\npose = [0.5, {side}, 0.0]\nsize = [0.3, 0.3, {tall}]")];
    let spot = |draw: &mut Draw| {
        let (along, across) = (draw.between(-0.1, depth / 2.0 - 0.05), draw.between(-0.42, 0.42));
        format!("on = 'stand'\nat = [{along}, {across}]")
    };
    if model == "dual_arm" {
        let at = spot(draw);
        extras.push(format!(
            "id = 'holder'\nkind = 'tool_stand'\n{at}\n[[objects]]\nid = 'pipette'\nkind = 'pipette'\non = 'holder'"
        ));
    }
    extras.extend((0..9).map(|number| format!("id = 'thing_{number}'\n{}\n{}", spot(draw), thing(draw))));
    for extra in extras {
        // What would overlap another is left out.
        let more = format!("{text}[[objects]]\n{extra}\n");
        if Scenario::parse(&more).is_ok() {
            text = more;
        }
    }
    (model, Scenario::parse(&text).unwrap())
}

fn thing(draw: &mut Draw) -> String {
    let (width, height) = (draw.between(0.03, 0.07), draw.between(0.06, 0.24));
    let (kg, ml) = (draw.between(0.05, 0.8), draw.between(30.0, 200.0));
    let item = format!("kind = 'item'\nsize = [{width}, {width}, {height}]\nmass_kg = {kg}");
    let bottle = format!("kind = 'bottle'\ncontents = {{}}\nvolume_ml = {ml}");
    let tube = "kind = 'test_tube'\ncontents = {}\nvolume_ml = 5".to_owned();
    let puck = format!("kind = 'puck'\nsize = [{width}, {width}, 0.04]");
    draw.one_of(&[item.clone(), item, bottle.clone(), bottle, tube, puck.clone(), puck]).unwrap()
}

fn desk(draw: &mut Draw) -> Scenario {
    let mut places: Vec<Point> = Vec::new();
    while places.len() < 9 {
        let place = Point::new(draw.between(-15.0, 15.0), draw.between(-15.0, 15.0), 0.0);
        places.extend(places.iter().all(|other| other.distance(place) > 5.0).then_some(place));
    }
    let listed = places.into_iter().enumerate().map(|(number, place)| {
        let object = ListedObject { class: None, color: None, location: None, position: Some(place) };
        (format!("thing_{number}"), object)
    });
    Scenario::desktop("robot", &listed.collect::<Vec<_>>()).unwrap()
}
