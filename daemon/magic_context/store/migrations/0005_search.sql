-- Summaries are searched, a check's runs are kept, and the index can be renewed in place.
ALTER TABLE "passage" DROP COLUMN "specific";
ALTER TABLE "passage" DROP COLUMN "dated";
ALTER TABLE "passage" ADD COLUMN "compartment_id" INTEGER REFERENCES "compartment" ("id") ON DELETE CASCADE;
CREATE UNIQUE INDEX passage_of_compartment ON passage (compartment_id, piece) WHERE compartment_id IS NOT NULL;
ALTER TABLE "index_state" ADD COLUMN "edition" TEXT NOT NULL DEFAULT '';
ALTER TABLE "index_state" ADD COLUMN "outdated" INTEGER NOT NULL DEFAULT 0;
CREATE TABLE "check_run" (
    "message_id" INTEGER NOT NULL,
    "call_id" TEXT NOT NULL,
    "project" TEXT NOT NULL,
    "time" REAL NOT NULL,
    "program" TEXT NOT NULL,
    "check" TEXT NOT NULL,
    "passed" INTEGER,
    PRIMARY KEY ("message_id", "call_id"),
    FOREIGN KEY ("message_id") REFERENCES "message" ("id") ON DELETE CASCADE
);
CREATE INDEX "check_run_project_program_time" ON "check_run" ("project", "program", "time");
