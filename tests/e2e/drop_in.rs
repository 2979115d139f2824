//! Standing in for the watchdog of PhyAgentOS. The fixtures have the shapes of its files.

use phy_workspaces::files::environment::Environment;
use serde_json::{Value, json};

use crate::support::{Sandbox, wait_until};

const KITCHEN: &str = r#"# Kitchen

A note by the owner.

```json
{
  "schema_version": "PhyAgentOS.environment.v1",
  "scene_graph": {
    "nodes": [{"id": "furniture_oven", "class": "oven", "center": {"x": 2, "y": 1, "z": 0.4}, "track_id": "t9"}],
    "edges": [{"source": "furniture_oven", "relation": "NEXT_TO", "target": "furniture_sink"}]
  },
  "robots": {"vacuum": {"robot_pose": {"x": 1, "y": 2, "yaw": 0}, "battery": 0.4}},
  "objects": {
    "pear": {"type": "fruit", "color": "green", "location": "table", "position": {"x": 12, "y": -8, "z": 0}, "ripe": true},
    "mug": {"type": "container", "location": "table", "position": {"x": -20, "y": 15, "z": 0}}
  },
  "weather": "rain"
}
```
"#;

fn body(sandbox: &Sandbox) -> Value {
    serde_json::from_str(
        sandbox.read("ws/ENVIRONMENT.md").split("```json").nth(1).unwrap().split("```").next().unwrap(),
    )
    .unwrap()
}

#[test]
fn the_seven_actions_work_in_centimetres_on_the_objects_of_environment_md() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN);
    let watchdog = sandbox.serve("--driver simulation --interval 0.5 --speed max");
    assert!(sandbox.read("ws/EMBODIED.md").contains("lengths in actions are in centimetres"));
    let act = |action: &str| sandbox.run(&format!("act --workspace ws {action}"));
    let expect = |object: &str, location: &str, x: f64, y: f64| {
        wait_until(&format!("{object} at {location}, {x}, {y}"), || {
            let listed = &body(&sandbox)["objects"][object];
            let is_near =
                |axis: &str, wanted: f64| (listed["position"][axis].as_f64().unwrap() - wanted).abs() < 1.5;
            listed["location"] == location && is_near("x", x) && is_near("y", y)
        });
    };
    for corner in ["50, \"y\": 50, \"z\": 0", "-50, \"y\": -50, \"z\": 30", "10, \"y\": 0, \"z\": 5"] {
        act(&format!("move_to {{\"x\": {corner}}}")).expect(0, " cm");
    }
    act("move_to {\"x\": 99999, \"y\": 0, \"z\": -500}").expect(1, "out of reach");
    act("move_to {\"x\": 51, \"y\": 0, \"z\": 5}").expect(1, "outside the workspace");
    act("pick_up {\"target\": \"ghost\"}").expect(1, "not in the scene");
    act("put_down {\"target\": \"pear\"}").expect(1, "does not hold");
    act("pick_up {\"target\": \"pear\"}").expect(0, "Picked up pear");
    act("move_to {\"x\": 30, \"y\": 20, \"z\": 15}").expect(0, "");
    expect("pear", "held", 30.0, 20.0);

    drop(watchdog);
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    act("put_down {\"target\": \"pear\", \"location\": \"table\"}").expect(0, "");
    expect("pear", "table", 30.0, 20.0);
    act("push {\"target\": \"mug\", \"direction\": \"right\"}").expect(0, "");
    expect("mug", "table", -20.0, 10.0);
    ["point_to {\"target\": \"mug\"}", "nod_head", "shake_head", "pick_up {\"target\": \"mug\"}"]
        .map(act)
        .iter()
        .for_each(|ran| _ = ran.expect(0, "completed"));
    act("put_down {\"target\": \"mug\", \"location\": \"floor\"}").expect(0, "");
    wait_until("the floor", || body(&sandbox)["objects"]["mug"]["location"] == "floor");

    let kept = body(&sandbox);
    assert!(sandbox.read("ws/ENVIRONMENT.md").starts_with("# Kitchen\n\nA note by the owner.\n"));
    assert_eq!(
        (&kept["weather"], &kept["objects"]["pear"]["ripe"], &kept["robots"]["vacuum"]["battery"]),
        (&json!("rain"), &json!(true), &json!(0.4))
    );
    assert!(["t9", "NEXT_TO"].iter().all(|foreign| kept["scene_graph"].to_string().contains(foreign)));
}

