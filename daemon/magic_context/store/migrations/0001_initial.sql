CREATE TABLE "cap" (
    "day" TEXT NOT NULL,
    "cap" INTEGER NOT NULL,
    "told" INTEGER NOT NULL,
    PRIMARY KEY ("day", "cap")
);

CREATE TABLE "note" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "project" TEXT NOT NULL,
    "session" INTEGER,
    "ordinal" INTEGER,
    "content" TEXT NOT NULL,
    "condition" TEXT,
    "status" TEXT NOT NULL,
    "evidence" TEXT NOT NULL,
    "writer" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "created" REAL NOT NULL,
    "updated" REAL NOT NULL
);
CREATE INDEX "note_project" ON "note" ("project");
CREATE INDEX "note_status" ON "note" ("status");

CREATE TABLE "dream_check" (
    "note_id" INTEGER NOT NULL PRIMARY KEY,
    "condition" TEXT NOT NULL,
    "since" REAL NOT NULL,
    "check" TEXT,
    "baselines" TEXT NOT NULL,
    "result" TEXT NOT NULL,
    "checked" REAL,
    "failures" INTEGER NOT NULL,
    "failing_since" REAL,
    "not_before" REAL NOT NULL,
    FOREIGN KEY ("note_id") REFERENCES "note" ("id") ON DELETE CASCADE
);

CREATE TABLE "git_commit" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "project" TEXT NOT NULL,
    "hash" TEXT NOT NULL,
    "author" TEXT NOT NULL,
    "text" TEXT NOT NULL
);
CREATE UNIQUE INDEX "git_commit_project_hash" ON "git_commit" ("project", "hash");

CREATE TABLE "session" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "host" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "project" TEXT NOT NULL,
    "directory" TEXT NOT NULL,
    "title" TEXT NOT NULL,
    "subagent" INTEGER NOT NULL,
    "head" INTEGER NOT NULL,
    "meter" TEXT NOT NULL,
    "created" REAL NOT NULL,
    "updated" REAL NOT NULL
);
CREATE INDEX "session_project" ON "session" ("project");
CREATE INDEX "session_updated" ON "session" ("updated");
CREATE UNIQUE INDEX "session_host_key" ON "session" ("host", "key");

CREATE TABLE "compartment" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "session_id" INTEGER NOT NULL,
    "start" INTEGER NOT NULL,
    "end" INTEGER NOT NULL,
    "title" TEXT NOT NULL,
    "summary" TEXT NOT NULL,
    "created" REAL NOT NULL,
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "compartment_session_id_end_start" ON "compartment" ("session_id", "end", "start");

CREATE TABLE "document_vector" (
    "digest" BLOB NOT NULL PRIMARY KEY,
    "vector" BLOB NOT NULL
);

CREATE TABLE "index_state" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "message" INTEGER NOT NULL,
    "model" TEXT NOT NULL
);

CREATE TABLE "intent" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "session_id" INTEGER NOT NULL,
    "call_id" TEXT NOT NULL,
    "body" TEXT NOT NULL,
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE INDEX "intent_session_id" ON "intent" ("session_id");

CREATE TABLE "lesson" (
    "model" TEXT NOT NULL PRIMARY KEY,
    "body" TEXT NOT NULL
);

CREATE TABLE "workspace_member" (
    "project" TEXT NOT NULL PRIMARY KEY,
    "workspace" TEXT NOT NULL
);
CREATE INDEX "workspace_member_workspace" ON "workspace_member" ("workspace");

