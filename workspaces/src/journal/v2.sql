-- The story of a run, for the task view and for going back in time. `entry` is JSON; `seconds` is the driver's clock.
CREATE TABLE chronicle (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, seconds REAL NOT NULL, entry TEXT NOT NULL);

-- Format 1 kept no times for these, so they are dated at the end of what it recorded.
INSERT INTO chronicle (at, seconds, entry)
SELECT
    coalesce((SELECT max(at) FROM transcript), ''),
    coalesce((SELECT max(remark ->> 'seconds') FROM transcript), 0),
    entry
FROM (
    SELECT 1 AS part, seq, json_object('entry', 'task', 'task', json(task)) AS entry FROM tasks
    UNION ALL
    SELECT 2, seq, json_object(
        'entry', 'plan', 'task', task_id, 'revision', revision, 'reason', reason,
        'is_search', json('false'), 'steps', json(steps)
    ) FROM plans
    UNION ALL
    SELECT 3, seq, json_object('entry', 'verdict', 'task', task_id, 'verdict', json(verdict)) FROM verdicts
)
ORDER BY part, seq;

-- What was said to and by language models, by conversation. `entry` is JSON.
CREATE TABLE conversations (seq INTEGER PRIMARY KEY, at TEXT NOT NULL, seconds REAL NOT NULL, name TEXT NOT NULL, entry TEXT NOT NULL);
CREATE INDEX conversations_by_name ON conversations (name, seq);
