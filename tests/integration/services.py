"""A real S3 server and real Spark, both confined to the loopback interface."""

import json
import os
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from pathlib import Path
from xml.etree import ElementTree

from harness import ROOT
from publish_helpers import find_free_port
from pyspark.sql import SparkSession

ENVIRONMENT_DIRECTORY = Path(sys.prefix)
ACCESS_KEY_ID, SECRET_ACCESS_KEY = "test-key-id", "test-secret-key"


class S3Server:
    """SeaweedFS with one bucket, `team`. Anonymous reads let tests inspect it independently of the program."""

    def __init__(self, directory):
        identities = [
            {
                "name": "publisher",
                "credentials": [{"accessKey": ACCESS_KEY_ID, "secretKey": SECRET_ACCESS_KEY}],
                "actions": ["Read", "List", "Write"],
            },
            {"name": "anonymous", "actions": ["Read", "List"]},
        ]
        (directory / "s3.json").write_text(json.dumps({"identities": identities}))
        ports = {
            f"{component}.port{suffix}": find_free_port()
            for component in ("master", "volume", "filer", "s3")
            for suffix in ("", ".grpc")
        }
        options = ports | {"dir": directory, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        options |= {
            "s3": "true",
            "s3.config": directory / "s3.json",
            "s3.port.iceberg": 0,
            "master.volumeSizeLimitMB": 256,
        }
        options |= {f"{component}.localSocket": directory / f"{component}.sock" for component in ("filer", "s3")}
        options |= {"volume.max": 32}
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        self.environment = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET_ACCESS_KEY,
        }
        self.filer_url = f"http://127.0.0.1:{ports['filer.port']}"
        self.log_path = directory / "log"
        with self.log_path.open("w") as log:
            command = [
                ENVIRONMENT_DIRECTORY / "bin/weed",
                "server",
                *(f"-{name}={value}" for name, value in options.items()),
            ]
            self.process = subprocess.Popen(
                command, env={"HOME": str(directory)}, cwd=directory, stdout=log, stderr=log
            )

    def wait_until_ready(self):
        deadline = time.monotonic() + 120
        while True:
            try:
                urllib.request.urlopen(f"{self.url}/status", timeout=10).close()
                break
            except OSError:
                if time.monotonic() > deadline or self.process.poll() is not None:
                    raise RuntimeError(self.log_path.read_text()) from None
                time.sleep(0.2)
        urllib.request.urlopen(urllib.request.Request(f"{self.filer_url}/buckets/team/", method="POST")).close()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def download_objects(self, prefix, directory):
        """Downloads up to 1,000 objects under `prefix` to `directory`."""
        with urllib.request.urlopen(f"{self.url}/team?list-type=2&prefix={prefix}/") as listing:
            keys = [key.text for key in ElementTree.parse(listing).findall(".//{*}Key")]
        for key in keys:
            path = directory / key.removeprefix(f"{prefix}/")
            path.parent.mkdir(parents=True, exist_ok=True)
            urllib.request.urlretrieve(f"{self.url}/team/{urllib.parse.quote(key)}", path)
        return directory


def start_spark(directory, destination):
    """Returns a local SparkSession that has executed the scripts in spark/."""
    os.environ.update(
        JAVA_HOME=str(ENVIRONMENT_DIRECTORY / "lib/jvm"),
        PATH=f"{ENVIRONMENT_DIRECTORY}/bin:/usr/bin:/bin",
        HOME=str(directory),
    )
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.local.dir": str(directory),
        "spark.driver.extraJavaOptions": f"-Duser.home={directory}",
        "spark.sql.warehouse.dir": str(directory / "warehouse"),
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",  # The views must use UTC days regardless.
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.conf.set("destination", str(destination))
    spark.conf.set("prices", str(ROOT / "data/prices.tsv"))
    for name in ("tables", "once", "views", "cost"):
        for statement in (ROOT / f"spark/{name}.sql").read_text().split(";\n")[:-1]:
            spark.sql(statement)
    return spark
