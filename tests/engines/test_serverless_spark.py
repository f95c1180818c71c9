"""A SparkSession that refuses settings and caching, as Databricks serverless does."""

import pandas as pd
import pytest
from pyspark.errors import AnalysisException

import scorecard_db as sdb


@pytest.fixture
def serverless(spark, monkeypatch):
    refusals = []

    def refuse(*arguments, **_):
        refusals.append(arguments[1:2])
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] This is not supported on serverless compute.")

    frame = type(spark.range(1))
    for owner, methods in [
        (type(spark.conf), ["get", "set", "unset"]),
        (type(spark.catalog), ["cacheTable", "uncacheTable", "clearCache", "refreshTable"]),
        (frame, ["cache", "persist", "unpersist", "checkpoint", "localCheckpoint", "inputFiles"]),
    ]:
        for method in methods:
            monkeypatch.setattr(owner, method, refuse)
    return refusals


def test_the_same_card_and_scores_without_them(spark, small_book, request, tmp_path):
    book, options = small_book[["income", "home", "bad"]], {"target": "bad", "spec": {"model": {"encoding": "woe"}}}
    book.to_parquet(path := tmp_path / "book.parquet")
    frame, refusals = spark.read.parquet(str(path)), request.getfixturevalue("serverless")
    card, expected = sdb.fit(frame, **options), sdb.fit(book, **options)
    pd.testing.assert_frame_equal(card.table(), expected.table(), rtol=1e-6)
    assert card.score(frame)["score"].tolist() == expected.score(book)["score"].tolist()
    assert ("spark.sql.adaptive.enabled",) in refusals
    assert not [table.name for table in spark.sql("SHOW TABLES").collect() if "scratch" in table.tableName]


def test_the_file_and_the_table_behind_a_spark_frame_are_inputs(spark, fitted, small_book, tmp_path):
    small_book[fitted.inputs].to_parquet(path := tmp_path / "book.parquet")
    with pytest.raises(sdb.ScorecardError, match="also an input"):
        fitted.score_into(spark.read.parquet(str(path)), path)
    spark.read.parquet(str(path)).write.saveAsTable("framed")
    with pytest.raises(sdb.ScorecardError, match="read by it"):
        fitted.score_into(spark.table("framed").limit(5), "framed", con=spark, replace=True)
