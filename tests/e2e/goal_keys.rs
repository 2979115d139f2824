//! The same goals, with selections, negation, stages and sides, by every way in.

use phy_workspaces::files::sessions::Stage;
use serde_json::{Value, json};

use crate::goals::with_goals;
use crate::support::provider::{Lab, call, say};
use crate::support::{Gateway, McpClient, Process, Sandbox, session};

/// Puck `d` is in the right tray at the start, and `a` and `c` are red.
fn goals() -> Value {
    json!([
        {"id": "one", "kind": "in", "select": {"color": "red"}, "count": 1, "container": "left"},
        {"id": "out", "kind": "in", "object": "d", "container": "right", "not": true},
        {"id": "stands", "kind": "upright", "select": {"in": "right"}, "count": "all"},
        {"id": "side", "kind": "left_of", "object": "d", "other": "b", "stage": 2},
        {"id": "by", "kind": "near", "object": "b", "other": "d", "within_m": 0.4, "stage": 2},
    ])
}

const SPOKEN: [&str; 5] = [
    "at least 1 × red thing in left",
    "d not in right",
    "every thing from right upright",
    "d left of b (stage 2)",
    "b within 0.4 m of d (stage 2)",
];

fn misspelt() -> Value {
    json!([{"id": "out", "kind": "in", "object": "a", "container": "right", "nott": true}])
}

/// With the things seen, so that their refs are known.
fn serve(sandbox: &Sandbox) -> Process {
    sandbox.write("room.toml", with_goals(&[r#"kind = "inspected"; object = "a""#]));
    let watchdog = sandbox.serve("--sim room.toml --speed max");
    sandbox.run("ask --workspace ws -- where is the green puck?").expect(0, "d is in right");
    watchdog
}

#[track_caller]
fn expect_done(sandbox: &Sandbox) {
    let journal = sandbox.journal().unwrap();
    let task = journal.tasks().unwrap().pop().unwrap();
    assert_eq!(Vec::from_iter(task.goals.iter().map(ToString::to_string)), SPOKEN);
    assert_eq!((task.reason.as_str(), task.course.unwrap().passed), ("5 of 5 goals met", 1));
    let picks = sandbox.records().into_iter().filter(|record| record.action.action_type == "pick");
    let picked = Vec::from_iter(picks.map(|record| record.action.parameters["object"].clone()));
    let reds = picked.iter().filter(|object| *object == "a" || *object == "c").count();
    assert!(reds == 1 && picked.contains(&json!("d")), "{picked:?}");
}

/// As much of JSON Schema as the tools' schemas use.
fn fits(value: &Value, schema: &Value) -> bool {
    let list = |key: &str| schema[key].as_array();
    let has_type = match (schema["type"].as_str(), value) {
        (Some("object"), Value::Object(members)) => {
            list("required").into_iter().flatten().all(|key| members.contains_key(key.as_str().unwrap()))
                && members
                    .iter()
                    .all(|(key, it)| schema["properties"].get(key).is_some_and(|own| fits(it, own)))
        }
        (Some("array"), Value::Array(items)) => items.iter().all(|item| fits(item, &schema["items"])),
        (Some("integer"), _) => value.is_u64(),
        (Some("number"), Value::Number(_)) | (Some("string"), Value::String(_)) => true,
        (Some("boolean"), Value::Bool(_)) | (None, _) => true,
        _ => false,
    };
    has_type
        && list("enum").is_none_or(|all| all.contains(value))
        && list("anyOf").is_none_or(|options| options.iter().any(|option| fits(value, option)))
}

#[test]
fn in_sessions() {
    let sandbox = Sandbox::new();
    let _watchdog = serve(&sandbox);
    let entry = |id, goals: Value| session(id, "workspace", "agent", &format!("goals: {goals}"));
    sandbox.set_sessions(&[entry("slip", misspelt()), entry("keys", goals())]);
    let _gateway = Gateway::start(&sandbox, "");
    sandbox.expect_session("keys", Stage::Succeeded, "");
    let held = sandbox.session("slip").unwrap();
    assert!(held.stage == Stage::Held && held.doubt.unwrap().cause.contains("did you mean `not`?"));
    expect_done(&sandbox);
}

#[test]
fn in_the_tool_api() {
    let sandbox = Sandbox::new();
    let (_watchdog, gateway) = (serve(&sandbox), Gateway::start(&sandbox, ""));
    let refused = gateway.invoke("workspace.achieve", json!({"goals": misspelt()})).text();
    assert!(refused.contains("did you mean `not`?"), "{refused}");
    gateway.expect_end(
        &gateway.begin("workspace.achieve", json!({"goals": goals()})),
        "succeeded",
        SPOKEN[3],
    );
    expect_done(&sandbox);
}

#[test]
fn in_mcp_and_its_schemas() {
    let sandbox = Sandbox::new();
    let (_watchdog, mut client) = (serve(&sandbox), McpClient::start(&sandbox));
    let tools = client.request("tools/list", json!({}))["tools"].take();
    let others = [
        json!({"kind": "volume", "object": "cup", "target_ml": 60, "tolerance_ml": 8, "stage": 3}),
        json!({"kind": "behind", "select": {"class": "puck"}, "other": "b", "not": true}),
        json!({"kind": "in_front_of", "label": "tea", "other": "b"}),
        json!({"kind": "right_of", "object": "a", "other": "b"}),
        json!({"kind": "open", "object": "cup", "not": true}),
        json!({"kind": "sound", "select": {"on": "table"}, "count": 2}),
        json!({"kind": "rejects", "container": "left"}),
    ];
    let undeniable = json!([{"kind": "upright", "object": "a", "not": true}]);
    for name in ["achieve", "verify"] {
        let schema =
            &tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
        let takes = |goals: Value| fits(&json!({"goals": goals}), schema);
        assert!(takes(goals()) && takes(json!(others)) && !takes(misspelt()) && !takes(undeniable.clone()));
    }
    for goal in others {
        let judged = client.call("verify", json!({"goals": [goal], "unseen": ["cup"]}));
        let is_about_door = judged.to_string().contains("no ref `cup.door`");
        assert!(judged["structuredContent"]["verdict"].is_string() || is_about_door, "{judged}");
    }
    assert_eq!(client.call("achieve", json!({"goals": misspelt()}))["isError"], true);
    let done = client.call("achieve", json!({"goals": goals()}));
    assert_eq!(done["structuredContent"]["verdict"], "success", "{done}");
    expect_done(&sandbox);
}

#[test]
fn in_a_model_s_tools() {
    let mut lab = Lab::unserved("", |heard| match heard.results().len() {
        0 => call("achieve", json!({"goals": misspelt()})),
        1 => call("achieve", json!({"goals": goals()})),
        _ => say("Done."),
    });
    lab.watchdog = Some(serve(&lab.sandbox));
    lab.ask("kindly get all upright and out, then have it left of and near that").expect(0, "5 of 5");
    let heard = lab.last_heard();
    assert!(heard.results()[0].contains("did you mean `not`?"));
    let tools = heard.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
    let schema = &tools.into_iter().find(|tool| tool["name"] == "achieve").unwrap()["parameters"];
    let mut stated = goals();
    for goal in stated.as_array_mut().unwrap() {
        // A model gives no ids, and says "all" by giving no count.
        goal.as_object_mut().unwrap().retain(|key, value| key != "id" && value != "all");
    }
    assert!(fits(&json!({"goals": stated}), schema), "{schema}");
    expect_done(&lab.sandbox);
}