CREATE TABLE "memory" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "project" TEXT NOT NULL,
    "scope" TEXT NOT NULL,
    "category" TEXT NOT NULL,
    "content" TEXT NOT NULL,
    "digest" TEXT NOT NULL,
    "subject" TEXT NOT NULL,
    "predicate" TEXT NOT NULL,
    "object" TEXT NOT NULL,
    "importance" INTEGER NOT NULL,
    "status" TEXT NOT NULL,
    "replaced_by" INTEGER,
    "displaced" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "writer" TEXT NOT NULL,
    "source" TEXT NOT NULL,
    "imported" INTEGER NOT NULL,
    "timezone" TEXT NOT NULL,
    "session" INTEGER,
    "ordinal" INTEGER,
    "cited" INTEGER NOT NULL,
    "version" INTEGER NOT NULL,
    "created" REAL NOT NULL,
    "written" REAL NOT NULL,
    "updated" REAL NOT NULL
);
CREATE INDEX "memory_digest" ON "memory" ("digest");
CREATE INDEX "memory_predicate" ON "memory" ("predicate");
CREATE INDEX "memory_importance" ON "memory" ("importance");
CREATE INDEX "memory_replaced_by" ON "memory" ("replaced_by");
CREATE INDEX "memory_created" ON "memory" ("created");
CREATE INDEX "memory_project_status_importance" ON "memory" ("project", "status", "importance");
CREATE INDEX "memory_scope_status" ON "memory" ("scope", "status");

CREATE TABLE "message" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "session_id" INTEGER NOT NULL,
    "ordinal" INTEGER NOT NULL,
    "parent" INTEGER NOT NULL,
    "chain" TEXT NOT NULL,
    "role" TEXT NOT NULL,
    "time" REAL NOT NULL,
    "last_tag" INTEGER NOT NULL,
    "view" INTEGER NOT NULL,
    "inherited" INTEGER NOT NULL,
    "body" TEXT NOT NULL,
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE INDEX "message_chain" ON "message" ("chain");
CREATE UNIQUE INDEX "message_session_id_ordinal" ON "message" ("session_id", "ordinal");
CREATE INDEX "message_session_id_last_tag" ON "message" ("session_id", "last_tag");

CREATE TABLE "passage" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "message_id" INTEGER,
    "git_commit_id" INTEGER,
    "session" INTEGER NOT NULL,
    "ordinal" INTEGER NOT NULL,
    "piece" INTEGER NOT NULL,
    "time" REAL NOT NULL,
    "voice" TEXT NOT NULL,
    "label" TEXT NOT NULL,
    "specific" INTEGER NOT NULL,
    "dated" INTEGER NOT NULL,
    "length" INTEGER NOT NULL,
    FOREIGN KEY ("message_id") REFERENCES "message" ("id") ON DELETE CASCADE,
    FOREIGN KEY ("git_commit_id") REFERENCES "git_commit" ("id") ON DELETE CASCADE
);
CREATE INDEX "passage_git_commit_id" ON "passage" ("git_commit_id");
CREATE UNIQUE INDEX "passage_message_id_piece" ON "passage" ("message_id", "piece");
CREATE INDEX "passage_session_ordinal_piece" ON "passage" ("session", "ordinal", "piece");

CREATE TABLE "primer" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "project" TEXT NOT NULL,
    "question" TEXT NOT NULL,
    "answer" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "writer" TEXT NOT NULL,
    "version" INTEGER NOT NULL,
    "created" REAL NOT NULL,
    "updated" REAL NOT NULL
);
CREATE INDEX "primer_project" ON "primer" ("project");

CREATE TABLE "project" (
    "id" TEXT NOT NULL PRIMARY KEY,
    "root" TEXT NOT NULL
);

CREATE TABLE "pruned" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "host" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "project" TEXT NOT NULL,
    "setting" TEXT NOT NULL,
    "time" REAL NOT NULL
);

CREATE TABLE "request" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "session_id" INTEGER NOT NULL,
    "time" REAL NOT NULL,
    "head" INTEGER NOT NULL,
    "view" INTEGER NOT NULL,
    "model" TEXT NOT NULL,
    "window" INTEGER NOT NULL,
    "size" INTEGER NOT NULL,
    "rewritten" INTEGER NOT NULL,
    "unmanaged" INTEGER NOT NULL,
    "cost" REAL NOT NULL,
    "baseline" REAL NOT NULL,
    "dollars" REAL NOT NULL,
    "cause" TEXT,
    "price" REAL NOT NULL,
    "input" INTEGER,
    "cache_read" INTEGER,
    "cache_write" INTEGER,
    "output" INTEGER,
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE INDEX "request_session_id" ON "request" ("session_id");
CREATE INDEX "request_time" ON "request" ("time");