#[test]
fn an_object_moved_in_the_file_between_runs_is_where_the_file_says() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN);
    let watchdog = sandbox.serve("--driver simulation --speed max");
    sandbox.run("act --workspace ws nod_head").expect(0, "");
    drop(watchdog);
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN.replace("\"x\": 12", "\"x\": -30"));
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    assert_eq!(
        Environment::read(&sandbox.path("ws/ENVIRONMENT.md")).unwrap().scene().node("pear").unwrap().center.x,
        -0.3
    );
}

#[test]
fn with_no_workspace_it_finds_the_originals() {
    let sandbox = Sandbox::new();
    let single = sandbox.spawn("watchdog --driver simulation");
    wait_until("the default workspace", || {
        sandbox.run("act --workspace .PhyAgentOS/workspace wait {\"seconds\": 0}").code == 0
    });
    drop(single);

    let instance = |id: &str| json!({"robotId": id, "driver": "simulation", "workspace": format!("~/.PhyAgentOS/workspaces/{id}")});
    let config = json!({"providers": {}, "embodiments": {"mode": "fleet", "instances": [instance("left"), instance("right")]}});
    sandbox.write(".PhyAgentOS/config.json", config.to_string());
    sandbox.run("watchdog --driver simulation").expect(2, "--robot-id: left, right");
    sandbox.run("watchdog --driver simulation --robot-id lefft").expect(2, "did you mean `left`?");
    let pear = json!({"objects": {"pear": {"type": "fruit", "position": {"x": 12, "y": -8, "z": 0}}}});
    sandbox.write(".PhyAgentOS/workspaces/shared/ENVIRONMENT.md", format!("```json\n{pear}\n```\n"));
    let _fleet =
        ["left", "right"].map(|id| sandbox.spawn(&format!("watchdog --driver simulation --robot-id {id}")));
    for id in ["left", "right"] {
        wait_until(id, || {
            sandbox
                .run(&format!("act --workspace .PhyAgentOS/workspaces --robot {id} wait {{\"seconds\": 0}}"))
                .code
                == 0
        });
    }
    let scene =
        Environment::read(&sandbox.path(".PhyAgentOS/workspaces/shared/ENVIRONMENT.md")).unwrap().scene();
    assert_eq!(Vec::from_iter(scene.robots.keys()), ["left", "right"]);
    let ask = |options: &str| {
        sandbox.run(&format!("ask --workspace .PhyAgentOS/workspaces {options} -- inspect pear"))
    };
    ask("").expect(1, "choose with --robot");
    for id in ["left", "right"] {
        ask(&format!("--robot {id}")).expect(0, &format!("{id:<9}Looked around"));
    }
    sandbox.run("estop --workspace .PhyAgentOS/workspaces/shared").expect(0, "confirmed by");
    sandbox.run("reset --workspace .PhyAgentOS/workspaces").expect(0, "");
    assert_eq!(sandbox.run("status --json --workspace .PhyAgentOS/workspaces").json()["estop"], false);
}

