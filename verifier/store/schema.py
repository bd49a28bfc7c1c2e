"""The stored format. A release only appends to `MIGRATIONS`; the version is their count.

Only a write upgrades a store, so the queries of a reader must work on every version.
"""

APPLICATION_ID = int.from_bytes(b"PthV")

_VERSION_1 = """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, started_at TEXT NOT NULL, command TEXT NOT NULL,
    tool_version TEXT NOT NULL, trusted_keys TEXT NOT NULL,
    new INTEGER NOT NULL DEFAULT 0, changed INTEGER NOT NULL DEFAULT 0,
    rebuilt INTEGER NOT NULL DEFAULT 0, unchanged INTEGER NOT NULL DEFAULT 0
) STRICT;

-- A record, or a paper's integrity report, which has no pith_number.
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, pith_number TEXT,
    source_kind TEXT NOT NULL, source_id TEXT NOT NULL, version INTEGER, title TEXT
) STRICT;
CREATE INDEX subjects_by_source ON subjects (source_id);

-- A copy that is not permanent is replaced by the next build.
CREATE TABLE stored_copies (
    id INTEGER PRIMARY KEY, subject INTEGER NOT NULL REFERENCES subjects,
    sha256 BLOB NOT NULL UNIQUE, kind TEXT NOT NULL, built_at TEXT, source TEXT NOT NULL,
    first_run INTEGER NOT NULL REFERENCES runs, last_run INTEGER NOT NULL REFERENCES runs,
    is_permanent INTEGER NOT NULL, is_newest INTEGER NOT NULL
) STRICT;
CREATE INDEX stored_copies_by_subject ON stored_copies (subject);
CREATE TABLE contents (
    id INTEGER PRIMARY KEY REFERENCES stored_copies, zstd BLOB NOT NULL
) STRICT;

-- An input is recognized by its absolute path, its resolved path or its path relative to the store.
CREATE TABLE inputs (
    id INTEGER PRIMARY KEY, absolute_path TEXT NOT NULL, relative_path TEXT NOT NULL,
    real_path TEXT NOT NULL, last_run INTEGER NOT NULL REFERENCES runs
) STRICT;
CREATE INDEX inputs_by_real_path ON inputs (real_path);
CREATE INDEX inputs_by_absolute_path ON inputs (absolute_path);
CREATE INDEX inputs_by_relative_path ON inputs (relative_path);

-- last_run is NULL while it equals that of the input, so an unchanged file costs no write.
CREATE TABLE locations (
    id INTEGER PRIMARY KEY, subject INTEGER NOT NULL REFERENCES subjects,
    input INTEGER NOT NULL REFERENCES inputs, path TEXT NOT NULL, sha256 BLOB NOT NULL,
    kind TEXT NOT NULL, last_run INTEGER REFERENCES runs, is_removed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX locations_by_subject ON locations (subject);
CREATE INDEX locations_by_input ON locations (input);

CREATE TABLE stored_changes (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs,
    subject INTEGER NOT NULL REFERENCES subjects, kind TEXT NOT NULL, severity TEXT,
    message TEXT NOT NULL, built_at TEXT
) STRICT;
CREATE INDEX stored_changes_by_subject ON stored_changes (subject);
CREATE INDEX stored_changes_by_run ON stored_changes (run);

CREATE TABLE stored_findings (
    subject INTEGER NOT NULL REFERENCES subjects, severity TEXT NOT NULL, description TEXT NOT NULL
) STRICT;
CREATE INDEX stored_findings_by_subject ON stored_findings (subject);

-- identity is from `identify_fault`. is_external: a copy that shows the fault is not stored.
CREATE TABLE stored_faults (
    id INTEGER PRIMARY KEY, subject INTEGER NOT NULL REFERENCES subjects, identity TEXT NOT NULL,
    input INTEGER NOT NULL REFERENCES inputs, kind TEXT NOT NULL, code TEXT NOT NULL,
    message TEXT NOT NULL, first_run INTEGER NOT NULL REFERENCES runs,
    resolved_run INTEGER REFERENCES runs, acknowledged_run INTEGER REFERENCES runs, reason TEXT,
    is_external INTEGER NOT NULL
) STRICT;
CREATE INDEX stored_faults_by_subject ON stored_faults (subject);

-- The cache is disposable. A template has the part of a report that many documents share.
CREATE TABLE cache_contexts (
    id INTEGER PRIMARY KEY, code_digest TEXT NOT NULL, settings TEXT NOT NULL
) STRICT;
CREATE TABLE cache_templates (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE) STRICT;
CREATE TABLE cache (
    sha256 BLOB NOT NULL, context INTEGER NOT NULL REFERENCES cache_contexts,
    template INTEGER NOT NULL REFERENCES cache_templates, json BLOB NOT NULL, record BLOB NOT NULL,
    crc32 INTEGER NOT NULL, UNIQUE (sha256, context)
) STRICT;

CREATE VIEW copies AS SELECT
    s.pith_number, s.source_id AS arxiv_id, s.version, c.kind, lower(hex(c.sha256)) AS sha256,
    c.built_at, c.source,
    (SELECT started_at FROM runs WHERE id = c.first_run) AS first_seen,
    (SELECT started_at FROM runs WHERE id = max(c.last_run, (
        SELECT coalesce(max(coalesce(l.last_run, i.last_run)), 0)
        FROM locations l JOIN inputs i ON i.id = l.input
        WHERE l.subject = c.subject AND l.sha256 = c.sha256
    ))) AS last_seen,
    c.is_newest, c.subject
FROM stored_copies c JOIN subjects s ON s.id = c.subject;

CREATE VIEW changes AS SELECT
    c.run, r.started_at AS seen_at, s.pith_number, s.source_id AS arxiv_id, s.version, s.title,
    c.kind, c.severity, c.message, c.built_at, c.subject, c.id
FROM stored_changes c JOIN subjects s ON s.id = c.subject JOIN runs r ON r.id = c.run;

CREATE VIEW findings AS SELECT
    s.pith_number, s.source_id AS arxiv_id, s.version, s.title, f.severity, f.description, f.subject
FROM stored_findings f JOIN subjects s ON s.id = f.subject;

CREATE VIEW faults AS SELECT
    s.pith_number, s.source_id AS arxiv_id, s.version, f.code, f.message,
    CASE WHEN f.resolved_run THEN 'resolved' WHEN f.acknowledged_run THEN 'acknowledged'
        ELSE 'open' END AS status,
    (SELECT started_at FROM runs WHERE id = f.first_run) AS first_seen,
    (SELECT started_at FROM runs WHERE id = f.acknowledged_run) AS acknowledged_at,
    (SELECT started_at FROM runs WHERE id = f.resolved_run) AS resolved_at,
    f.reason, f.subject, f.id
FROM stored_faults f JOIN subjects s ON s.id = f.subject;

CREATE VIEW records AS SELECT
    s.pith_number, s.source_id AS arxiv_id, s.version, s.title,
    (SELECT built_at FROM stored_copies WHERE subject = s.id AND is_newest AND kind = 'bundle')
        AS built_at,
    (SELECT min(first_seen) FROM copies WHERE subject = s.id) AS first_seen,
    (SELECT max(last_seen) FROM copies WHERE subject = s.id) AS last_seen,
    (SELECT count(*) FROM stored_copies WHERE subject = s.id) AS copy_count,
    (SELECT count(*) FROM faults WHERE subject = s.id AND status = 'open') AS open_fault_count,
    s.id AS subject
FROM subjects s WHERE s.pith_number IS NOT NULL;
"""

_VERSION_2 = """
-- Inputs that were named together, directly or through other inputs, have one group_id.
ALTER TABLE inputs ADD COLUMN group_id INTEGER;
UPDATE inputs SET group_id = last_run;
CREATE INDEX inputs_by_group ON inputs (group_id);
"""

MIGRATIONS = [_VERSION_1, _VERSION_2]
"""The script at index N upgrades version N to N + 1."""
