//! The MCP server. tests/interop has the official client on it.

use serde_json::json;

use crate::support::{McpClient, Sandbox};

#[test]
fn a_goal_on_an_unseen_object_is_inconclusive() {
    let sandbox = Sandbox::new();
    let _watchdog = sandbox.serve("--sim ph_rainbow --speed 0.2");
    let mut client = McpClient::start(&sandbox);
    let goals = json!([{"kind": "on", "object": "water", "support": "shelf_b"}]);
    let judged = client.call("verify", json!({"goals": goals, "unseen": ["water"]}));
    assert_eq!(judged["structuredContent"]["verdict"], "inconclusive", "{judged}");
    let refused = client.call("verify", json!({"goals": goals}));
    assert!(refused["isError"] == true && refused.to_string().contains("no ref `water`"), "{refused}");
}
