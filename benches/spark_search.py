"""The Spark peer of gazette.py: counts the XML files below FOLDER that match PATTERN."""

import os
import re
import sys
from pathlib import Path

from pyspark import SparkConf, SparkContext


def main() -> None:
    pattern, folder = sys.argv[1:]
    folders = sorted({str(path.parent) for path in Path(folder).rglob("*.xml")})
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = [("spark.ui.enabled", "false"), ("spark.driver.memory", "4g")]
    with SparkContext("local[*]", "gazette", conf=SparkConf().setAll(settings)) as spark:
        files = spark.wholeTextFiles(",".join(folders), 4 * spark.defaultParallelism)
        print(files.filter(lambda file: re.search(pattern, file[1]) is not None).count())


if __name__ == "__main__":
    main()
