"""The watcher that Google's manual leads to: a `requests` long poll that rests for a second after an error.

Arguments: the endpoint, and the hook's shell line.
"""

import subprocess
import sys
import time

import requests


def watch(endpoint, hook):
    url, etag = f"{endpoint}/computeMetadata/v1/instance/maintenance-event", "0"
    while True:
        query = {"wait_for_change": "true", "last_etag": etag}
        try:
            answer = requests.get(url, params=query, headers={"Metadata-Flavor": "Google"})
            answer.raise_for_status()
        except requests.RequestException:
            time.sleep(1)
            continue
        etag = answer.headers["ETag"]
        if answer.text != "NONE":
            subprocess.run(hook, shell=True, check=False)


if __name__ == "__main__":
    watch(*sys.argv[1:])
