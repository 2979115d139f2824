-- The motion of a simulated run, in clips that each cover the ticks from `from_tick` to `to_tick`.
-- A clip whose `part` is 0 begins with a whole frame, and any other goes on from the clip before it.
CREATE TABLE motion (seq INTEGER PRIMARY KEY, part INTEGER NOT NULL, from_tick INTEGER NOT NULL, to_tick INTEGER NOT NULL, frames BLOB NOT NULL);

-- Where an action stands in its queue, if an operator has moved it. Any other stands at its `seq`.
CREATE TABLE places (robot TEXT NOT NULL, id TEXT NOT NULL, place INTEGER NOT NULL, UNIQUE (robot, id));
