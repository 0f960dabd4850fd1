#include "server/store/sql/schedules.hpp"

#include "server/store/sql/job_reads.hpp"

namespace weir::sql {

Time open_schedule(Database& database, const std::string& name, const std::string& definition, Time time) {
  Query row = database.query(R"(
    INSERT INTO schedules VALUES (?1, ?2, ?3)
    ON CONFLICT (name) DO UPDATE SET definition = ?2,
      fired_until = CASE WHEN schedules.definition = ?2 THEN schedules.fired_until ELSE ?3 END
    RETURNING fired_until)");
  row.bind(name, definition, time).step();
  return row.time();
}

Fired fire(Transaction& transaction, const Firing& firing) {
  Database& database = transaction.database;
  if (firing.time && database.query("UPDATE schedules SET fired_until = ? WHERE name = ? AND fired_until < ?")
                             .bind(firing.through, firing.schedule, firing.time)
                             .run() == 0) {
    return Fired::by_another_node;
  }
  if (!firing.job) return Fired::passed_over;
  transaction.flush();
  if (firing.idempotency && find_job_repeat(database, firing.idempotency->key)) return Fired::by_another_node;
  // Where overlap is allowed, only the latest is kept, in case a reload forbids it.
  static const std::string kForget =
      R"(DELETE FROM schedule_jobs WHERE schedule = ? AND (? = 0 OR NOT EXISTS (
    SELECT 1 FROM jobs WHERE key = job AND NOT )" +
      kIsFinished + "))";
  database.query(kForget.c_str()).bind(firing.schedule, firing.skip_overlap).run();
  if (firing.time &&
      database.query("SELECT 1 FROM schedule_jobs WHERE schedule = ? LIMIT 1").bind(firing.schedule).step()) {
    return Fired::overlapped;
  }
  database.query("INSERT INTO schedule_jobs VALUES (?, ?)").bind(firing.schedule, firing.job->id.key).run();
  transaction.add({Change::Kind::insert, firing.job, {}, firing.idempotency}, nullptr);
  return Fired::started;
}

}  // namespace weir::sql
