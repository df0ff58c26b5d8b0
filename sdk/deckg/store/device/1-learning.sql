-- What the device learns from and what it learned, each as a message of deckg.wire.
CREATE TABLE subgraph (id INTEGER PRIMARY KEY CHECK (id = 1), model BLOB NOT NULL) STRICT;
CREATE TABLE gradients (peer TEXT PRIMARY KEY, body BLOB NOT NULL) STRICT;  -- the latest of each paired device
CREATE TABLE tally_counts (id BLOB PRIMARY KEY, body BLOB NOT NULL) STRICT;
CREATE TABLE learned (id INTEGER PRIMARY KEY CHECK (id = 1), inputs BLOB NOT NULL, body BLOB NOT NULL) STRICT;
