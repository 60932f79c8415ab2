"""SQLAlchemy's URLs, and its connection over the driver's."""

import os
from contextlib import closing

import pytest
import sqlalchemy as sa

from ngramstore import ArgumentError, DatabaseError, Store
from ngramstore.db import model_writes, models, tables
from ngramstore.db.database import Database


def test_a_store_and_a_copy_take_a_url_object(db):
    url = sa.make_url(db) if "://" in db else sa.URL.create("sqlite", database=db)
    with Store(url) as store:
        store.model(create=True).learn("a b")
        store.model().copy(sa.URL.create("sqlite+pysqlite", database="100% of a café.db"))
    assert os.path.exists("100% of a café.db")
    for target in (db, "100% of a café.db"):
        with Store(target) as store:
            assert store.model().counts("a") == {"b": 1}


def test_a_url_object_keeps_the_spaces_and_pluses_of_its_options(own_server):
    url = sa.make_url(own_server.url).update_query_dict({"application_name": "c++ bot"})
    with Store(url) as store:
        assert store._database.backend._parameters["application_name"] == "c++ bot"


def test_a_url_object_keeps_its_password_and_never_shows_it(own_server):
    password = "s3cr@t /?%41+"
    url = sa.make_url(own_server.url).set(drivername="postgresql+psycopg", password=password, database="absent")
    with Store(url) as store, pytest.raises(DatabaseError, match="absent") as caught:
        store.models()
    assert store._database.backend._parameters["password"] == password
    assert "s3cr" not in f"{store!r} {caught.value}"
    with pytest.raises(ArgumentError, match="not int"):
        Store(3)


def test_first_use_joins_the_transaction_and_ends_with_it(store, db):
    store.model(create=True).learn("a")

    def work(connection):
        connection.rows("UPDATE ngramstore_models SET sources = 7")
        assert connection.alchemy.scalar(sa.select(tables.models.c.sources)) == 7
        model_writes.drop(connection, models.require(connection, "default"))
        assert models.names(connection) == []
        raise ZeroDivisionError

    with closing(Database(db)) as database, pytest.raises(ZeroDivisionError):
        database.write("default", work)
    assert store.model().info().sources == 1


def test_ctrl_c_in_a_statement_spares_a_temporary_database(scratch):
    def interrupt(*_):
        raise KeyboardInterrupt

    model = scratch.model(create=True)
    model.learn("a b")
    engine = scratch._database.read(lambda connection: connection.alchemy.engine)
    sa.event.listen(engine, "do_execute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.learn("a c")
    sa.event.remove(engine, "do_execute", interrupt)
    model.learn("a d")
    assert model.counts("a") == {"b": 1, "d": 1}
