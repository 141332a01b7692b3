-- The ledger gains failures, re-reads, the price of replies and side calls, and what each rebuild removed.
DROP TRIGGER tally_new;
DROP TRIGGER tally_changed;
DROP TABLE "tally";

ALTER TABLE "request" ADD COLUMN "output_cost" REAL NOT NULL DEFAULT 0;
ALTER TABLE "request" ADD COLUMN "reread" REAL NOT NULL DEFAULT 0;
ALTER TABLE "request" ADD COLUMN "removed" INTEGER NOT NULL DEFAULT 0;
ALTER TABLE "request" ADD COLUMN "error" TEXT;
ALTER TABLE "request" ADD COLUMN "status" INTEGER;
ALTER TABLE "side_call" ADD COLUMN "cost" REAL NOT NULL DEFAULT 0;
ALTER TABLE "side_call" ADD COLUMN "dollars" REAL NOT NULL DEFAULT 0;

-- Format 1 priced all output at five times input, and marked a refused request only by its cost of nothing.
UPDATE request SET output_cost = 5 * COALESCE(output, 0);
UPDATE request SET error = 'refused', price = 0 WHERE cost = 0 AND baseline = 0 AND input IS NULL;
UPDATE request SET removed = MAX(0, COALESCE((
    SELECT earlier.size FROM request AS earlier WHERE earlier.session_id = request.session_id AND earlier.id < request.id
    ORDER BY earlier.id DESC LIMIT 1
), unmanaged) - size) WHERE cause IS NOT NULL;
UPDATE side_call SET cost = input + 5 * output, dollars = COALESCE((
    SELECT dollars FROM request WHERE session_id = side_call.session AND +time <= side_call.time ORDER BY id DESC LIMIT 1
), 0) WHERE session IS NOT NULL;

CREATE TABLE "tally" (
    "session_id" INTEGER NOT NULL,
    "time" INTEGER NOT NULL,
    "dollars" REAL NOT NULL,
    "requests" INTEGER NOT NULL,
    "failed" INTEGER NOT NULL,
    "input" INTEGER NOT NULL,
    "cache_read" INTEGER NOT NULL,
    "cache_write" INTEGER NOT NULL,
    "output" INTEGER NOT NULL,
    "cost" REAL NOT NULL,
    "baseline" REAL NOT NULL,
    "price" REAL NOT NULL,
    "reread" REAL NOT NULL,
    "output_cost" REAL NOT NULL,
    PRIMARY KEY ("session_id", "time", "dollars"),
    FOREIGN KEY ("session_id") REFERENCES "session" ("id") ON DELETE CASCADE
);
INSERT INTO tally (session_id, time, dollars, requests,
    failed, input, cache_read, cache_write, output, cost, baseline, price, reread, output_cost)
SELECT session_id, CAST(time / 900 AS INTEGER) * 900 AS slot, dollars, COUNT(*),
    COUNT(error), TOTAL(input), TOTAL(cache_read), TOTAL(cache_write), TOTAL(output),
    TOTAL(cost), TOTAL(baseline), TOTAL(price), 0, TOTAL(output_cost)
FROM request GROUP BY session_id, slot, dollars;
CREATE INDEX "tally_time" ON "tally" ("time");

CREATE TRIGGER tally_new AFTER INSERT ON request BEGIN
        INSERT INTO tally (session_id, time, dollars, requests,
            failed, input, cache_read, cache_write, output, cost, baseline, price, reread, output_cost)
        VALUES (new.session_id, CAST(new.time / 900 AS INTEGER) * 900, new.dollars, 1,
            (new.error IS NOT NULL),
            COALESCE(new.input, 0),
            COALESCE(new.cache_read, 0),
            COALESCE(new.cache_write, 0),
            COALESCE(new.output, 0),
            new.cost,
            new.baseline,
            new.price,
            new.reread,
            new.output_cost)
        ON CONFLICT (session_id, time, dollars) DO UPDATE SET requests = requests + 1,
            failed = failed + excluded.failed,
            input = input + excluded.input,
            cache_read = cache_read + excluded.cache_read,
            cache_write = cache_write + excluded.cache_write,
            output = output + excluded.output,
            cost = cost + excluded.cost,
            baseline = baseline + excluded.baseline,
            price = price + excluded.price,
            reread = reread + excluded.reread,
            output_cost = output_cost + excluded.output_cost;
    END;

CREATE TRIGGER tally_changed AFTER UPDATE ON request BEGIN
        UPDATE tally SET
            failed = failed - (old.error IS NOT NULL) + (new.error IS NOT NULL),
            input = input - COALESCE(old.input, 0) + COALESCE(new.input, 0),
            cache_read = cache_read - COALESCE(old.cache_read, 0) + COALESCE(new.cache_read, 0),
            cache_write = cache_write - COALESCE(old.cache_write, 0) + COALESCE(new.cache_write, 0),
            output = output - COALESCE(old.output, 0) + COALESCE(new.output, 0),
            cost = cost - old.cost + new.cost,
            baseline = baseline - old.baseline + new.baseline,
            price = price - old.price + new.price,
            reread = reread - old.reread + new.reread,
            output_cost = output_cost - old.output_cost + new.output_cost
        WHERE session_id = new.session_id AND time = CAST(new.time / 900 AS INTEGER) * 900 AND dollars = new.dollars;
    END;
