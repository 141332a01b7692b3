-- Which folders make up a project. Only git can say, so projects/ fills this in, also for the projects stored so far.
CREATE TABLE "folder" (
    "id" INTEGER NOT NULL PRIMARY KEY,
    "project" TEXT NOT NULL,
    "root" TEXT NOT NULL,
    "origin" TEXT NOT NULL,
    "repository" TEXT NOT NULL,
    "first" TEXT NOT NULL,
    "head" TEXT NOT NULL,
    "apart" INTEGER NOT NULL,
    "last_version" INTEGER NOT NULL,
    "since" REAL NOT NULL,
    "seen" REAL NOT NULL
);
