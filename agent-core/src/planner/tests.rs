use phy_workspaces::chemistry::Solute;
use phy_workspaces::goal::Condition;
use phy_workspaces::predicate::{At, In, Near, On, Ph};
use phy_workspaces::scene::Instrument;
use phy_workspaces::state::State;
use serde_json::json;

use super::*;
use crate::fixture::{Room, goals, held, labelled, on, rejects};

impl Room {
    pub(super) fn plan(&self, conditions: &[Condition]) -> Result<Plan, String> {
        plan(&Situation::new(
            &goals(conditions.to_vec()),
            &self.profiles,
            &self.scene,
            &self.fresh,
            &Experience::default(),
        ))
    }

    /// Plans, and plays the plan on paper. Returns its steps but the walks, such as `pick red`.
    #[track_caller]
    pub(super) fn achieve(&mut self, conditions: &[Condition]) -> Vec<String> {
        let steps = self.plan(conditions).unwrap().steps;
        for step in &steps {
            self.act(&step.robot, &step.action_type, json!(step.parameters)).unwrap();
        }
        let shown = |step: &Step| {
            let named = ["object", "target"].iter().find_map(|name| step.parameters.get(*name)?.as_str());
            Vec::from_iter([step.action_type.as_str()].into_iter().chain(named)).join(" ")
        };
        steps.iter().filter(|step| step.action_type != "navigate_to").map(shown).collect()
    }

    #[track_caller]
    pub(super) fn cannot(&self, conditions: &[Condition], reason: &str) {
        let why = self.plan(conditions).err().unwrap();
        assert!(why.contains(reason), "{why}");
    }
}

fn three_pucks() -> Room {
    Room::workcell().puck("red", 0.4, 0.2).puck("green", 0.4, 0.0).puck("blue", 0.4, -0.2)
}

#[test]
fn a_stack_grows_from_below_in_whatever_order_its_goals_come() {
    let mut room = three_pucks();
    let steps = room.achieve(&[on("red", "green"), on("green", "blue")]);
    assert_eq!(steps, ["pick green", "place green", "pick red", "place red"]);
    assert_eq!((room.support("red"), room.support("green")), (Some("green"), Some("blue")));
}

#[test]
fn what_lies_on_top_is_put_aside_first() {
    let mut room = three_pucks().puck("lid", 0.4, 0.2);
    assert_eq!(room.achieve(&[on("red", "blue")]), ["pick lid", "place lid", "pick red", "place red"]);
    assert_eq!(room.support("lid"), Some("table"));
}

#[test]
fn a_stack_is_turned_over() {
    let mut room = three_pucks().puck("lid", 0.4, 0.2);
    assert_eq!(room.achieve(&[on("red", "lid")]), ["pick lid", "place lid", "pick red", "place red"]);
    assert_eq!((room.support("red"), room.support("lid")), (Some("lid"), Some("table")));
}

#[test]
fn finished_work_is_only_looked_at_and_then_only_without_evidence() {
    let room = || three_pucks().puck("lid", 0.4, 0.2);
    assert_eq!(room().achieve(&[on("lid", "red")]), ["scan lid"]);
    assert!(room().seen(&["lid"]).achieve(&[on("lid", "red")]).is_empty());
}

#[test]
fn a_full_hand_is_emptied_and_what_must_stay_in_it_is_taken_last() {
    let mut room = three_pucks().holding("arm", "blue").seen(&["blue"]);
    let steps = room.achieve(&[held("blue", "arm"), on("red", "green")]);
    assert_eq!(steps, ["place blue", "pick red", "place red", "pick blue"]);
}

