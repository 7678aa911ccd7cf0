"""A watcher that asks every five seconds, over one kept-alive connection.

Arguments: the endpoint, the hook's shell line, and the cloud.
"""

import subprocess
import sys
import time

import requests

INTERVAL = 5
session = requests.Session()


def aws(endpoint):
    lifetime = {"X-aws-ec2-metadata-token-ttl-seconds": "21600"}
    session.headers["X-aws-ec2-metadata-token"] = session.put(f"{endpoint}/latest/api/token", headers=lifetime).text
    return lambda: session.get(f"{endpoint}/latest/meta-data/spot/instance-action").ok


def azure(endpoint):
    session.headers["Metadata"] = "true"
    return lambda: session.get(f"{endpoint}/metadata/scheduledevents?api-version=2020-07-01").json()["Events"]


def yandex(endpoint):
    session.headers["Metadata-Flavor"] = "Google"
    return lambda: session.get(f"{endpoint}/computeMetadata/v1/instance/maintenance-event").text != "NONE"


def watch(endpoint, hook, cloud):
    has_notice = {"aws": aws, "azure": azure, "yandex": yandex}[cloud](endpoint)
    while True:
        if has_notice():
            subprocess.run(hook, shell=True, check=False)
        time.sleep(INTERVAL)


if __name__ == "__main__":
    watch(*sys.argv[1:])
