"""The least that listing a project's VMs takes: fetch each page and parse it, with no Ansible around it."""

from __future__ import annotations

import requests

PAGES = {
    "gce": ("/compute/v1/projects/{}/aggregated/instances", {"maxResults": 500}),
    "yandex": ("/compute/v1/instances?folderId={}", {"pageSize": 1000}),
}


def fetch_pages(api) -> None:
    path, query = PAGES[api.provider]
    with requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {api.token}"
        while True:
            answer = session.get(api.url + path.format(api.project), params=query)
            answer.raise_for_status()
            if not (token := answer.json().get("nextPageToken")):
                return
            query = {**query, "pageToken": token}
