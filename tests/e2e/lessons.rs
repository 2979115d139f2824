//! What docs/classroom.md tells a class to expect of the short lessons.

use crate::support::Sandbox;

#[test]
fn the_swap_begins_with_a_puck_that_no_goal_names_and_takes_four_picks() {
    let sandbox = Sandbox::new();
    sandbox.write("swap.toml", include_str!("../../scenarios/lessons/swap.toml"));
    let played = sandbox.run("--sim swap.toml").expect(0, "by the simulator's truth, 2 of 2").stdout.clone();
    let picked = Vec::from_iter(played.lines().filter_map(|line| Some(line.split_once("Picked up ")?.1)));
    assert_eq!(picked, ["yellow", "blue", "red", "blue"]);
    let plan = sandbox.run("plan swap.toml").stdout;
    assert_eq!((plan.lines().count(), plan.matches("for red_sorted").count()), (8, 6));
}

#[test]
fn look_alikes_are_told_apart_by_ideal_sensors_or_by_tags_and_never_by_a_guess() {
    let (sandbox, balls) = (Sandbox::new(), include_str!("../../scenarios/lessons/look_alike.toml"));
    sandbox.write("balls.toml", balls);
    sandbox.write("boxes.toml", balls.replace("sphere", "box"));
    sandbox.run("--sim balls.toml --perception ideal").expect(0, "by the simulator's truth, 1 of 1");
    sandbox.run("--sim balls.toml").expect(1, "unknown_1, unknown_2 look like it");
    sandbox.run("--sim boxes.toml").expect(0, "by the simulator's truth, 1 of 1");
}
