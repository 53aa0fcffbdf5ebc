"""Where this opgen was installed from, so that a project's CI can install the same."""

import importlib.metadata
import json
from urllib.parse import quote, urlsplit

_URL_PUNCTUATION = ":/@+=&?#%"  # the rest is escaped, so that the URL stays text in YAML and in a shell


def url_of(direct_url: str | None) -> str:
    """From an installer's direct_url.json. A folder or a wheel on this machine gives ""."""
    record = json.loads(direct_url or "{}")
    url = record.get("url", "")
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif urlsplit(url).scheme not in ("http", "https"):
        return ""
    folder = f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else ""
    return quote(url + folder, safe=_URL_PUNCTUATION)


def installed_from() -> str:
    """A URL for pip, or "" if there is none that another machine could use."""
    try:
        return url_of(importlib.metadata.distribution("opgen").read_text("direct_url.json"))
    except importlib.metadata.PackageNotFoundError:
        return ""