CREATE TABLE "dream_review" (
    "kind" TEXT NOT NULL,
    "item" INTEGER NOT NULL,
    "project" TEXT NOT NULL,
    "basis" TEXT NOT NULL,
    "files" TEXT NOT NULL,
    "checked" INTEGER NOT NULL,
    "doubt" TEXT NOT NULL,
    PRIMARY KEY ("kind", "item")
);
CREATE INDEX "dream_review_project" ON "dream_review" ("project");

CREATE TABLE "dream_run" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "task" TEXT NOT NULL,
    "project" TEXT NOT NULL,
    "status" TEXT NOT NULL,
    "detail" TEXT NOT NULL,
    "manual" INTEGER NOT NULL,
    "retry" REAL,
    "held" TEXT NOT NULL,
    "started" REAL NOT NULL,
    "updated" REAL NOT NULL
);
CREATE INDEX "dream_run_status" ON "dream_run" ("status");
CREATE INDEX "dream_run_task_project" ON "dream_run" ("task", "project");

CREATE TABLE "dream_question" (
    "project" TEXT NOT NULL,
    "digest" TEXT NOT NULL,
    PRIMARY KEY ("project", "digest")
);

CREATE TABLE "shelf" (
    "id" INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    "project" TEXT NOT NULL,
    "source" TEXT NOT NULL,
    "issued" INTEGER NOT NULL,
    "passages" INTEGER NOT NULL,
    "length" INTEGER NOT NULL,
    "embedded" INTEGER NOT NULL
);
CREATE INDEX "shelf_project_source" ON "shelf" ("project", "source");

CREATE TABLE "side_call" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "time" REAL NOT NULL,
    "purpose" TEXT NOT NULL,
    "project" TEXT NOT NULL,
    "session" INTEGER,
    "model" TEXT NOT NULL,
    "ok" INTEGER NOT NULL,
    "input" INTEGER NOT NULL,
    "output" INTEGER NOT NULL,
    "reserved" INTEGER NOT NULL,
    "estimated" INTEGER NOT NULL,
    "run" INTEGER
);
CREATE INDEX "side_call_time" ON "side_call" ("time");
CREATE INDEX "side_call_session" ON "side_call" ("session");
CREATE INDEX "side_call_run" ON "side_call" ("run");

CREATE TABLE "tally" (
    "session_id" INTEGER NOT NULL,
    "time" INTEGER NOT NULL,
    "requests" INTEGER NOT NULL,
    "input" INTEGER NOT NULL,
    "cache_read" INTEGER NOT NULL,
    "cache_write" INTEGER NOT NULL,
    "output" INTEGER NOT NULL,
    "cost" REAL NOT NULL,
    "baseline" REAL NOT NULL,
    "price" REAL NOT NULL,
    "dollars" REAL NOT NULL,
    "dollars_saved" REAL NOT NULL,
    PRIMARY KEY ("session_id", "time"),
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE INDEX "tally_time" ON "tally" ("time");

CREATE TABLE "dream_tick" (
    "task" TEXT NOT NULL PRIMARY KEY,
    "time" REAL NOT NULL
);

CREATE TABLE "vector" (
    "passage_id" INTEGER NOT NULL PRIMARY KEY,
    "sketch" BLOB NOT NULL,
    "vector" BLOB NOT NULL,
    FOREIGN KEY ("passage_id") REFERENCES "passage" ("id") ON DELETE CASCADE
);

CREATE TABLE "version" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "kind" TEXT NOT NULL,
    "item" INTEGER NOT NULL,
    "number" INTEGER NOT NULL,
    "state" TEXT NOT NULL,
    "writer" TEXT NOT NULL,
    "reason" TEXT NOT NULL,
    "run" INTEGER,
    "time" REAL NOT NULL
);
CREATE INDEX "version_run" ON "version" ("run");
CREATE UNIQUE INDEX "version_kind_item_number" ON "version" ("kind", "item", "number");

