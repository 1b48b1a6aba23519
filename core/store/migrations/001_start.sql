-- Times are Unix milliseconds and money is micro-dollars. Words in braces are
-- spelt differently by SQLite and PostgreSQL; see Dialect.

CREATE TABLE runs (
  seq         {serial},
  id          TEXT NOT NULL UNIQUE,
  job         TEXT NOT NULL,
  kind        TEXT NOT NULL,
  cause       TEXT NOT NULL,
  slot        BIGINT NOT NULL,
  claim       TEXT,
  task        TEXT NOT NULL,
  status      TEXT NOT NULL,
  reason      TEXT NOT NULL,
  started_at  BIGINT,
  ended_at    BIGINT,
  cost        BIGINT NOT NULL,
  machine     TEXT NOT NULL,
  owner       TEXT NOT NULL,
  definition  TEXT NOT NULL,
  bytes       BIGINT NOT NULL,
  stop        TEXT NOT NULL DEFAULT '',
  ticket      TEXT NOT NULL,
  detail      TEXT NOT NULL
);
-- This is what makes a slot start at most once.
CREATE UNIQUE INDEX runs_claim ON runs (job, claim) WHERE claim IS NOT NULL;
CREATE INDEX runs_job ON runs (job, seq);
-- Admission reads only these two, so its cost does not grow with history.
CREATE INDEX runs_live ON runs (status, kind, seq, machine) WHERE ended_at IS NULL;
CREATE INDEX runs_live_job ON runs (job, status) WHERE ended_at IS NULL;
CREATE INDEX runs_ended ON runs (status, seq) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_ended_job ON runs (job, status, seq) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_task ON runs (job, task, seq) WHERE task <> '';

CREATE TABLE attempts (
  run     BIGINT NOT NULL,
  number  BIGINT NOT NULL,
  detail  TEXT NOT NULL,
  PRIMARY KEY (run, number)
) {clustered};

CREATE TABLE steps (
  run     BIGINT NOT NULL,
  number  BIGINT NOT NULL,
  detail  TEXT NOT NULL,
  PRIMARY KEY (run, number)
) {clustered};

CREATE TABLE definitions (
  digest    TEXT PRIMARY KEY,
  settings  TEXT NOT NULL
);

CREATE TABLE jobs (
  name      TEXT PRIMARY KEY,
  schedule  TEXT NOT NULL DEFAULT '',
  anchor    BIGINT NOT NULL DEFAULT 0,
  handled   BIGINT NOT NULL DEFAULT 0,
  paused    TEXT NOT NULL DEFAULT '',
  standing  TEXT NOT NULL DEFAULT '{}'
) {clustered};

CREATE TABLE step_states (
  job    TEXT NOT NULL,
  step   TEXT NOT NULL,
  state  {blob} NOT NULL,
  PRIMARY KEY (job, step)
);

-- total is a running sum within its scope, so the spend since any instant, in
-- any time zone, is two lookups.
CREATE TABLE ledger (
  scope   TEXT NOT NULL,
  at      BIGINT NOT NULL,
  total   BIGINT NOT NULL,
  amount  BIGINT NOT NULL
);
CREATE INDEX ledger_scope ON ledger (scope, at, total, amount);

CREATE TABLE spend (
  day        TEXT NOT NULL,
  job        TEXT NOT NULL,
  model      TEXT NOT NULL,
  billing    TEXT NOT NULL,
  amount     BIGINT NOT NULL,
  estimated  BIGINT NOT NULL,
  PRIMARY KEY (day, job, model, billing)
) {clustered};

CREATE TABLE credentials (
  name    TEXT PRIMARY KEY,
  detail  TEXT NOT NULL
);

CREATE TABLE deliveries (
  seq       {serial},
  notifier  TEXT NOT NULL,
  event     TEXT NOT NULL,
  tries     BIGINT NOT NULL DEFAULT 0,
  due       BIGINT,
  sender    TEXT NOT NULL DEFAULT '',
  error     TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deliveries_notifier ON deliveries (notifier, seq, due);

CREATE TABLE marks (
  name  TEXT PRIMARY KEY,
  at    BIGINT NOT NULL
);

-- One row, which tells this history from every other when it is imported.
CREATE TABLE history (
  id  TEXT NOT NULL
);
INSERT INTO history (id) VALUES ({random});

-- The rest stays empty except in a fleet.

CREATE TABLE machines (
  home  TEXT PRIMARY KEY,
  name  TEXT NOT NULL UNIQUE
);

CREATE TABLE nodes (
  id       TEXT PRIMARY KEY,
  expires  BIGINT NOT NULL,
  file     TEXT NOT NULL,
  detail   TEXT NOT NULL
);

CREATE TABLE log_chunks (
  run    TEXT NOT NULL,
  start  BIGINT NOT NULL,
  size   BIGINT NOT NULL,
  data   {blob} NOT NULL,
  PRIMARY KEY (run, start)
);

-- How far each part of each imported history has been carried over.
CREATE TABLE imports (
  name     TEXT PRIMARY KEY,
  through  BIGINT NOT NULL
);
