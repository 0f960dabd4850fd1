from tests.support.postgres import Postgres

psql = Postgres.sql


def is_postgres(store):
    return str(store).startswith("postgres://")