CREATE TABLE "view" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "session_id" INTEGER NOT NULL,
    "number" INTEGER NOT NULL,
    "body" TEXT NOT NULL,
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
CREATE UNIQUE INDEX "view_session_id_number" ON "view" ("session_id", "number");

CREATE TABLE "workspace" (
    "name" TEXT NOT NULL PRIMARY KEY,
    "categories" TEXT NOT NULL
);

CREATE VIRTUAL TABLE passage_terms USING fts5(terms, tokenize="ascii tokenchars '+#'");

CREATE TRIGGER passage_deleted AFTER DELETE ON passage BEGIN
        DELETE FROM passage_terms WHERE rowid = old.id;
        UPDATE shelf SET passages = passages - 1, length = length - old.length WHERE id = old.id >> 40;
    END;

CREATE TRIGGER passage_inherited BEFORE DELETE ON message BEGIN
        UPDATE OR IGNORE passage SET message_id = heir.id, session = heir.session_id, ordinal = heir.ordinal
        FROM (
            SELECT copy.id, copy.session_id, copy.ordinal FROM message copy
            JOIN session ON session.id = copy.session_id
            JOIN passage own ON own.message_id = old.id
            JOIN shelf ON shelf.id = own.id >> 40 AND shelf.project = session.project
            WHERE copy.chain = old.chain AND copy.inherited AND copy.session_id != old.session_id
            ORDER BY copy.id LIMIT 1
        ) heir
        WHERE passage.message_id = old.id;
    END;

CREATE TRIGGER tally_new AFTER INSERT ON request BEGIN
        INSERT INTO tally (session_id, time, requests,
            input, cache_read, cache_write, output, cost, baseline, price, dollars, dollars_saved)
        VALUES (new.session_id, CAST(new.time / 900 AS INTEGER) * 900, 1,
            COALESCE(new.input, 0),
            COALESCE(new.cache_read, 0),
            COALESCE(new.cache_write, 0),
            COALESCE(new.output, 0),
            new.cost,
            new.baseline,
            new.price,
            new.dollars,
            (new.baseline - new.cost) * new.dollars)
        ON CONFLICT (session_id, time) DO UPDATE SET requests = requests + 1,
            input = input + excluded.input,
            cache_read = cache_read + excluded.cache_read,
            cache_write = cache_write + excluded.cache_write,
            output = output + excluded.output,
            cost = cost + excluded.cost,
            baseline = baseline + excluded.baseline,
            price = price + excluded.price,
            dollars = dollars + excluded.dollars,
            dollars_saved = dollars_saved + excluded.dollars_saved;
    END;

CREATE TRIGGER tally_changed AFTER UPDATE ON request BEGIN
        UPDATE tally SET
            input = input - COALESCE(old.input, 0) + COALESCE(new.input, 0),
            cache_read = cache_read - COALESCE(old.cache_read, 0) + COALESCE(new.cache_read, 0),
            cache_write = cache_write - COALESCE(old.cache_write, 0) + COALESCE(new.cache_write, 0),
            output = output - COALESCE(old.output, 0) + COALESCE(new.output, 0),
            cost = cost - old.cost + new.cost,
            baseline = baseline - old.baseline + new.baseline,
            price = price - old.price + new.price,
            dollars = dollars - old.dollars + new.dollars,
            dollars_saved = dollars_saved - (old.baseline - old.cost) * old.dollars + (new.baseline - new.cost) * new.dollars
        WHERE session_id = new.session_id AND time = CAST(new.time / 900 AS INTEGER) * 900;
    END;
CREATE INDEX request_rebuilds ON request (session_id, cause) WHERE cause IS NOT NULL;