#[test]
fn a_hand_that_was_stopped_on_its_way_is_drawn_back_first() {
    let mut room = three_pucks();
    room.scene.robots.get_mut("arm").unwrap().is_reaching = true;
    assert_eq!(room.achieve(&[held("red", "arm")]), ["stow", "pick red"]);
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason() {
    let room = three_pucks().table("far", 4.0, 0.0).puck("away", 4.0, 0.0).item("tin", "tea", 0.6, 0.0);
    room.cannot(&[held("away", "arm")], "it is out of reach for arm");
    room.cannot(&[on("red", "far")], "no robot finds room for red on far within its reach");
    room.cannot(&[on("red", "tin")], "nothing can be put on tin");
    room.cannot(&[held("red", "army")], "did you mean `arm`?");
    room.cannot(&[held("ghost", "arm")], "ghost was not found anywhere");
    room.cannot(&[Condition::new("arm", At { x: 1.0, y: 2.0, tolerance: 0.1 })], "no action `navigate_to`");
    room.being("tin", State::Defective).cannot(&[Condition::new("tin", State::Sound)], "tin is defective");
}

#[test]
fn goals_that_rest_on_each_other_do_not_hang_the_planner() {
    three_pucks().cannot(&[on("red", "blue"), on("blue", "red")], "blue cannot stand on red on blue");
}

#[test]
fn an_object_out_of_reach_is_fetched_and_handed_over() {
    let mut room =
        Room::workcell().table("far", -4.0, 0.0).item("tin", "tea", -3.8, 0.0).rover("rover", -2.0, 2.0);
    let steps = room.plan(&[held("tin", "arm")]).unwrap().steps;
    let place = |action: &str| steps.iter().position(|step| step.action_type == action).unwrap();
    assert!(steps[place("receive")].needs.contains(&place("offer")));
    assert!(steps[place("release")].needs.contains(&place("receive")));
    assert_eq!(room.achieve(&[held("tin", "arm")]), ["pick tin", "offer tin", "receive tin", "release tin"]);
    assert_eq!(room.scene.holders("tin"), ["arm"]);
}

#[test]
fn a_door_is_opened_for_the_work_and_closed_after_it() {
    let mut room = Room::new()
        .cabinet("safe", 0.0, 0.0)
        .item("tin", "tea", 0.05, 0.0)
        .table("desk", 3.0, 3.0)
        .rover("rover", 2.0, 0.0);
    let steps = room.achieve(&[Condition::new("safe.door", State::Closed), on("tin", "desk")]);
    assert_eq!(steps, ["open safe.door", "pick tin", "place tin", "close safe.door"]);
}

#[test]
fn a_search_looks_at_one_place_at_a_time_and_at_shelves_before_nearer_tables() {
    let mut room = Room::new().table("desk", 2.0, 0.0).shelf("shelf", -4.0, 0.0).rover("rover", 0.0, 0.0);
    room.scene.nodes.iter_mut().for_each(|node| node.surveyed = false);
    let wanted = [labelled("tea", phy_workspaces::predicate::Held { robot: "rover".into() })];
    let plan = room.plan(&wanted).unwrap();
    assert_eq!((plan.is_search, plan.sought), (true, Some(Selector::Labelled("tea".into()))));
    for place in ["shelf", "desk"] {
        assert_eq!(room.achieve(&wanted), [format!("scan {place}")]);
        room = room.with(place, |node| node.surveyed = true);
    }
    room.cannot(&wanted, "an item labelled \"tea\" was not found");
    room.profiles[0].camera = None;
    room.cannot(&wanted, "teach it");
}

#[test]
fn a_long_plan_is_not_drafted_while_it_would_end_at_an_unseen_thing() {
    let ids = Vec::from_iter((0..methods::FEW_GOALS).map(|number| format!("p{number}")));
    let add = |room: Room, (id, place): (&String, i32)| room.puck(id, 0.4, 0.1 * f64::from(place) - 0.35);
    let room = ids.iter().zip(0..).fold(Room::workcell().item("tin", "tea", 0.6, 0.0), add);
    // Drafting the first goal would fail, so the reason tells whether it was drafted.
    let wanted = |ahead: usize, last: &str| {
        let others = ids[1..ahead].iter().map(|id| on(id, "table"));
        Vec::from_iter([on("p0", "tin")].into_iter().chain(others).chain([on(last, "table")]))
    };
    room.cannot(&wanted(ids.len(), "ghost"), "ghost was not found");
    room.cannot(&wanted(ids.len() - 1, "ghost"), "nothing can be put on tin");
    room.puck("known", 0.6, 0.3).cannot(&wanted(ids.len(), "known"), "nothing can be put on tin");
}

#[test]
fn a_label_means_a_sound_item_and_the_one_that_is_furthest_along() {
    let room = || {
        let room = Room::workcell().tray("tray", 0.5, -0.3).item("first", "Tea", 0.4, 0.3);
        room.item("second", "tea", 0.4, 0.15).item("other", "coffee", 0.4, 0.0)
    };
    let wanted = [labelled("tea", In { container: "tray".into() })];
    assert_eq!(room().achieve(&wanted), ["pick first", "place first"]);
    assert_eq!(room().being("first", State::Defective).achieve(&wanted), ["pick second", "place second"]);
    assert_eq!(room().holding("arm", "second").achieve(&wanted), ["place second"]);
    room().cannot(&[labelled("cocoa", On { support: "table".into() })], "\"cocoa\" was not found");
}

#[test]
fn rejects_wait_until_every_item_is_judged_and_lose_their_sound_ones() {
    let mut room =
        Room::workcell().tray("bin", 0.5, -0.3).item("good", "box", 0.5, -0.3).item("bad", "box", 0.4, 0.3);
    room = room.being("good", State::Sound);
    assert!(room.plan(&[rejects("bin")]).unwrap().is_search);
    assert_eq!(room.achieve(&[rejects("bin")]), ["scan bad"]);
    room = room.being("bad", State::Defective);
    assert_eq!(room.achieve(&[rejects("bin")]), ["pick good", "place good", "pick bad", "place bad"]);
    assert_eq!(room.support("bad"), Some("bin"));
}

#[test]
fn a_sound_item_beside_the_rejects_gets_a_last_look_only_when_it_is_stale() {
    let room =
        Room::workcell().tray("bin", 0.5, -0.3).item("good", "box", 0.4, 0.0).being("good", State::Sound);
    let (wanted, experience) = (goals([rejects("bin")]), Experience::default());
    let looked_at = |room: &Room| {
        let situation = Situation::new(&wanted, &room.profiles, &room.scene, &room.fresh, &experience);
        last_look::next(&situation, &[]).map(|(id, _)| id)
    };
    assert_eq!(looked_at(&room), None);
    let room = room.with("good", |it| it.stale = true);
    assert_eq!(looked_at(&room).as_deref(), Some("good"));
    let search = room.with("good", |it| it.missing = true).plan(&[rejects("bin")]);
    let why = search.map_or_else(|why| why, |plan| plan.otherwise.unwrap());
    assert!(why.contains("good is sound and lost"), "{why}");
}

#[test]
fn a_robot_that_stands_at_its_place_only_confirms_it() {
    let mut room = Room::new().rover("rover", 0.0, 0.0);
    let there = [Condition::new("rover", At { x: 2.0, y: 0.0, tolerance: 0.1 })];
    assert!(room.achieve(&there).is_empty());
    assert_eq!(room.scene.robots["rover"].pose.point(), Point::new(2.0, 0.0, 0.0));
    assert_eq!(room.achieve(&there), ["observe"]);
}

#[test]
fn a_ph_that_the_probe_cannot_resolve_or_no_stock_can_make_is_refused() {
    let room = Room::workcell()
        .tube("tube", 0.0, 0.4, 0.2)
        .tube("acid", 14.0, 0.4, 0.1)
        .with("acid", |acid| {
            acid.vessel.as_mut().unwrap().label = Some([(Solute::HydrochloricAcid, 0.1)].into())
        })
        .tool("pipette", Instrument::Pipette { capacity_ml: 5.0, step_ml: 0.005 }, 0.4, -0.1)
        .tool("probe", Instrument::PhProbe { accuracy: 0.05 }, 0.4, -0.2);
    let ph = |target, tolerance| [Condition::new("tube", Ph { target, tolerance })];
    room.cannot(&ph(1.1, 0.05), "cannot verify tube to ± 0.05");
    room.cannot(&ph(10.0, 0.15), "the stocks cannot bring tube to pH 10");
}

#[test]
fn an_object_goes_near_another_once_that_is_in_its_own_place() {
    let near =
        |object: &str, other: &str| Condition::new(object, Near { other: other.into(), within_m: 0.15 });
    let mut room = three_pucks();
    let steps = room.achieve(&[near("red", "blue"), near("blue", "green")]);
    assert_eq!(steps, ["pick blue", "place blue", "scan green", "pick red", "place red"]);
    let [red, blue] = ["red", "blue"].map(|id| room.scene.node(id).unwrap().center);
    assert!((0.085..=0.15).contains(&red.distance(blue)), "{red} {blue}");
    assert!(room.seen(&["red", "blue"]).achieve(&[near("red", "blue")]).is_empty());

    three_pucks().cannot(&[near("red", "red")], "near itself");
    three_pucks().cannot(&[near("red", "ghost")], "ghost was not found");
    three_pucks().holding("arm", "blue").cannot(&[near("red", "blue")], "blue rests on nothing");
    three_pucks().puck("lid", 0.4, 0.0).cannot(&[near("red", "lid")], "no robot finds room");
}

#[test]
fn each_step_names_the_goal_that_it_serves() {
    let room = three_pucks().puck("lid", 0.4, 0.2).tray("tray", 0.6, -0.3);
    let wanted = [on("red", "blue"), Condition::new("green", In { container: "tray".into() })];
    let ids = goals(wanted.clone()).into_iter().map(|goal| goal.id);
    let [stacked, sorted] = <[String; 2]>::try_from(Vec::from_iter(ids)).unwrap();
    for step in room.plan(&wanted).unwrap().steps {
        assert_eq!(
            step.goal.as_ref(),
            Some(if step.parameters["object"] == "green" { &sorted } else { &stacked })
        );
    }
}

#[test]
fn a_thing_that_cannot_be_handed_over_is_left_where_the_next_robot_reaches_it() {
    let mut room = Room::workcell().table("far", -4.0, 0.0).puck("red", -3.8, 0.0).rover("rover", -2.0, 2.0);
    assert_eq!(room.achieve(&[held("red", "arm")]), ["pick red", "place red", "pick red"]);
    assert_eq!(room.scene.holders("red"), ["arm"]);
}

#[test]
fn a_failure_names_what_cuts_the_way_or_fills_the_place() {
    let room = Room::new().table("desk", 4.0, 0.0).item("tin", "tea", 4.0, 0.0).rover("rover", -2.0, 0.0);
    let walled = room.table("wall", 0.0, 0.0).with("wall", |wall| wall.size.y = 12.0);
    walled.cannot(&[held("tin", "rover")], "since wall blocks it");
    let full = three_pucks().tray("tray", 0.6, 0.3).item("tin", "tea", 0.6, 0.3);
    let full = full.with("tray", |tray| tray.size = Point::new(0.1, 0.1, 0.03));
    full.cannot(&[Condition::new("red", In { container: "tray".into() })], "since it is taken up by tin");
}

#[test]
fn a_robot_steps_out_of_a_doorway_before_another_sets_off() {
    let wall = |room: Room, id: &str, y: f64| room.table(id, 0.0, y).with(id, |wall| wall.size.y = 5.5);
    let room = wall(wall(Room::new(), "north", 3.25), "south", -3.25);
    let room = room.rover("rover", -3.0, 0.0).rover("idler", 0.0, 0.0);
    let steps = room.plan(&[Condition::new("rover", At { x: 3.0, y: 0.0, tolerance: 0.1 })]).unwrap().steps;
    let walks = Vec::from_iter(steps.iter().map(|step| (step.robot.as_str(), step.needs.clone())));
    assert_eq!(walks, [("idler", vec![]), ("rover", vec![0])]);
}

#[test]
fn a_thing_is_taken_from_a_side_on_which_nothing_hides_it() {
    let room = Room::new().table("desk", 0.0, 0.0).puck("red", 0.0, 0.35).item("tall", "", -0.2, 0.35);
    let room = room.with("tall", |it| it.size = Point::new(0.04, 0.04, 0.8)).rover("rover", -2.0, 0.35);
    let walk = room.plan(&[held("red", "rover")]).unwrap().steps.remove(0);
    assert!((walk.parameters["y"].as_f64().unwrap() - 0.35).abs() > 0.1, "{walk:?}");
}

#[test]
fn after_a_refused_pick_the_nearest_neighbour_is_moved_first() {
    let room = three_pucks().puck("close", 0.455, 0.2);
    let (wanted, experience) = (goals([held("red", "arm")]), Experience::default());
    let situation = Situation::new(&wanted, &room.profiles, &room.scene, &room.fresh, &experience);
    let first = |situation: &Situation<'_>| plan(situation).unwrap().steps[0].parameters["object"].clone();
    assert_eq!(first(&situation), "red");
    let setbacks = Setbacks { cramped: vec!["red".to_owned()], ..Setbacks::default() };
    assert_eq!(first(&Situation { setbacks: &setbacks, ..situation }), "close");
}

#[test]
fn what_is_in_the_way_is_taken_by_a_robot_that_can_also_put_it_down() {
    let room = Room::new().table("desk", 0.0, 0.0).puck("red", -0.2, 0.0).puck("lid", -0.2, 0.0);
    let mut room = room.rover("tall", -0.9, 0.0).rover("rover", -3.0, 3.0);
    room.profiles[0].arms[0].height_m = [0.8, 1.4];
    assert_eq!(room.achieve(&[held("red", "rover")]), ["pick lid", "place lid", "pick red"]);
}

#[test]
fn a_spot_that_was_refused_is_not_tried_again_while_there_is_another() {
    let (wanted, experience) =
        (goals([Condition::new("red", In { container: "tray".into() })]), Experience::default());
    for (side_m, has_another) in [(0.24, true), (0.1, false)] {
        let room = three_pucks()
            .tray("tray", 0.6, 0.3)
            .with("tray", |tray| tray.size = Point::new(side_m, side_m, 0.03));
        let spot = |refused_spots: Vec<Point>| {
            let setbacks = &Setbacks { refused_spots, ..Setbacks::default() };
            let situation = Situation::new(&wanted, &room.profiles, &room.scene, &room.fresh, &experience);
            let place = plan(&Situation { setbacks, ..situation }).unwrap().steps.remove(1);
            crate::forecast::point_of(&room.profiles, &place, |_| true).unwrap()
        };
        let first = spot(Vec::new());
        assert_eq!(spot(vec![first]) != first, has_another);
    }
}

#[test]
fn a_stack_that_may_hide_something_is_built_again_after_the_look() {
    let room = Room::workcell().puck("red", 0.4, 0.0).puck("lid", 0.4, 0.0);
    let room = room.with("table", |table| table.blind_spot = Some(Point::new(0.44, 0.0, 0.8)));
    let (wanted, experience) = (goals([held("ghost", "arm")]), Experience::default());
    let setbacks = &Setbacks { peered: vec![Point::new(0.44, 0.0, 0.8); 2], ..Setbacks::default() };
    let situation = Situation::new(&wanted, &room.profiles, &room.scene, &room.fresh, &experience);
    let (steps, mut room) = (plan(&Situation { setbacks, ..situation }).unwrap().steps, room);
    for step in &steps {
        room.act(&step.robot, &step.action_type, json!(step.parameters)).unwrap();
        assert!(
            step.action_type != "scan"
                || room.support("red").is_none() && room.support("lid") == Some("table")
        );
    }
    assert_eq!((steps.len(), room.support("lid")), (7, Some("red")));
}

#[test]
fn a_door_is_not_closed_while_another_robot_works_behind_it() {
    let room = Room::new().cabinet("safe", 0.0, 0.0).table("desk", 4.0, 4.0).item("tin", "tea", 4.0, 4.0);
    let mut room = room.rover("porter", 1.0, 0.5).rover("rover", 3.0, 4.0);
    room.profiles[0].actions.retain(|action| action.name != "place");
    room.profiles[1].actions.retain(|action| !["open", "close"].contains(&action.name.as_str()));
    let steps = room.plan(&[on("tin", "safe"), Condition::new("safe.door", State::Closed)]).unwrap().steps;
    let [place, close] =
        ["place", "close"].map(|name| steps.iter().position(|it| it.action_type == name).unwrap());
    let last_of_rover = steps.iter().rposition(|step| step.robot == "rover").unwrap();
    assert!(place <= last_of_rover && steps[close].needs.contains(&last_of_rover), "{steps:?}");
}