#[test]
fn mobile_robots_take_the_originals_navigation_and_connection_actions() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed max");
    let act = |action: &str| sandbox.run(&format!("act --workspace ws --robot dog {action}"));
    act(r#"semantic_navigate {"robot_id": "dog", "target_ref": {"kind": "node", "id": "shelf_b", "label": "shelf"}, "approach_distance": 0.5}"#).expect(0, "Arrived at shelf_b");
    for asked in [
        r#""target_id": "shelf_b", "target_ref": {"kind": "node", "id": "shelf_b", "label": "shelf"}"#,
        r#""target_class": "shelf", "target_ref": {"kind": "node", "id": "shelf_b", "label": "shelf"}"#,
        r#""zone_name": "hall", "target_ref": {"kind": "zone", "id": "hall", "label": "hall"}"#,
    ] {
        act(&format!(r#"semantic_navigate {{{asked}, "goal_pose": {{"x": 1, "y": 2}}}}"#)).expect(0, "");
    }
    act(r#"semantic_navigate {"target_ref": {"kind": "zone", "id": "hall"}}"#).expect(1, "`goal_pose`");
    act(r#"semantic_navigate {"goal_pose": {"frame": "map", "x": 1, "y": 2, "z": 0, "yaw": 0.5}}"#)
        .expect(0, "");
    act(r#"localize {"mode": "spin", "timeout_s": 5}"#).expect(0, "At (1, 2), heading 0.5");
    act(r#"target_navigation {"target_label": "shelf", "timeout_s": 0.5}"#).expect(1, "within 0.5 s");
    act(r#"target_navigation {"target_label": "table", "success_distance_m": 0.3}"#)
        .expect(0, "Arrived at bench");
    act(r#"target_navigation {"target_label": "fridge"}"#).expect(1, "not in the scene");
    act("disconnect_robot").expect(0, "");
    act("check_connection").expect(1, "disconnected");
    act(r#"navigate_to {"x": 0, "y": 2}"#).expect(1, "disconnected");
    wait_until("the registry", || sandbox.read("ws/shared/ROBOTS.md").contains("disconnected"));
    act("reconnect_robot").expect(0, "");
    act("check_connection").expect(0, "connected");
}

#[test]
fn no_simulator_takes_the_files_of_a_robot_that_has_a_real_driver() {
    const NOTES: &str = "# A Go2\n";
    let instance = |id: &str, driver: &str, folder: &str| json!({"robotId": id, "driver": driver, "workspace": format!("~/.PhyAgentOS/{folder}")});
    let fleet = [
        "--robot-id dog",
        "--workspace .PhyAgentOS/workspaces/dog",
        "--workspace .PhyAgentOS/workspaces/dog --robot-id desk",
    ];
    let single = ["", "--robot-id dog", "--workspace .PhyAgentOS/workspace"];
    for (mode, folder, refused) in [("fleet", "workspaces/dog", fleet), ("single", "workspace", single)] {
        let sandbox = Sandbox::new();
        let instances =
            [instance("desk", "simulation", "workspaces/desk"), instance("dog", "go2_edu", folder)];
        sandbox.write(
            ".PhyAgentOS/config.json",
            json!({"embodiments": {"mode": mode, "instances": instances}}).to_string(),
        );
        let own = format!(".PhyAgentOS/{folder}");
        sandbox.write(&format!("{own}/EMBODIED.md"), NOTES);
        for options in refused {
            sandbox
                .run(&format!("watchdog --driver simulation {options}"))
                .expect(2, "`dog` has the driver `go2_edu`");
        }
        sandbox.run(&format!("--sim tabletop --workspace {own}")).expect(2, "go2_edu");
        if mode == "fleet" {
            sandbox.write(".PhyAgentOS/workspaces/shared/ENVIRONMENT.md", "");
            sandbox
                .run("watchdog --driver simulation --workspace .PhyAgentOS/workspaces --robot-id dog")
                .expect(2, "go2_edu");
        }
        assert_eq!(std::fs::read_dir(sandbox.path(&own)).unwrap().count(), 1);
        assert_eq!(sandbox.read(&format!("{own}/EMBODIED.md")), NOTES);
        drop(sandbox.serve("--driver simulation --robot-id dog"));
    }
}

#[test]
fn the_original_s_running_watchdog_is_named_and_ours_does_not_start_beside_it() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ACTION.md", "");
    let poll = || {
        let stamp = format!("\"updated_at\": \"{}\"", phy_workspaces::time::stamp());
        sandbox.write("next.md", KITCHEN.replace("\"weather\": \"rain\"", &stamp));
        std::fs::rename(sandbox.path("next.md"), sandbox.path("ws/ENVIRONMENT.md")).unwrap();
    };
    for command in [
        "act --workspace ws nod_head",
        "ask --workspace ws wave",
        "watchdog --workspace ws --driver simulation",
    ] {
        poll();
        let mut process = sandbox.spawn(command);
        wait_until("its end", || {
            poll();
            process.has_ended()
        });
        assert!(process.stderr().contains("another watchdog, such as PhyAgentOS's"), "{}", process.stderr());
    }
    sandbox.run("act --workspace ws nod_head").expect(1, "no watchdog is running");
    assert!(!sandbox.read("ws/ACTION.md").contains("nod_head"));
}

#[test]
fn the_original_s_node_of_an_object_follows_it() {
    let sandbox = Sandbox::new();
    let twin =
        r#""nodes": [{"id": "obj_pear", "class": "pear", "center": {"x": 0.12, "y": -0.08, "z": 0.75}}, "#;
    let edge = r#""edges": [{"source": "obj_pear", "relation": "ON", "target": "furniture_table"}, "#;
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN.replace(r#""nodes": ["#, twin).replace(r#""edges": ["#, edge));
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    for action in [r#"pick_up {"target": "pear"}"#, r#"move_to {"x": 30, "y": 20, "z": 15}"#] {
        sandbox.run(&format!("act --workspace ws {action}")).expect(0, "");
    }
    wait_until("the twin to be held up", || {
        let graph = body(&sandbox)["scene_graph"].take();
        let all = |list: &str, key: &str| -> Vec<&Value> {
            graph[list].as_array().unwrap().iter().filter(|item| item[key] == "obj_pear").collect()
        };
        let (node, edges) = (all("nodes", "id")[0], all("edges", "source"));
        let at = |axis: &str| node["center"][axis].as_f64().unwrap();
        (at("x") - 0.3).hypot(at("y") - 0.2) < 0.02
            && (0.8..0.95).contains(&at("z"))
            && node["class"] == "pear"
            && edges.iter().map(|edge| &edge["relation"]).eq(["HELD_BY"])
    });
}

#[test]
fn a_held_object_is_put_beside_another() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN);
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    assert!(
        sandbox
            .read("ws/EMBODIED.md")
            .contains("| `put_beside` | it holds target | it no longer holds target |")
    );
    let act = |action: &str| sandbox.run(&format!("act --workspace ws {action}"));
    let beside = |other: &str| act(&format!(r#"put_beside {{"target": "pear", "other": "{other}"}}"#));
    beside("mug").expect(1, "does not hold pear");
    act(r#"pick_up {"target": "pear"}"#).expect(0, "Picked up pear");
    beside("pear").expect(1, "not another loose object");
    beside("mug").expect(0, "Put pear down beside mug");
    let objects = &body(&sandbox)["objects"];
    let [x, y] = ["x", "y"].map(|axis| {
        let [pear, mug] = ["pear", "mug"].map(|id| objects[id]["position"][axis].as_f64().unwrap());
        pear - mug
    });
    assert!(objects["pear"]["location"] == "table" && (6.0..9.0).contains(&x.hypot(y)), "{objects}");
}

#[test]
fn the_planner_carries_things_with_the_original_s_arm() {
    let sandbox = Sandbox::new();
    sandbox.write("ws/ENVIRONMENT.md", KITCHEN);
    let _watchdog = sandbox.serve("--driver simulation --speed max");
    sandbox.run("ask --workspace ws -- put pear on mug").expect(0, "1 of 1 goals met");
    wait_until("the pear to lie over the mug", || {
        let at = |axis: &str| body(&sandbox)["objects"]["pear"]["position"][axis].as_f64().unwrap();
        (at("x") + 20.0).hypot(at("y") - 15.0) < 1.0 && at("z") > 3.0
    });
}
