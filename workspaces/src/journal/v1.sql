-- Columns named for a type (action, outcome, task, steps, verdict, remark, reading, input, call, value) hold its JSON.
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE actions (
    seq INTEGER PRIMARY KEY,
    robot TEXT NOT NULL,
    id TEXT NOT NULL,
    action TEXT NOT NULL,
    status TEXT NOT NULL,
    outcome TEXT NOT NULL,
    was_claimed INTEGER NOT NULL DEFAULT 0,
    seen_tick INTEGER NOT NULL,
    started_tick INTEGER,
    ended_tick INTEGER,
    UNIQUE (robot, id)
);
CREATE INDEX unfinished_actions ON actions (robot) WHERE status IN ('pending', 'running');

CREATE TABLE evidence (
    seq INTEGER PRIMARY KEY,
    robot TEXT NOT NULL,
    action_id TEXT NOT NULL,
    phase TEXT NOT NULL,
    tick INTEGER NOT NULL,
    picture TEXT
);
CREATE INDEX evidence_by_action ON evidence (robot, action_id);
CREATE TABLE readings (evidence INTEGER NOT NULL, subject TEXT NOT NULL, reading TEXT NOT NULL);
CREATE INDEX readings_by_subject ON readings (subject, evidence);
CREATE INDEX readings_by_evidence ON readings (evidence);
-- The newest evidence that was taken before the last action on each subject.
CREATE TABLE disturbances (subject TEXT PRIMARY KEY, evidence INTEGER NOT NULL);

-- What came from outside and is not an action: stops, resets, pauses, changes of control.
CREATE TABLE inputs (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, tick INTEGER NOT NULL, input TEXT NOT NULL);

-- A driver's own state, faults included. No agent reads it.
CREATE TABLE snapshots (driver TEXT PRIMARY KEY, tick INTEGER NOT NULL, state TEXT NOT NULL);

-- Every call that led to the snapshot, with its tick, so that a run can be simulated again.
CREATE TABLE tape (seq INTEGER PRIMARY KEY, driver TEXT NOT NULL, tick INTEGER NOT NULL, call TEXT NOT NULL);

CREATE TABLE tasks (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, task TEXT NOT NULL);
CREATE TABLE plans (
    seq INTEGER PRIMARY KEY,
    task_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    reason TEXT NOT NULL,
    steps TEXT NOT NULL
);
CREATE TABLE verdicts (seq INTEGER PRIMARY KEY, task_id TEXT NOT NULL, revision INTEGER NOT NULL, verdict TEXT NOT NULL);
CREATE TABLE transcript (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, remark TEXT NOT NULL);
