-- Memories are shared through git, a version knows where it was made, and a session knows its branch.
ALTER TABLE "memory" ADD COLUMN "author" TEXT NOT NULL DEFAULT '';
ALTER TABLE "memory" ADD COLUMN "private" INTEGER NOT NULL DEFAULT 0;

ALTER TABLE "version" ADD COLUMN "checkout" TEXT NOT NULL DEFAULT '';
ALTER TABLE "version" ADD COLUMN "session" INTEGER;
ALTER TABLE "version" ADD COLUMN "call" TEXT NOT NULL DEFAULT '';
CREATE INDEX "version_session" ON "version" ("session");

ALTER TABLE "session" ADD COLUMN "git_branch" TEXT NOT NULL DEFAULT '';

CREATE TABLE "sharing" (
    "project" TEXT NOT NULL PRIMARY KEY,
    "since" REAL NOT NULL
);

CREATE TABLE "checkout" (
    "project" TEXT NOT NULL,
    "root" TEXT NOT NULL,
    "added" REAL NOT NULL,
    "head" TEXT NOT NULL,
    "files" TEXT NOT NULL,
    PRIMARY KEY ("project", "root")
);

CREATE TABLE "memory_file" (
    "project" TEXT NOT NULL,
    "name" TEXT NOT NULL,
    "memory_id" INTEGER,
    "version" INTEGER NOT NULL,
    "digest" TEXT NOT NULL,
    PRIMARY KEY ("project", "name"),
    FOREIGN KEY ("memory_id") REFERENCES "memory" ("id") ON DELETE SET NULL
);
CREATE UNIQUE INDEX "memory_file_memory_id" ON "memory_file" ("memory_id");
