//! `export`, as far as it can be judged without outside readers. `tests/interop` has a browser and MCAP's own.

use crate::support::Sandbox;

/// A copy of a run that was stopped, whose pictures have been deleted.
fn old_run() -> Sandbox {
    let sandbox = Sandbox::new();
    let fixture = format!("{}/tests/fixtures/workspace-v1", env!("CARGO_MANIFEST_DIR"));
    sandbox.spawn_program("cp".as_ref(), &["-R", &fixture, "ws"], &[]).finish().expect(0, "");
    sandbox
}

fn topics(sandbox: &Sandbox, name: &str) -> Vec<String> {
    let bytes = std::fs::read(sandbox.path(name)).unwrap();
    mcap::MessageStream::new(&bytes).unwrap().map(|message| message.unwrap().channel.topic.clone()).collect()
}

#[test]
fn export_reads_a_journal_of_format_1_and_leaves_it_as_it_was() {
    let sandbox = old_run();
    let journal = || std::fs::read(sandbox.path("ws/journal.sqlite")).unwrap();
    let before = journal();
    sandbox.run("export ws").expect(0, "wrote ws/export/report.html").expect(0, "pictures that are missing");
    let page = sandbox.read("ws/export/report.html");
    for text in ["six-step pH rainbow", "not judged", "lasted 00:27", "class=\"stop\"", "Distance travelled"]
    {
        assert!(page.contains(text), "{text}");
    }
    let topics = topics(&sandbox, "ws/export/run.mcap");
    assert_eq!(topics.iter().filter(|topic| *topic == "/log").count(), 21);
    assert!(topics.iter().any(|topic| topic == "/robots/dog/pose") && journal() == before);
    sandbox.run("export ws --out again").expect(0, "again/run.mcap");
    assert_eq!(sandbox.read("again/report.html"), page);
}

#[test]
fn export_takes_in_no_file_that_only_poses_as_a_picture() {
    let sandbox = old_run();
    let mut png = Vec::new();
    png::Encoder::new(&mut png, 1, 1).write_header().unwrap().write_image_data(&[0]).unwrap();
    let picture_of = |robot, id| {
        let evidence = sandbox.journal().unwrap().evidence(robot, id, phy_workspaces::evidence::Phase::After);
        format!("ws/{}", evidence.unwrap().unwrap().picture.unwrap())
    };
    sandbox.write("private.png", &png);
    sandbox.write(&picture_of("dog", "a1"), "not a picture");
    std::os::unix::fs::symlink(sandbox.path("private.png"), sandbox.path(&picture_of("humanoid", "a2")))
        .unwrap();
    sandbox.write(&picture_of("arms", "a3"), &png);
    sandbox.run("export ws").expect(0, "");
    assert_eq!(sandbox.read("ws/export/report.html").matches("<img ").count(), 1);
    let mut cameras =
        topics(&sandbox, "ws/export/run.mcap").into_iter().filter(|topic| topic.ends_with("camera"));
    assert!(cameras.clone().count() > 0 && cameras.all(|topic| topic == "/robots/arms/camera"));
}

#[test]
fn export_says_what_it_cannot_do_and_does_the_rest() {
    let sandbox = old_run();
    sandbox.run("export nowhere").expect(2, "nowhere");
    sandbox.run("init empty").expect(0, "");
    sandbox.run("export empty").expect(2, "nothing has been recorded here");
    sandbox.run("export ws --out ws/scenario.toml").expect(1, "cannot create the folder");
    sandbox.write("ws/scenario.toml", "format = ");
    sandbox.run("export ws").expect(0, "no motion is shown").expect(0, "scenario.toml:1: ");
    let page = sandbox.read("ws/export/report.html");
    assert!(page.contains("dog scans") && !page.contains(sandbox.path("").to_str().unwrap()));
    assert!(topics(&sandbox, "ws/export/run.mcap").contains(&"/scene".to_owned()));
}
